"""What a source is: its tables, a reader and, if it has a publisher, a client."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from data_contracts.contract import Contract

if TYPE_CHECKING:
    from pipelines.ingest.http import Http
    from pipelines.storage.sql import Connection


@dataclass(frozen=True)
class Reading:
    """What a reader works with."""

    path: Path
    db: Connection
    encoding: str
    decimal: str = "auto"


class Part(NamedTuple):
    """One file's rows for one table. Where parts share a key, the later part wins."""

    contract: Contract
    file: str
    query: str
    """Selects the contract's columns, `_row`, and for an unreadable row `_problem` and `_cell`."""


class Pull(NamedTuple):
    revision: str = ""
    """The publisher's mark of this release. If it equals the last one, nothing was downloaded."""
    complete: bool = False
    """The pull holds the whole table, so rows that it lacks are removed."""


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
    restricted: bool = False
    """The home keeps a restricted source's hash, but no raw copy."""
