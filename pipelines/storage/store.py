"""Where the Delta tables lie, in the home or on S3, and which files each version has."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from deltalake import DeltaTable

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from pipelines.cluster import address
from pipelines.home import Home

Files = dict[str, list[str]]
"""A version's Parquet files, by dataset."""


def bucket(home: Home) -> str:
    """The tables' s3:// URL; empty if they are in the home."""
    url = address(home, "TABLES").rstrip("/")
    if url and not url.startswith("s3://"):
        raise InputError("PHFLOW_TABLES_URL must read s3://BUCKET/PREFIX.")
    return url


def location(home: Home, contract: Contract) -> str:
    return f"{bucket(home) or home.tables}/{contract.name}"


def file_system(home: Home) -> Any:
    """An fsspec file system for the tables' files. DuckDB's own S3 support is a download."""
    import fsspec

    return _s3() if bucket(home) else fsspec.filesystem("file")


@cache
def _s3() -> Any:
    from fsspec.implementations.arrow import ArrowFSWrapper
    from pyarrow.fs import S3FileSystem

    class S3(ArrowFSWrapper):
        protocol, root_marker = "s3", ""

    return S3(S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL")))


def open_table(home: Home, contract: Contract, version: int | None = None) -> DeltaTable | None:
    """None until its first commit."""
    where = location(home, contract)
    return DeltaTable(where, version) if DeltaTable.is_deltatable(where) else None


def files_by_dataset(home: Home, contract: Contract, version: int | None = None) -> Files:
    folder = location(home, contract)
    if version is None and (known := _NEWEST.get(folder)) and known.stands(folder):
        return copy.deepcopy(known.files)
    table, files = open_table(home, contract, version), Files()
    for uri in sorted(table.file_uris()) if table else ():
        partition, file = unquote(uri).split("/")[-2:]
        own = files.setdefault(partition.removeprefix("dataset="), [])
        own.append(f"{folder}/{partition}/{file}")
    if table and version is None and not bucket(home):
        _NEWEST[folder] = _Listed(table.version(), _stamp(folder, table.version()), files)
    return copy.deepcopy(files)


class _Listed(NamedTuple):
    """A refresh asks for the same table's files hundreds of times, and Delta replays its log."""

    version: int
    stamp: tuple[int, int] | None
    files: Files

    def stands(self, folder: str) -> bool:
        """Whether that very commit is still the newest, even if the home has been restored."""
        is_there = self.stamp is not None and _stamp(folder, self.version) == self.stamp
        return is_there and _stamp(folder, self.version + 1) is None


_NEWEST: dict[str, _Listed] = {}


def _stamp(folder: str, version: int) -> tuple[int, int] | None:
    try:
        commit = os.stat(f"{folder}/_delta_log/{version:020}.json")
    except FileNotFoundError:
        return None
    return commit.st_ino, commit.st_ctime_ns


def files_ever(home: Home, contract: Contract, dataset: str) -> list[str]:
    """Every file that is still stored, of any version or of a commit that was cut short."""
    folder, system = f"{location(home, contract)}/dataset={dataset}", file_system(home)
    names = system.ls(folder, detail=False) if system.exists(folder) else []
    return sorted(f"{folder}/{name.rpartition('/')[2]}" for name in names)


def commits(home: Home, contract: Contract) -> Iterator[tuple[int, datetime]]:
    """Each version and its time in UTC, newest first.

    Delta's own time travel goes by the log files' dates, which copying a home changes.
    """
    table = open_table(home, contract)
    for commit in table.history() if table else ():
        at = datetime.fromtimestamp(commit["timestamp"] / 1000, UTC)
        yield commit["version"], at.replace(tzinfo=None)


def version_at(home: Home, contract: Contract, time: datetime) -> int | None:
    return next((version for version, at in commits(home, contract) if at <= time), None)
