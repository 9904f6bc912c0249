"""OMOP CDM 5.3 and 5.4, as CSV or Parquet files named after their tables."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from data_contracts import ehr
from data_contracts.contract import Contract, Kind
from data_contracts.errors import InputError
from pipelines.ehr import codes
from pipelines.ehr.sources.masking import masked
from pipelines.ehr.sources.shared import part, race_sql
from pipelines.ingest.archives import File, find_files
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Part, Reading
from pipelines.ingest.tabular import SUFFIXES, read_table
from pipelines.storage import sql

_EVENT = "person_id ?visit_occurrence_id"
_RESULT = "?value_as_number ?value_as_concept_id ?unit_source_value"
_TABLES = {
    "person": "person_id year_of_birth ?month_of_birth ?day_of_birth gender_concept_id "
    "?race_concept_id ?ethnicity_concept_id ?race_source_value ?care_site_id ?location_id "
    "?person_source_value",
    "death": "person_id death_date",
    "location": "location_id ?address_1 ?address_2 ?city ?zip",
    "care_site": "care_site_id ?care_site_name",
    "concept": "concept_id concept_name concept_code",
    "visit_occurrence": "visit_occurrence_id person_id visit_start_date ?visit_concept_id "
    "?care_site_id",
    "condition_occurrence": f"condition_occurrence_id {_EVENT} condition_start_date "
    "condition_concept_id ?condition_source_value",
    "drug_exposure": f"drug_exposure_id {_EVENT} drug_exposure_start_date drug_concept_id "
    "?drug_source_value",
    "measurement": f"measurement_id {_EVENT} measurement_date measurement_concept_id "
    f"?measurement_source_value {_RESULT}",
    "observation": f"observation_id {_EVENT} observation_date observation_concept_id "
    f"?observation_source_value {_RESULT}",
    "note": f"note_id {_EVENT} note_date note_text",
}
"""The columns that are read; those after `?` may be absent."""

_RACES = {"8527": "white", "8516": "black", "8515": "asian", "8657": "indian", "8557": "hawaiian"}
_SCREENS = {"3042932": codes.PHQ9, "40758879": codes.PHQ2, "42868746": codes.GAD7}
"""Known here so that an export without CONCEPT still has outcomes."""


def read(reading: Reading) -> Iterator[Part]:
    files: dict[str, list[File]] = defaultdict(list)
    for file in find_files(reading.path, SUFFIXES, restricted=True):
        if table := _table_of(file):
            _stage(
                reading, replace(file, name=f"the table {table.upper()}"), table, bool(files[table])
            )
            files[table].append(file)
    if "person" not in files:
        raise InputError("It has no PERSON table, so it is no OMOP export.")
    for table in _TABLES.keys() - files.keys():
        columns = ", ".join(
            f"{c.name} {sql.TYPES[c.kind]}" for c in _layout(table).contract.columns
        )
        reading.db.execute(f"CREATE TABLE omop_{table} ({columns}, _row INTEGER, _problem VARCHAR)")
    for contract, table, query in _queries():
        if table in files:
            own = masked(reading.db, query) if table == "note" else query
            yield part("omop", contract, f"the table {table.upper()}", own)


def _table_of(file: File) -> str | None:
    """`person.csv`, `person_0001.parquet` and `person/part-0.parquet` are all PERSON."""
    names = (re.sub(r"[-_.]?\d+$", "", file.unpacked.stem), file.unpacked.parent.stem)
    return next((name for name in names if name in _TABLES), None)


def _layout(table: str) -> Layout:
    def kind(name: str) -> Kind:
        if name.endswith("_of_birth"):
            return "integer"
        return "time" if name.endswith("_date") else "number" if "as_number" in name else "text"

    names = _TABLES[table].split()
    columns = tuple(ehr.private(name.lstrip("?"), kind(name), name) for name in names)
    optional = [name[1:] for name in names if name.startswith("?")]
    return Layout(
        Contract(table, table, columns, ()), optional=optional, may_be_empty=table != "person"
    )


def _stage(reading: Reading, file: File, table: str, has_rows: bool) -> None:
    layout = _layout(table)
    # pandas writes a column of ids with gaps as 12.0.
    ids = (name for name in layout.contract.names if name.endswith("_id"))
    whole = ", ".join(f"regexp_replace({name}, '\\.0$', '') AS {name}" for name in ids)
    query = read_table(reading, file, layout).query
    # A spreadsheet rounds a long id to 1.2E+11, which would make two people one.
    own = layout.contract.names[0]
    problem = f"""coalesce(_problem, CASE WHEN NOT regexp_full_match({own}, '-?\\d+(\\.0)?')
                                     THEN '{own} is not a whole number' END) AS _problem"""
    rows = f"SELECT * EXCLUDE _cell REPLACE ({whole}, {problem}) {query}"
    create = f"INSERT INTO omop_{table}" if has_rows else f"CREATE TABLE omop_{table} AS"
    reading.db.execute(f"{create} {rows}; DROP TABLE {query.removeprefix('FROM ')}")


def _case(column: str, values: dict[str, str]) -> str:
    return (
        f"CASE {column} {' '.join(f'WHEN {key!r} THEN {own!r}' for key, own in values.items())} END"
    )


def _concept(alias: str, column: str) -> str:
    return f"LEFT JOIN omop_concept {alias} ON {alias}.concept_id = nullif(r.{column}, '0')"


def _events(table: str, identifier: str, date: str, columns: str, joins: str = "") -> str:
    return f"""SELECT {identifier}, r.person_id AS patient_id, visit_occurrence_id AS encounter_id,
                      {date} AS time, {columns}, r._row, r._problem FROM omop_{table} r {joins}"""


def _coded(prefix: str) -> str:
    """A source's own value may be free text, so it stands in only where it looks like a code."""
    own = f"nullif(regexp_extract({prefix}_source_value, '^[A-Z]?\\d[\\w.-]{{0,17}}$'), '')"
    known = _case(f"{prefix}_concept_id", _SCREENS)
    unnamed = f"'omop-' || nullif({prefix}_concept_id, '0')"
    code = f"coalesce(c.concept_code, {known}, {own}, {unnamed})"
    if prefix == "condition":  # the source's ICD-10 code stays beside the standard one
        code = f"nullif(concat_ws(' ', {code}, nullif({own}, {code})), '')"
    return f"{code} AS code, c.concept_name AS name"


