"""What a source's past loads say of a new arrival."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from data_contracts.journal import LOADS
from pipelines.ingest.source import Source
from pipelines.storage.tables import Record, Tables


def _settings(load: Record) -> str:
    return str(load["reader"].partition("-")[0])


@dataclass(frozen=True)
class Ledger:
    records: list[Record]
    has_rows: bool

    @classmethod
    def of(cls, source: Source, tables: Tables) -> Self:
        has_rows = any(tables.files(table) for table in source.tables)
        return cls(tables.records(LOADS, source=source.name), has_rows)

    @property
    def loaded(self) -> list[Record]:
        return [load for load in self.records if load["status"] == "loaded"]

    def set_aside(self, *statuses: str) -> list[Record]:
        """The last word on each snapshot that was held, oldest first.

        Whatever an origin gives later takes the place of what it gave before.
        """
        last: dict[str, Record] = {}
        for record in self.records:
            if record["status"] in ("loaded", "unchanged", "held") and record["route"] == "origin":
                last = {digest: r for digest, r in last.items() if r["route"] != "origin"}
            if record["status"] not in ("failed", "unchanged"):
                last[record["snapshot"]] = record
        return [record for record in last.values() if record["status"] in statuses]

    def earlier(self, facts: Record) -> list[Record]:
        """The loads that an arrival must differ from to count as new.

        An inbox file applies once, and an origin when it has changed; both apply again if the
        settings for reading them change. What is asked for by name applies unless it is the very
        last thing loaded, by the same settings and code.
        """
        loads = [
            r for r in self.records if self.has_rows and r["status"] in ("loaded", "unchanged")
        ]
        if facts["route"] == "once":
            return [load for load in loads[-1:] if load["reader"] == facts["reader"]]
        same_route = [load for load in loads if load["route"] == facts["route"]]
        compared = same_route if facts["route"] == "inbox" else same_route[-1:]
        # Settings that come back after others have been used must be applied again too.
        return [*takewhile(lambda load: _settings(load) == _settings(facts), compared[::-1])][::-1]

    def refused(self, facts: Record) -> list[Record]:
        """What need not be read again. Asking by name for what was rejected holds it anew."""
        statuses = ("held",) if facts["route"] == "once" else ("held", "rejected")
        return [r for r in self.set_aside(*statuses) if _settings(r) == _settings(facts)]

    def is_reread(self, facts: Record, inbox: Collection[str]) -> bool:
        """Whether it is read again under new settings, as all that followed it will be."""
        then = [load for load in self.loaded if _settings(load) != _settings(facts)]
        same = [load for load in self.loaded if load["snapshot"] == facts["snapshot"]]
        if not same or same[-1] not in then:
            return False
        return all(load["origin"] in inbox for load in then if load["at"] > same[-1]["at"])

    def is_superseded(self, facts: Record) -> bool:
        """Whether these bytes were loaded before, and others since."""
        snapshots = [load["snapshot"] for load in self.loaded]
        return facts["snapshot"] in snapshots and facts["snapshot"] != snapshots[-1]
