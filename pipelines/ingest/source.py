"""What a source is: its tables, a reader and, if it has a publisher, a client."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from data_contracts.contract import Contract
from pipelines.storage.tables import Tables, select

if TYPE_CHECKING:
    import pandas as pd

    from pipelines.ingest.http import Http
    from pipelines.settings import Settings
    from pipelines.storage.sql import Connection


@dataclass(frozen=True)
class Reading:
    """What a reader works with."""

    path: Path
    db: Connection
    encoding: str
    decimal: str = "auto"
    dates: str = "auto"
    options: Any = None
    """What the source's `options` picked from the settings."""
    restricted: bool = False
    stored: Callable[[Contract], str] = lambda contract: select(contract, [])
    """A query for a table's rows as they now stand, for a reader that states deletions."""
    scratch: Path = Path()
    """An empty private folder that lasts as long as `db`, where a reader stages its `Bulk`."""
    storing: bool = True
    """False when the files are only to be scored."""


class Part(NamedTuple):
    """One file's rows for one table. Where parts share a key, the later part wins."""

    contract: Contract
    file: str
    query: str
    """Selects the contract's columns and `_row`; optionally `_problem` and `_cell` for a row that
    could not be read, `_deleted` for a key that the publisher has withdrawn, and `_file` where
    the part spans files."""


class Pull(NamedTuple):
    revision: str = ""
    """The publisher's mark of this release. If it equals the last one, nothing was downloaded."""
    complete: bool = False
    """The pull holds all of the source's rows, so those that it lacks are removed. A table that
    several sources feed tells their rows apart by a `source` column."""


@dataclass(frozen=True)
class Rhythm:
    """How often a publisher has news."""

    cron: str = "0 5 * * *"
    """When to ask, in UTC."""
    stale_after: timedelta | None = None
    """The data is stale once its newest period is older than this."""


@dataclass(frozen=True)
class Bulk:
    """Rows too large for the gate. The reader stages them, and gated rows refer to them."""

    table: Contract
    keep: Callable[[Tables, Path], None]
    """Stores those that the gated tables now refer to. It is undone with them if the load is."""
    staged: Callable[[Path], pd.DataFrame]
    """Reads them back, for scoring."""


@dataclass(frozen=True)
class Source:
    name: str
    credit: str
    tables: tuple[Contract, ...]
    read: Callable[[Reading], Iterable[Part]]
    encoding: str
    publisher: str = ""
    pull: Callable[[Http, str, Path, str], Pull | None] | None = None
    """Given a URL, an empty folder and the last revision. None means the URL is a plain file's."""
    publishes_sample: bool = False
    """The publisher's is one cohort of many, and is not pulled into a dataset that has another."""
    options: Callable[[Settings], Any] = lambda settings: None
    """Picks the settings that the reader needs."""
    bulk: Bulk | None = None
    rhythm: Rhythm = Rhythm()
    restricted: bool = False
    """The home keeps a restricted source's hash but no raw copy, and hashes its files' names."""
