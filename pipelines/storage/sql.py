"""DuckDB connections, and quoting for the statements that cannot take parameters."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from pipelines.home import Home
from pipelines.storage.store import bucket, file_system

Connection = duckdb.DuckDBPyConnection
TYPES = {
    "text": "VARCHAR",
    "integer": "INTEGER",
    "number": "DOUBLE",
    "flag": "BOOLEAN",
    "time": "TIMESTAMP",
    "vector": "FLOAT[]",
}


@contextmanager
def connect(home: Home) -> Iterator[Connection]:
    """An in-memory database, which spills to the home when a table outgrows its share of memory."""
    with TemporaryDirectory(dir=home.scratch) as spill:
        config: dict[str, Any] = {
            "temp_directory": spill,
            "memory_limit": "800MB",
            "checkpoint_threshold": "1TB",  # nothing here is kept
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            if bucket(home):
                db.register_filesystem(file_system(home))
            yield db


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def names(identifiers: Iterable[str]) -> str:
    return ", ".join(map(name, identifiers))


def text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def one_row(db: Connection, query: str) -> tuple[Any, ...]:
    """The result of a query that aggregates."""
    return db.execute(query).fetchall()[0]


def count(db: Connection, query: str) -> int:
    return int(one_row(db, f"SELECT count(*) FROM ({query})")[0])
