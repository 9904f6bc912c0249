"""Keeping erased people out of every later load."""

import hashlib
from dataclasses import replace

from data_contracts.journal import ERASURES
from pipelines.ingest.gate import Admitted
from pipelines.storage import sql
from pipelines.storage.tables import Tables


def person_hash(person: str) -> str:
    """As DuckDB's `sha256` gives it."""
    return hashlib.sha256(person.encode()).hexdigest()


def without_erased(db: sql.Connection, tables: Tables, source: str, rows: Admitted) -> Admitted:
    if not rows.contract.person or not (erased := tables.records(ERASURES, source=source)):
        return rows
    hashes = ", ".join(sql.text(record["person"]) for record in erased)
    person = f"sha256({sql.name(rows.contract.person)})"
    theirs = f"FROM ({rows.good}) WHERE {person} IN ({hashes})"
    others = f"SELECT * FROM ({rows.good}) WHERE ({person} IN ({hashes})) IS NOT TRUE"
    return replace(rows, good=others, blocked=sql.count(db, theirs))
