"""Applying a source's arrivals to its tables, and keeping account of it."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from data_contracts.errors import InputError
from data_contracts.journal import LOADS, QUARANTINE
from pipelines.errors import PassingError
from pipelines.ingest.arrivals import Arrival, from_inbox, from_origin, given
from pipelines.ingest.erased import without_erased
from pipelines.ingest.gate import Admitted, RejectedError
from pipelines.ingest.holds import why_hold
from pipelines.ingest.ledger import Ledger
from pipelines.ingest.reader import Reader
from pipelines.ingest.snapshots import Snapshot, kept_at
from pipelines.ingest.source import Pull
from pipelines.ingest.transaction import Transaction
from pipelines.ingest.upsert import Upsert
from pipelines.progress import log
from pipelines.storage.tables import Record, now

_FACTS = ("source", "route", "origin", "reader", "snapshot", "revision", "complete")


class Loader(Reader):
    @property
    def ledger(self) -> Ledger:
        return Ledger.of(self.source, self.tables)

    @property
    def transaction(self) -> Transaction:
        return Transaction(self.source, self.tables)

    def refresh(self, once: str = "", poll: bool = True, settle: float = 0) -> list[Record]:
        """Apply whatever is new: the origin or its stand-in, then the inbox.

        An arrival that fails or is held changes no table and stops no other.
        """
        origin = self._origin() if poll else []
        with self.transaction.exclusive():
            loads = self._apply_accepted()
            inbox = from_inbox(self._inbox, settle)
            for arrival in ([given(once)] if once else origin) + inbox:
                facts = {"source": self.source.name, "route": arrival.route}
                facts |= {"origin": self.shown(arrival.location), "reader": self.reader_hash()}
                loads += self._guarded(facts, partial(self._attempt, arrival))
        return loads

    def settle(self, status: str) -> list[Record]:
        """Mark the oldest held load accepted or rejected. Gives that record, and any load's."""
        with self.transaction.exclusive():
            if not (held := self.ledger.set_aside("held")):
                raise InputError(f"No load of {self.source.name} is held.")
            facts = {name: held[0][name] for name in (*_FACTS, "table_name")}
            return self._record(facts | {"status": status}) + self._apply_accepted()

    @property
    def _inbox(self) -> Path:
        return self.tables.home.inbox(self.source.name, self.tables.dataset)

    def _origin(self) -> list[Arrival]:
        if self.source.publishes_sample and not self.settings.source(self.source.name).origin:
            own = [load for load in self.ledger.loaded if load["origin"] != self.source.publisher]
            if own or from_inbox(self._inbox):
                return []
        return from_origin(self.source, self.tables.home, self.settings, self.tables.dataset)

    def _apply_accepted(self) -> list[Record]:
        """From the raw copy. A restricted source has none, so its file has to arrive again."""
        loads = []
        for record in self.ledger.set_aside("accepted"):
            files = kept_at(self.tables.home, self.source, record["snapshot"]) / "files"
            if files.exists():
                facts = {name: record[name] for name in _FACTS}
                loads += self._guarded(facts, partial(self._apply, Snapshot.of(files)))
        return loads

    def _guarded(self, facts: Record, work: Callable[[Record], list[Record]]) -> list[Record]:
        try:
            return work(facts)
        except (InputError, OSError) as error:
            cause = f"{error.strerror or error}." if isinstance(error, OSError) else str(error)
            past = [r for r in self.ledger.records if r["origin"] == facts["origin"]]
            facts["again"] = facts["route"] != "once" and [r["status"] for r in past[-1:]] == [
                "failed"
            ]
            facts |= {"status": "failed", "message": f"Could not load {facts['origin']}: {cause}"}
            if isinstance(error, RejectedError):
                facts |= {"table_name": error.table, "faults": json.dumps(error.faults)}
            return self._record(facts | {"passing": isinstance(error, PassingError)})

    def _record(self, facts: Record) -> list[Record]:
        records = [{"table_name": self.source.tables[0].name} | facts | {"at": now()}]
        self.tables.append(LOADS, records)
        return records

    def _attempt(self, arrival: Arrival, facts: Record) -> list[Record]:
        ledger = self.ledger
        earlier, refused = ledger.earlier(facts), ledger.refused(facts)
        applied, asked = (_last_revision(loads, facts) for loads in (earlier, earlier + refused))
        with self.fetch(arrival.location, asked) as (path, pull):
            if pull.revision and pull.revision == asked:
                return []
            if asked == applied or pull.complete:
                return self._judge(Snapshot.of(path), pull, facts)
        # That was only what changed since a pull that was never applied.
        with self.fetch(arrival.location, applied) as (path, pull):
            if pull.revision and pull.revision == applied:
                return []
            return self._judge(Snapshot.of(path), pull, facts)

    def _judge(self, snapshot: Snapshot, pull: Pull, facts: Record) -> list[Record]:
        ledger = self.ledger
        facts |= {"snapshot": snapshot.digest, **pull._asdict()}
        if snapshot.digest in {load["snapshot"] for load in ledger.refused(facts)}:
            return []
        if snapshot.digest in {load["snapshot"] for load in ledger.earlier(facts)}:
            if pull.revision:  # so that the next poll need not download it
                self._record(facts | {"status": "unchanged"})
            return []
        log.info("%s: reading %s", self.source.name, facts["origin"])
        snapshot.keep(self.tables.home, self.source, facts["origin"])
        return self._apply(snapshot, facts)

    def _apply(self, snapshot: Snapshot, facts: Record) -> list[Record]:
        with self.read(snapshot.path) as (reading, admitted):
            snapshot.check_unchanged()
            db, name = reading.db, self.source.name
            admitted = [without_erased(db, self.tables, name, rows) for rows in admitted]
            upserts = [Upsert(db, self.tables, rows, name, facts["complete"]) for rows in admitted]
            share = self.settings.source(name).most_removed
            inbox = {self.shown(arrival.location) for arrival in from_inbox(self._inbox)}
            if concern := why_hold(upserts, self.ledger, facts, share, inbox):
                return self._record(facts | {"status": "held", "message": concern})
            with self.transaction.committing():
                loads = [self._commit(*each) for each in zip(admitted, upserts, strict=True)]
                if self.source.bulk:
                    self.source.bulk.keep(self.tables, reading.scratch)
                at = now()
                loads = [facts | load | {"at": at} for load in loads]
                for rows in admitted:
                    own = {"table_name": rows.contract.name, "at": at}
                    self.tables.append(QUARANTINE, [row | own for row in rows.bad])
                self.tables.append(LOADS, loads)
        return loads

    def _commit(self, rows: Admitted, upsert: Upsert) -> Record:
        before = self.tables.version(rows.contract)
        upsert.commit()
        return upsert.changes._asdict() | {
            "table_name": rows.contract.name,
            "status": "loaded",
            "rows_read": rows.rows_read,
            "quarantined": len(rows.bad),
            "blocked": rows.blocked,
            "faults": json.dumps(rows.faults),
            "from_version": before,
            "to_version": self.tables.version(rows.contract),
        }


def _last_revision(loads: list[Record], facts: Record) -> str:
    own = [load["revision"] for load in loads if load["origin"] == facts["origin"]]
    return (own and own[-1]) or ""
