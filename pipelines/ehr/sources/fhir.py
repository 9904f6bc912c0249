"""FHIR R4: a bulk export's NDJSON files, or Bundles. Rows are staged in batches, then resolved."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import orjson
import pyarrow as pa

from data_contracts import ehr
from data_contracts.errors import InputError
from pipelines.ehr.sources.fhir_resources import READERS, Resource, flatten
from pipelines.ehr.sources.masking import masked
from pipelines.ehr.sources.shared import part, race_sql
from pipelines.ingest.archives import File, find_files
from pipelines.ingest.header import plain
from pipelines.ingest.source import Part, Reading
from pipelines.ingest.typed_files import MAX_WHOLE
from pipelines.progress import bar
from pipelines.storage import sql

_BATCH, _LONGEST_LINE = 20_000, 2**26
_TEXTS = "id patient encounter time end code name text value unit site drug alias _file _problem"
_STAGED = pa.schema(
    [
        *((name, pa.string()) for name in _TEXTS.split()),
        *((name, pa.bool_()) for name in ("withdrawn", "deceased", "hispanic", "typed")),
        ("identifiers", pa.list_(pa.string())),
        ("_row", pa.int32()),
    ]
)
_TABLES = ("patients", "encounters", "conditions", "medications", "observations", "notes")
_KINDS = {plain(kind): kind for kind in ("Bundle", *READERS)}
_TABLE_OF = {"Patient": "patients", "Encounter": "encounters", "Condition": "conditions"}
_TABLE_OF |= {"Observation": "observations", "DocumentReference": "notes"}


def read(reading: Reading) -> Iterator[Part]:
    db, stage = reading.db, _Stage(reading.db)
    with bar("Reading FHIR files", None) as advance:
        for file in find_files(reading.path, (".ndjson", ".jsonl", ".json"), restricted=True):
            for row, resource, full_url in _resources(file, reading.encoding):
                stage.add(resource, full_url, {"_file": file.name, "_row": row})
            advance(1)
    stage.flush()
    if not stage.filled & set(_TABLES):
        raise InputError("It holds no FHIR patients, and no records of any.")
    db.execute("CREATE TABLE alias AS SELECT alias, any_value(id) id FROM fhir_aliases GROUP BY 1")
    for contract, table in zip(ehr.RECORDS, _TABLES, strict=True):
        if table in stage.filled:
            query = _QUERIES[table]
            if table in _FREE_TEXT:
                query = masked(db, query, _FREE_TEXT[table])
            yield part("fhir", contract, "", query)


class _Stage:
    def __init__(self, db: sql.Connection) -> None:
        self.db, self.count, self.filled = db, 0, set[str]()
        self.rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for table in (*_TABLES, "drugs", "aliases"):
            db.from_arrow(_STAGED.empty_table()).create(f"fhir_{table}")

    def add(self, resource: Resource, full_url: str | None, place: dict[str, Any]) -> None:
        try:
            rows = list(flatten(resource, full_url))
        except (AttributeError, LookupError, TypeError, ValueError):
            table = _TABLE_OF.get(resource["resourceType"], "medications")
            rows = [(table, {"_problem": "the resource is malformed, or its note is not text"})]
        for table, row in rows:
            self.rows[table].append(row | place)
        self.count += len(rows)
        if self.count >= _BATCH:
            self.flush()

    def flush(self) -> None:
        for table, rows in self.rows.items():
            try:
                batch = pa.Table.from_pylist(rows, _STAGED)
            except pa.ArrowException:
                batch = pa.Table.from_pylist([_typed(row) for row in rows], _STAGED)
            self.db.from_arrow(batch).insert_into(f"fhir_{table}")
        self.filled |= self.rows.keys()
        self.rows, self.count = defaultdict(list), 0


def _typed(row: dict[str, Any]) -> dict[str, Any]:
    """The row, or a fault in its place if FHIR's strings are not strings in it."""
    if all(isinstance(row.get(name), str | None) for name in _TEXTS.split()):
        return row
    return {"_file": row["_file"], "_row": row["_row"], "_problem": "a field is of the wrong type"}


def _resources(file: File, encoding: str) -> Iterator[tuple[int, Resource, str | None]]:
    """Each resource that is read, with its line or entry number and its Bundle URL."""
    for number, document in _documents(file, encoding):
        waiting = [(number, document, None)]
        while waiting:
            number, resource, full_url = waiting.pop()
            kind = resource.get("resourceType") if isinstance(resource, dict) else None
            kind = _KINDS.get(plain(kind))
            if kind == "Bundle":
                entries = enumerate(resource.get("entry") or (), 1)
                waiting += [(n, e.get("resource"), e.get("fullUrl")) for n, e in entries][::-1]
            elif kind:
                yield number, resource | {"resourceType": kind}, full_url