def _results(table: str) -> str:
    columns = "value_as_number AS value, v.concept_name AS category, unit_source_value AS unit"
    columns += f", {_coded(table)}"
    joins = f"{_concept('c', f'{table}_concept_id')} {_concept('v', 'value_as_concept_id')}"
    rows = _events(
        table, f"'{table}-' || {table}_id AS observation_id", f"{table}_date", columns, joins
    )
    identifying = ", ".join(map(sql.text, codes.IDENTIFYING))
    return f"""FROM ({rows}) WHERE _problem IS NOT NULL
               OR code NOT IN ({identifying}) AND (value IS NOT NULL OR category IS NOT NULL)"""


def _queries() -> Iterator[tuple[Contract, str, str]]:
    site = "coalesce(care_site_name, 'site ' || care_site_id) AS site"
    sites = "LEFT JOIN omop_care_site USING (care_site_id)"
    born = "make_date(year_of_birth, coalesce(month_of_birth, 7), coalesce(day_of_birth, 15))"
    born = f"try({born}::TIMESTAMP)"
    race = f"coalesce({_case('race_concept_id', _RACES)}, race_source_value)"
    yield ehr.PATIENTS, "person", f"""
        SELECT person_id AS patient_id, {born} AS birth_date, d.person_id IS NOT NULL AS deceased,
               death_date, {_case("gender_concept_id", {"8532": "female", "8507": "male"})} AS sex,
               {race_sql(race, "ethnicity_concept_id = '38003563'")} AS race, {site},
               r._row, r._problem
        FROM omop_person r {sites} LEFT JOIN (
            SELECT person_id, min(death_date) AS death_date FROM omop_death GROUP BY 1
        ) d USING (person_id)"""  # fmt: skip
    kinds = {"9201": "inpatient", "262": "inpatient", "9203": "emergency"}
    yield ehr.ENCOUNTERS, "visit_occurrence", f"""
        SELECT visit_occurrence_id AS encounter_id, person_id AS patient_id,
               visit_start_date AS time, {site}, r._row, r._problem,
               coalesce({_case("visit_concept_id", kinds)}, 'outpatient') AS kind
        FROM omop_visit_occurrence r {sites}"""  # fmt: skip
    for contract, table, own, date in (
        (ehr.CONDITIONS, "condition_occurrence", "condition", "condition_start_date"),
        (ehr.MEDICATIONS, "drug_exposure", "drug", "drug_exposure_start_date"),
    ):
        identifier, joins = f"{table}_id AS {contract.key[1]}", _concept("c", f"{own}_concept_id")
        yield contract, table, _events(table, identifier, date, _coded(own), joins)
    for table in ("measurement", "observation"):
        yield ehr.OBSERVATIONS, table, _results(table)
    known = f"person_source_value, {born}::VARCHAR, address_1, address_2, city, zip"
    notes = _events(
        "note",
        "note_id",
        "note_date",
        f"note_text AS text, [r.person_id, {known}] AS identifiers",
        "LEFT JOIN omop_person USING (person_id) LEFT JOIN omop_location USING (location_id)",
    )
    yield ehr.NOTES, "note", f"{notes} WHERE note_text IS NOT NULL"
