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
    columns = filter(None, (rows.contract.person, rows.contract.likeness))
    theirs = " OR ".join(f"sha256({sql.name(column)}) IN ({hashes})" for column in columns)
    others = f"SELECT * FROM ({rows.good}) WHERE ({theirs}) IS NOT TRUE"
    return replace(rows, good=others, blocked=sql.count(db, f"FROM ({rows.good}) WHERE {theirs}"))
