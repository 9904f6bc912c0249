"""Views over every table's Parquet files, for DuckDB with no extension."""

from datetime import datetime

import duckdb

from data_contracts.contract import Contract
from data_contracts.journal import JOURNAL
from pipelines.files import replacing
from pipelines.hashing import hash_value
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.storage import sql, store
from pipelines.storage.tables import select


def view(home: Home, contract: Contract, as_of: datetime | None = None) -> str:
    """The statement for a table as it stands, or as it stood. A journal is only added to."""
    datasets, where = store.Files(), ""
    if not as_of or contract in JOURNAL:
        datasets = store.files_by_dataset(home, contract)
        where = f'WHERE "at" <= {sql.text(as_of)}::TIMESTAMP' if as_of else ""
    elif (version := store.version_at(home, contract, as_of)) is not None:
        datasets = store.files_by_dataset(home, contract, version)
    query = " UNION ALL ".join(
        f"SELECT *, {sql.text(dataset)} AS dataset FROM ({select(contract, files)}) {where}"
        for dataset, files in (datasets or {DEFAULT_DATASET: []}).items()
    )
    return f"CREATE VIEW {sql.name(contract.name)} AS {query}"


def update_warehouse(home: Home, contracts: list[Contract]) -> None:
    """Replace `warehouse.duckdb` by rename, so that a reader who has it open blocks nothing.

    Tables on S3 have none: DuckDB could not read them without an extension.
    """
    if store.bucket(home):
        return
    with home.lock("warehouse"):
        statements = ";\n".join(view(home, contract) for contract in contracts)
        marker, digest = home.root / "warehouse.hash", hash_value(statements)
        if home.warehouse.exists() and marker.exists() and marker.read_text() == digest:
            return
        with replacing(home.warehouse) as draft, duckdb.connect(draft) as db:
            db.execute(f"BEGIN; {statements}; COMMIT")
        marker.write_text(digest)
