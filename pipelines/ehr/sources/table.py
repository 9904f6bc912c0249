"""`ehr_table`: any file with one row per patient. Each cell becomes an observation."""

import re
from collections.abc import Iterator

from data_contracts import ehr
from data_contracts.contract import Column, Contract
from phmodels.ehr.settings import Columns
from pipelines.ehr.codes import LABEL
from pipelines.ehr.sources.masking import masked
from pipelines.ehr.sources.shared import part
from pipelines.ingest.header import OTHER, Layout, snake_case
from pipelines.ingest.source import Part, Reading
from pipelines.ingest.tabular import read_tables
from pipelines.progress import log
from pipelines.storage import sql

VISIT, DAY_BEFORE = "TIMESTAMP '2000-01-01'", "TIMESTAMP '1999-12-31'"
"""The file has no dates; these only put its inputs before its outcome."""

_CONTRACT = Contract(
    "ehr_table",
    "The columns with a meaning of their own.",
    (
        ehr.PATIENT_ID,
        ehr.private("label", "flag", "The outcome"),
        ehr.private("text", "text", "Notes"),
        ehr.private("site", "text", "Site"),
    ),
    key=("patient_id",),
)
_IDENTIFYING = re.compile(
    r"((patient|first|last|full|given|family|middle|maiden|sur|fore)_?)?name|first|last|maiden"
    r"|(.*_)?(address|street|city|zip(_?code)?|post(al)?_?code|e_?mail|(tele)?phone|mobile)(_.*|\d)?"
    r"|ssn|mrn|dob|birth_?date|date_of_birth|passport|social_security.*|medical_record.*|.*_id|id"
)
_ROW_NUMBERS = re.compile(r"unnamed_\d+|index|index_level_\d+")
_ENOUGH_TO_TELL = 50


def read(reading: Reading) -> Iterator[Part]:
    names: Columns = reading.options
    headings = {column: [getattr(names, column)] for column in _CONTRACT.names}
    layout = Layout(_CONTRACT, headings, optional=("label", "text", "site"), others=True)
    for file in read_tables(reading, layout):
        inputs, identifiers = _sort_columns(reading.db, file, names)
        yield from _parts(reading.db, file, inputs, identifiers)


def _sort_columns(
    db: sql.Connection, file: Part, names: Columns
) -> tuple[dict[str, Column], list[Column]]:
    """The inputs by name, and the columns that identify a patient, which are not stored."""
    inputs, identifiers, ignored = {}, [], {snake_case(name) for name in names.ignore}
    for column in file.contract.columns[len(_CONTRACT.columns) :]:
        name, cell = column.name.removeprefix(OTHER), sql.name(column.name)
        distinct, filled = sql.one_row(
            db, f"SELECT count(DISTINCT {cell}), count({cell}) {file.query}"
        )
        one_each = column.kind == "text" and distinct > max(_ENOUGH_TO_TELL, filled / 2)
        if _IDENTIFYING.fullmatch(name) or one_each:
            identifiers.append(column)
        elif name not in ignored and not _ROW_NUMBERS.fullmatch(name):
            own = {snake_case(names.income): "income", "gender": "sex"}.get(name, name)
            taken = own in inputs or own in _CONTRACT.names
            inputs[f"{name}_column" if taken else own] = column
    if identifiers:
        left_out = ", ".join(column.name.removeprefix(OTHER) for column in identifiers)
        log.info("ehr_table: not stored, since they may identify a patient: %s", left_out)
    return inputs, identifiers


def _parts(
    db: sql.Connection, file: Part, inputs: dict[str, Column], identifiers: list[Column]
) -> Iterator[Part]:
    # The patients table answers for a bad row; its cells are left out of the other tables.
    cells = f"hash({sql.names(file.contract.names)})"
    rows = f"""SELECT * REPLACE (
            CASE WHEN patient_id IS NOT NULL AND min({cells}) OVER own <> max({cells}) OVER own
                 THEN 'another row has the same patient_id and other values' ELSE _problem
            END AS _problem
        ) {file.query} WINDOW own AS (PARTITION BY patient_id)"""
    good = f"FROM ({rows}) WHERE _problem IS NULL AND patient_id IS NOT NULL"
    site = "min(site) OVER (PARTITION BY lower(site)) AS site"
    patients = f"SELECT patient_id, false AS deceased, {site}, _row, _problem FROM ({rows})"
    visits = f"SELECT patient_id AS encounter_id, patient_id, {VISIT} AS time, _row {good}"
    yield part("ehr_table", ehr.PATIENTS, file.file, patients)
    yield part("ehr_table", ehr.ENCOUNTERS, file.file, visits)

    every = ", ".join(_observation(*own) for own in ({LABEL: _CONTRACT["label"]} | inputs).items())
    unnested = f"SELECT patient_id, _row, unnest([{every}], recursive := true) {good}"
    observations = f"SELECT patient_id || '/' || code AS observation_id, * FROM ({unnested})"
    yield part("ehr_table", ehr.OBSERVATIONS, file.file, observations)

    whole = [f"regexp_replace({sql.name(c.name)}::VARCHAR, '\\.0$', '')" for c in identifiers]
    words = [
        f"regexp_split_to_array({cell}, '[\\s,]+')"
        for cell, c in zip(whole, identifiers, strict=True)
        if "name" in c.name
    ]
    known = f"flatten([[{', '.join(['patient_id', *whole])}], {', '.join(words)}])"
    notes = f"""SELECT patient_id AS note_id, patient_id, {DAY_BEFORE} AS time, text, _row,
                       text IS NULL AS _deleted, {known} AS identifiers {good}"""
    yield part("ehr_table", ehr.NOTES, file.file, masked(db, notes))


def _observation(code: str, column: Column) -> str:
    """SQL for a cell as a struct. An empty one is stored too, to replace an older value."""
    cell = sql.name(column.name)
    value, category = ("NULL", cell) if column.kind == "text" else (cell, "NULL")
    time, encounter = (VISIT, "patient_id") if code == LABEL else (DAY_BEFORE, "NULL")
    return (
        f"struct_pack(code := {sql.text(code)}, value := {value}::DOUBLE, time := {time}, "
        f"category := {category}::VARCHAR, encounter_id := {encounter}::VARCHAR)"
    )
