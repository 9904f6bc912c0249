"""Applying a source's arrivals to its tables, and keeping account of it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pydantic import BaseModel

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.journal import LOADS, QUARANTINE
from pipelines.hashing import hash_code, hash_value
from pipelines.ingest.archives import hashed_name
from pipelines.ingest.arrivals import Arrival, find_arrivals, is_barred
from pipelines.ingest.gate import Admitted, RejectedError, admit
from pipelines.ingest.http import Http
from pipelines.ingest.locations import is_url, public
from pipelines.ingest.snapshots import Snapshot
from pipelines.ingest.source import Pull, Reading, Source
from pipelines.ingest.upsert import Upsert
from pipelines.progress import log
from pipelines.settings import Settings
from pipelines.storage import sql
from pipelines.storage.tables import Record, Tables, now

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Loader:
    source: Source
    tables: Tables
    settings: Settings

    def refresh(self, once: str = "") -> list[Record]:
        """Apply whatever is new. An arrival that fails changes no table and stops no other."""
        home, loads = self.tables.home, list[Record]()
        with home.lock(f"source-{self.source.name}"):
            for arrival in find_arrivals(
                self.source, home, self.settings, self.tables.dataset, once
            ):
                attempt = self._attempt(arrival)
                self.tables.append(LOADS, attempt)
                loads += attempt
        return loads

    @contextmanager
    def read(self, path: Path, storing: bool = True) -> Iterator[tuple[Reading, list[Admitted]]]:
        """Read and check files, storing nothing. Their rows can be queried within the block."""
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

    def frames(self, location: str) -> list[tuple[Contract, "pd.DataFrame"]]:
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
            if pull is None:
                http.download(location, folder)
            yield folder, pull or Pull()

    def shown(self, location: str) -> str:
        """A location fit for logs. A file, or anything in an inbox, may bear a patient's name."""
        if not self.source.restricted or is_url(location):
            return public(location)
        path, inbox = Path(location), self.tables.home.inbox(self.source.name, self.tables.dataset)
        is_chosen_folder = path.is_dir() and path.parent != inbox
        return location if is_chosen_folder else f"{hashed_name(location)} in {path.parent}"

    def _attempt(self, arrival: Arrival) -> list[Record]:
        facts: Record = {
            "source": self.source.name,
            "route": arrival.route,
            "origin": self.shown(arrival.location),
            "reader": self._reader_hash(),
        }
        earlier = self._earlier(facts)
        revisions = [load["revision"] for load in earlier if load["origin"] == facts["origin"]]
        last_revision = (revisions and revisions[-1]) or ""
        try:
            with self.fetch(arrival.location, last_revision) as (path, pull):
                if pull.revision and pull.revision == last_revision:
                    return []
                snapshot = Snapshot.of(path)
                if not pull.revision and snapshot.digest in {load["snapshot"] for load in earlier}:
                    return []
                facts |= {"snapshot": snapshot.digest, "revision": pull.revision}
                log.info("%s: reading %s", self.source.name, facts["origin"])
                snapshot.keep(self.tables.home, self.source, facts["origin"])
                return self._apply(snapshot, pull, facts)
        except (InputError, OSError) as error:
            cause = f"{error.strerror or error}." if isinstance(error, OSError) else str(error)
            facts |= {"status": "failed", "at": now(), "table_name": self.source.tables[0].name}
            if isinstance(error, RejectedError):
                facts |= {"table_name": error.table, "faults": json.dumps(error.faults)}
            return [facts | {"message": f"Could not load {facts['origin']}: {cause}"}]

    def _apply(self, snapshot: Snapshot, pull: Pull, facts: Record) -> list[Record]:
        with self.read(snapshot.path) as (reading, admitted):
            snapshot.check_unchanged()
            whole_of = self.source.name if pull.complete else ""
            limit = self.settings.source(self.source.name).most_removed
            upserts = [Upsert(reading.db, self.tables, rows, whole_of, limit) for rows in admitted]
            for upsert in upserts:
                upsert.commit()
            if self.source.bulk:
                self.source.bulk.keep(self.tables, reading.scratch)
        loads, at = [], now()
        for rows, upsert in zip(admitted, upserts, strict=True):
            own = {"table_name": rows.contract.name, "at": at}
            self.tables.append(QUARANTINE, [row | own for row in rows.bad])
            counts = {"rows_read": rows.rows_read, "quarantined": len(rows.bad)}
            outcome = {"status": "loaded", "faults": json.dumps(rows.faults)}
            loads.append(facts | own | counts | upsert.changes._asdict() | outcome)
        return loads

    def _earlier(self, facts: Record) -> list[Record]:
        """The loads that an arrival must differ from to count as new.

        An inbox file applies once, and an origin when it has changed; both apply again if the
        settings for reading them change. What is asked for by name applies unless it is the very
        last thing loaded, by the same settings and code.
        """
        if not any(self.tables.contents(table).rows for table in self.source.tables):
            return []
        loads = self.tables.records(LOADS, source=self.source.name, status="loaded")
        if facts["route"] == "once":
            return [load for load in loads[-1:] if load["reader"] == facts["reader"]]
        same_route = [load for load in loads if load["route"] == facts["route"]]
        settings = facts["reader"].partition("-")[0]
        compared = same_route if facts["route"] == "inbox" else same_route[-1:]
        # Settings that come back after others have been used must be applied again too.
        return [*takewhile(lambda load: load["reader"].startswith(settings), compared[::-1])][::-1]

    def _reader_hash(self) -> str:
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
