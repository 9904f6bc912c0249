"""Making Dagster's SQLite event log cheap to write.

Dagster opens and closes a connection for every event. SQLite then flushes the disk at each commit,
and folds its write-ahead log back at each close, which was most of an unchanged refresh's time.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Engine, event


def _dagsters(connection: Any) -> str:
    """The database's file, if it is one of an instance's run and event stores."""
    if not isinstance(connection, sqlite3.Connection):
        return ""
    file = str(connection.execute("PRAGMA database_list").fetchone()[2])
    return file if "/dagster/history/" in file else ""


@event.listens_for(Engine, "connect")
def _flush_less(connection: Any, _: Any) -> None:
    """A power cut may then lose a run's last events, but cannot damage the log."""
    if _dagsters(connection):
        connection.execute("PRAGMA synchronous = NORMAL")


@contextmanager
def kept_open() -> Iterator[None]:
    """Hold an idle connection to each store that is used in the block."""
    idle: dict[str, sqlite3.Connection] = {}

    def hold(connection: Any, _: Any) -> None:
        if file := _dagsters(connection):
            if file not in idle:
                idle[file] = sqlite3.connect(file, check_same_thread=False)
            idle[file].execute("PRAGMA schema_version").fetchall()  # joins the log, once it exists

    event.listen(Engine, "connect", hold)
    try:
        yield
    finally:
        event.remove(Engine, "connect", hold)
        for connection in idle.values():
            connection.close()