def _documents(file: File, encoding: str) -> Iterator[tuple[int, Any]]:
    number = 1
    try:
        if file.suffix == ".json":
            yield number, orjson.loads(file.read(MAX_WHOLE).decode(encoding))
            return
        with file.open() as stream:
            lines = io.TextIOWrapper(io.BufferedReader(stream, 2**20), encoding)
            for number, line in enumerate(iter(lambda: lines.readline(_LONGEST_LINE), ""), 1):
                if not line.isspace():
                    yield number, orjson.loads(line)
    except (orjson.JSONDecodeError, UnicodeError):
        raise InputError(
            f"{file.name} is truncated, or is not {encoding} JSON, at line {number:,}."
        ) from None


def _clock(column: str) -> str:
    """The local time, without its offset: a date with no time must fall on the same day as it."""
    whole = (
        f"CASE length({column}) WHEN 4 THEN {column} || '-07-01' WHEN 7 THEN {column} || '-15' "
        f"ELSE regexp_replace({column}, '(T[\\d:.]+).*', '\\1') END"
    )
    return f"try_cast({whole} AS TIMESTAMP)"


def _target(reference: str) -> str:
    """The id in `Patient/7`, a full URL or `urn:uuid:7`; a search that found nothing has none."""
    plain = f"regexp_extract({reference}, '([^/:]+)(/_history/.*)?$', 1)"
    return f"coalesce({reference}_alias.id, CASE WHEN {reference} NOT LIKE '%?%' THEN {plain} END)"


def _records(table: str, identifier: str, columns: str, joins: str = "", fault: str = "") -> str:
    links = "".join(
        f" LEFT JOIN alias {name}_alias ON r.{name} = {name}_alias.alias"
        for name in ("patient", "encounter", "drug")
    )
    return f"""
        SELECT r.id AS {identifier}, r.patient_id, {_clock("r.time")} AS time, {columns},
               r.withdrawn AS _deleted, r._file, r._row,
               CASE WHEN r._problem IS NOT NULL THEN r._problem {fault}
                    WHEN r.time IS NOT NULL AND {_clock("r.time")} IS NULL THEN 'time is not a date'
               END AS _problem
        FROM (SELECT r.*, {_target("patient")} AS patient_id, {_target("drug")} AS drug_id,
                     {_target("encounter")} AS encounter_id
              FROM fhir_{table} r {links}) r {joins}"""


_IDENTIFIERS = """LEFT JOIN (
    SELECT id, flatten(list(identifiers)) AS identifiers FROM fhir_patients GROUP BY id
) p ON r.patient_id = p.id"""
# A vocabulary's title is safe, and masking it would cost Mr Parkinson his disease.
_IF_TYPED = "CASE WHEN r.typed THEN p.identifiers END AS identifiers"
_FREE_TEXT = {"notes": "text", "conditions": "name", "medications": "name"}
_QUERIES = {
    "patients": f"""
        SELECT id AS patient_id, {_clock("time")} AS birth_date, deceased,
               {_clock('"end"')} AS death_date, code AS sex, {race_sql("name", "hispanic")} AS race,
               site, _file, _row,
               CASE WHEN time IS NOT NULL AND birth_date IS NULL THEN 'birth_date is not a date'
                    ELSE _problem END AS _problem
        FROM fhir_patients""",
    "encounters": _records("encounters", "encounter_id", "code AS kind, site"),
    "conditions": _records(
        "conditions", "condition_id", f"encounter_id, code, name, {_IF_TYPED}", _IDENTIFIERS
    ),
    "medications": _records(
        "medications",
        "medication_id",
        "encounter_id, coalesce(r.code, d.code) AS code, coalesce(d.name, r.name) AS name, "
        f"r.text AS reason_codes, {_IF_TYPED}",
        "LEFT JOIN (SELECT DISTINCT ON (id) id, code, name FROM fhir_drugs) d ON drug_id = d.id "
        + _IDENTIFIERS,
    ),
    "observations": _records(
        "observations",
        "observation_id",
        "encounter_id, code, CASE WHEN NOT typed THEN name END AS name, "
        "try_cast(r.value AS DOUBLE) AS value, text AS category, unit",
        fault="WHEN r.value IS NOT NULL AND isfinite(try_cast(r.value AS DOUBLE)) IS NOT TRUE "
        "THEN 'value is not a number'",
    ),
    # Names are never stored, so a note can be masked only beside its Patient.
    "notes": _records(
        "notes",
        "note_id",
        "encounter_id, CASE WHEN p.id IS NOT NULL THEN r.text END AS text, p.identifiers",
        _IDENTIFIERS,
        fault="WHEN p.id IS NULL THEN 'the note came without its Patient, so cannot be masked'",
    )
    + " WHERE trim(r.text, E' \\n\\r\\t') IS DISTINCT FROM ''",
}
