"""Fetching, reading and checking a source's files, storing nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pydantic import BaseModel

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from pipelines.hashing import hash_code, hash_value
from pipelines.ingest.archives import hashed_name
from pipelines.ingest.arrivals import is_barred
from pipelines.ingest.gate import Admitted, admit
from pipelines.ingest.http import Http
from pipelines.ingest.locations import is_url, public
from pipelines.ingest.source import Pull, Reading, Source
from pipelines.progress import log
from pipelines.settings import Settings
from pipelines.storage import sql
from pipelines.storage.tables import Tables

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Reader:
    source: Source
    tables: Tables
    settings: Settings

    @contextmanager
    def read(self, path: Path, storing: bool = True) -> Iterator[tuple[Reading, list[Admitted]]]:
        """The admitted rows can be queried within the block."""
        own, home = self.settings.source(self.source.name), self.tables.home
        with sql.connect(home) as db, TemporaryDirectory(dir=home.scratch) as scratch:
            reading = Reading(
                path,
                db,
                own.encoding or self.source.encoding,
                own.decimal,
                own.dates,
                self.source.options(self.settings),
                self.source.restricted,
                self.tables.query,
                Path(scratch),
                storing,
            )
            yield reading, admit(db, self.source.read(reading))

    def frames(self, location: str) -> list[tuple[Contract, pd.DataFrame]]:
        """The good rows at a path or URL, in key order, for scoring. Nothing is stored."""
        try:
            with self.fetch(location) as (path, _), self.read(path, False) as (reading, admitted):
                frames = [(rows.contract, rows.frame(reading.db)) for rows in admitted]
                bulk = self.source.bulk
                frames += [(bulk.table, bulk.staged(reading.scratch))] if bulk else []
        except InputError as error:
            raise InputError(f"Could not read {self.shown(location)}: {error}") from None
        for bad in (rows.bad for rows in admitted if rows.bad):
            first = "row {row:,}: {reason}".format(**bad[0])
            log.warning("Left out %d bad row(s), such as %s.", len(bad), first)
        return frames

    @contextmanager
    def fetch(self, location: str, last_revision: str = "") -> Iterator[tuple[Path, Pull]]:
        """A path as it is, or a URL's download for the length of the block."""
        if is_barred(location, self.settings):
            raise InputError("This run is offline, and that server is not on this machine.")
        if not is_url(location):
            if not Path(location).exists():
                raise InputError("There is no such file or folder.")
            yield Path(location), Pull()
            return
        with TemporaryDirectory(dir=self.tables.home.scratch) as scratch:
            http, folder = Http(self.settings.http), Path(scratch)
            pull = self.source.pull and self.source.pull(http, location, folder, last_revision)
            yield folder, pull or Pull(http.download_if_new(location, folder, last_revision))

    def shown(self, location: str) -> str:
        """A location fit for logs. A file, or anything in an inbox, may bear a patient's name."""
        if not self.source.restricted or is_url(location):
            return public(location)
        path, inbox = Path(location), self.tables.home.inbox(self.source.name, self.tables.dataset)
        is_chosen_folder = path.is_dir() and path.parent != inbox
        return location if is_chosen_folder else f"{hashed_name(location)} in {path.parent}"

    def reader_hash(self) -> str:
        """A hash of the settings, a dash, and a hash of the code."""
        own = self.settings.source(self.source.name)
        spelling = own.model_dump(include={"encoding", "decimal", "dates"}, exclude_defaults=True)
        options = self.source.options(self.settings)
        chosen = (
            options.model_dump(exclude_defaults=True) if isinstance(options, BaseModel) else options
        )
        package = "/".join(self.source.read.__module__.split(".")[:2])
        code = hash_code("data_contracts", "pipelines/ingest", package)
        return f"{hash_value([spelling, chosen])[:8]}-{code[:8]}"
