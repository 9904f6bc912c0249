"""Views over every table's current Parquet files, for DuckDB with no extension."""

import duckdb

from data_contracts.contract import Contract
from pipelines.files import replacing
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.storage import sql
from pipelines.storage.store import files_by_dataset
from pipelines.storage.tables import select


def create_views(db: sql.Connection, home: Home, contracts: list[Contract]) -> None:
    for contract in contracts:
        datasets = files_by_dataset(home, contract) or {DEFAULT_DATASET: []}
        query = " UNION ALL ".join(
            f"SELECT *, {sql.text(dataset)} AS dataset FROM ({select(contract, files)})"
            for dataset, files in datasets.items()
        )
        db.execute(f"CREATE VIEW {sql.name(contract.name)} AS {query}")


def write_warehouse(home: Home, contracts: list[Contract]) -> None:
    """Replace `warehouse.duckdb` by rename, so that a reader who has it open blocks nothing."""
    with home.lock("warehouse"), replacing(home.warehouse) as draft, duckdb.connect(draft) as db:
        db.begin()
        create_views(db, home, contracts)
        db.commit()
