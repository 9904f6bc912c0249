"""`phflow sql`."""

import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time

import duckdb

from data_contracts.errors import InputError
from pipelines.domains import TABLES
from pipelines.home import Home
from pipelines.storage import sql
from pipelines.storage.warehouse import view


def moment(text: str) -> datetime:
    """A day stands for its end."""
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time.max)
    try:
        given = datetime.fromisoformat(text)
    except ValueError:
        raise InputError("--as-of takes a date or a time, such as 2025-03-31T14:00.") from None
    return given.astimezone(UTC).replace(tzinfo=None) if given.tzinfo else given


def print_query(home: Home, query: str, as_of: datetime | None = None) -> None:
    with sql.connect(home) as db:
        for table in TABLES:
            try:
                db.execute(view(home, table, as_of))
            except duckdb.IOException as error:
                if not as_of:
                    raise InputError(str(error)) from None
                if table.name in query.lower():
                    raise InputError(f"`phflow clean` has deleted {table.name} of then.") from None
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
