"""A load commits to several tables, one at a time. One that was cut short is undone."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from data_contracts.contract import Contract
from data_contracts.journal import LOADS
from pipelines.files import replacing
from pipelines.home import qualified
from pipelines.ingest.source import Source
from pipelines.progress import log
from pipelines.storage import sql
from pipelines.storage.locks import lock
from pipelines.storage.tables import Tables, now


@dataclass(frozen=True)
class Transaction:
    """A load's row in the journal is its commit. Until then, a note says how to undo it."""

    source: Source
    tables: Tables

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep every other load from these tables, having undone any that did not finish."""
        with lock(self.tables.home, f"load-{self._note.stem}"):
            self._undo()
            yield

    @contextmanager
    def committing(self) -> Iterator[None]:
        """Within `exclusive`. The block ends by writing the journal."""
        versions = {table.name: self.tables.version(table) for table in self._written}
        with replacing(self._note) as draft:
            began = {"source": self.source.name, "at": now().isoformat(), "versions": versions}
            draft.write_text(json.dumps(began))
        try:
            yield
        except BaseException:
            with suppress(Exception):  # a full disk, say: the next load tries again
                self._undo()
            raise
        self._note.unlink()

    @property
    def _written(self) -> list[Contract]:
        return [*self.source.tables, *([self.source.bulk.table] if self.source.bulk else [])]

    @property
    def _note(self) -> Path:
        """Sources that share their tables share a note."""
        name = qualified(self.source.tables[0].name, self.tables.dataset)
        return self.tables.home.loading / f"{name}.json"

    def _undo(self) -> None:
        if not self._note.exists():
            return
        note = json.loads(self._note.read_text())
        loads = self.tables.records(LOADS, source=note["source"], status="loaded")
        if not any(load["at"] >= datetime.fromisoformat(note["at"]) for load in loads):
            before = self.tables.at(note["versions"])
            for table in (table for table in self._written if table.name in note["versions"]):
                if before.files(table) != self.tables.files(table):
                    log.info("%s: undoing a load that was cut short", table.name)
                    with sql.connect(self.tables.home) as db:
                        self.tables.replace_with(table, db, before.query(table))
        self._note.unlink()
