"""`ehr_table`: any file with one row per patient. Each cell becomes an observation.

A file with labels is the whole account of its patients, so a column taken out of it stops being an
input. A file without any only adds to what is stored.
"""

import re
from collections.abc import Iterator

from data_contracts import ehr
from data_contracts.contract import Column, Contract
from data_contracts.errors import InputError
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
_PERSON = "patient|pt|client|member|person|first|last|full|given|family|middle|maiden|sur|fore|nick"
_PERSON += "|mother|father|parent|guardian|spouse|kin|contact|doctor|provider|physician"
_NUMBER = "patient|pt|nhs|record|chart|account|member|policy|insurance|licen[cs]e|card|case"
_IDENTIFYING = re.compile(
    rf"(.*({_PERSON})s?_?)?names?|first|last|maiden|(.*_)?({_NUMBER})_?(number|num|no)"
    r"|(.*_)?(address|street|city|zip(_?code)?|post(al)?_?code|e_?mail|(tele)?phone)(_.*|\d)?"
    r"|mobile(_.*)?|(.*_)?(ssn|mrn|dob|birth_?date|date_of_birth|passport|id)"
    r"|social_security.*|medical_record.*"
)
_ROW_NUMBERS = re.compile(r"unnamed_\d+|index|index_level_\d+")
_ENOUGH_TO_TELL = 50


def read(reading: Reading) -> Iterator[Part]:
    names: Columns = reading.options
    ignored = {snake_case(name) for name in names.ignore}

    def is_unused(name: str) -> bool:
        return name in ignored or bool(_ROW_NUMBERS.fullmatch(name))

    layout = Layout(
        _CONTRACT,
        {column: [getattr(names, column)] for column in _CONTRACT.names},
        optional=("label", "text", "site"),
        chosen=("label",),
        others=True,
        takes_bounds=True,
        stays_text=lambda name: is_unused(name) or bool(_IDENTIFYING.fullmatch(name)),
    )
    for file in read_tables(reading, layout):
        others = {c.name.removeprefix(OTHER): c for c in file.contract.columns if OTHER in c.name}
        if "label" in others and reading.storing and not _has_labels(reading.db, file):
            raise InputError(  # or the outcome would become an input
                f"{file.file} has a column label, but nothing in {names.label}, "
                "which ehr.columns.label names."
            )
        income = snake_case(names.income)
        identifiers = {
            name: column
            for name, column in others.items()
            if name != income and _identifies(reading.db, file, name, column)
        }
        if unasked := [name for name in identifiers if not is_unused(name)]:
            log.warning(
                "ehr_table: not stored, since they may identify a patient: %s. "
                "If one holds the notes, name it in ehr.columns.text.",
                ", ".join(unasked),
            )
        used = {n: c for n, c in others.items() if n not in identifiers and not is_unused(n)}
        yield from _parts(reading, file, _named(used, income), list(identifiers.values()))


def _has_labels(db: sql.Connection, file: Part) -> bool:
    return bool(sql.one_row(db, f"SELECT count(label) {file.query}")[0])


def _identifies(db: sql.Connection, file: Part, name: str, column: Column) -> bool:
    """By its heading, or because it is text that differs for most patients."""
    cell = sql.name(column.name)
    distinct, filled = sql.one_row(db, f"SELECT count(DISTINCT {cell}), count({cell}) {file.query}")
    one_each = column.kind == "text" and distinct > max(_ENOUGH_TO_TELL, filled / 2)
    return not _ROW_NUMBERS.fullmatch(name) and (one_each or bool(_IDENTIFYING.fullmatch(name)))


def _named(columns: dict[str, Column], income: str) -> dict[str, Column]:
    """The columns under the model's names for them."""
    named = {LABEL: _CONTRACT["label"]}
    for name, column in columns.items():
        own = {income: "income", "gender": "sex"}.get(name, name)
        named[f"{name}_column" if own in named or own in _CONTRACT.names else own] = column
    return named


def _parts(
    reading: Reading, file: Part, columns: dict[str, Column], identifiers: list[Column]
) -> Iterator[Part]:
    # The patients table answers for a bad row; its cells are left out of the other tables.
    cells = f"hash({sql.names(c.name for c in (*_CONTRACT.columns, *columns.values()))})"
    rows = f"""SELECT * REPLACE (
            CASE WHEN patient_id IS NOT NULL AND min({cells}) OVER own <> max({cells}) OVER own
                 THEN 'another row has the same patient_id and other values' ELSE _problem
            END AS _problem
        ) {file.query} WINDOW own AS (PARTITION BY patient_id)"""
    good = f"FROM ({rows}) WHERE _problem IS NULL AND patient_id IS NOT NULL"
    is_whole = _has_labels(reading.db, file)

    def stored(contract: Contract) -> str:
        return f"(FROM ({reading.stored(contract)}) WHERE source = 'ehr_table')"

    patients = f"""
        SELECT patient_id, false AS deceased, _row, _problem,
               coalesce(min(new.site) OVER (PARTITION BY lower(new.site)), old.site) AS site
        FROM ({rows}) new LEFT JOIN {stored(ehr.PATIENTS)} old USING (patient_id)"""
    visits = f"SELECT patient_id AS encounter_id, patient_id, {VISIT} AS time, _row {good}"
    yield part("ehr_table", ehr.PATIENTS, file.file, patients)
    yield part("ehr_table", ehr.ENCOUNTERS, file.file, visits)

    every = ", ".join(_observation(*own) for own in columns.items())
    unnested = f"SELECT patient_id, _row, unnest([{every}], recursive := true) {good}"
    observations = f"""SELECT patient_id || '/' || code AS observation_id, * FROM ({unnested})
                       WHERE value IS NOT NULL OR category IS NOT NULL"""
    if is_whole:
        observations += f""" UNION ALL BY NAME
            SELECT observation_id, patient_id, 0 AS _row, true AS _deleted
            FROM {stored(ehr.OBSERVATIONS)} SEMI JOIN ({good}) USING (patient_id)
            ANTI JOIN ({observations}) USING (observation_id)"""
    yield part("ehr_table", ehr.OBSERVATIONS, file.file, observations)

    notes = f"""SELECT patient_id AS note_id, patient_id, {DAY_BEFORE} AS time, text, _row,
                       text IS NULL AS _deleted, {_known(identifiers)} AS identifiers
                {good} AND (text IS NOT NULL OR {is_whole})"""
    yield part("ehr_table", ehr.NOTES, file.file, masked(reading.db, notes))


def _observation(code: str, column: Column) -> str:
    """SQL for a cell as a struct."""
    cell = sql.name(column.name)
    value, category = ("NULL", cell) if column.kind == "text" else (cell, "NULL")
    time, encounter = (VISIT, "patient_id") if code == LABEL else (DAY_BEFORE, "NULL")
    return (
        f"struct_pack(code := {sql.text(code)}, value := {value}::DOUBLE, time := {time}, "
        f"category := {category}::VARCHAR, encounter_id := {encounter}::VARCHAR)"
    )


def _known(identifiers: list[Column]) -> str:
    """SQL for the list of a row's identifiers, with each word of a name by itself."""
    lists = ["[patient_id]"]
    for column in identifiers:
        cell = sql.name(column.name)
        words = f"regexp_split_to_array({cell}, '[\\s,]+')"
        lists.append(words if "name" in column.name else f"[{cell}]")
    return f"flatten([{', '.join(lists)}])"
