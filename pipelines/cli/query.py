"""`phflow sql`."""

import sys

import duckdb

from data_contracts.errors import InputError
from pipelines.domains import TABLES
from pipelines.home import Home
from pipelines.storage import sql
from pipelines.storage.warehouse import create_views


def print_query(home: Home, query: str) -> None:
    with sql.connect(home) as db:
        create_views(db, home, TABLES)
        try:
            rows = db.sql(query)
            if rows is not None and sys.stdout.isatty():
                rows.show(max_rows=100)
            elif rows is not None:
                _print_csv(rows)
        except duckdb.Error as error:
            raise InputError(str(error)) from None


def _print_csv(rows: duckdb.DuckDBPyRelation) -> None:
    import pandas as pd

    from pipelines.cli.export import as_text

    pd.DataFrame(columns=rows.columns).to_csv(sys.stdout, index=False)
    for batch in rows.to_arrow_reader(2**16):
        frame = batch.to_pandas(integer_object_nulls=True)
        as_text(frame).to_csv(sys.stdout, index=False, header=False)
