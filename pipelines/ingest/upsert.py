"""Merging admitted rows into a table."""

from typing import NamedTuple

from data_contracts.errors import InputError
from pipelines.ingest.gate import Admitted
from pipelines.storage import sql
from pipelines.storage.tables import Tables

MAX_REMOVED_SHARE = 0.1


class Changes(NamedTuple):
    added: int
    revised: int
    removed: int


class Upsert:
    """Works out what an arrival would change; nothing is written until `commit`.

    A `complete` arrival also removes the keys that it lacks. A key whose new row is quarantined
    keeps its old row.
    """

    def __init__(self, db: sql.Connection, tables: Tables, rows: Admitted, complete: bool) -> None:
        self.db, self.tables, self.contract = db, tables, rows.contract
        old, key = tables.query(rows.contract), sql.names(rows.contract.key)
        differs = " OR ".join(
            f"new.{name} IS DISTINCT FROM old.{name}" for name in map(sql.name, rows.contract.names)
        )
        kept = f"FROM ({old}) ANTI JOIN ({rows.good}) USING ({key})"
        if complete:
            kept += f" SEMI JOIN ({rows.seen}) USING ({key})"
        before, good, staying, matched, revised = sql.one_row(
            db,
            f"""SELECT (SELECT count(*) FROM ({old})), (SELECT count(*) FROM ({rows.good})),
                       (SELECT count(*) {kept}), count(*), count(*) FILTER ({differs})
                FROM ({rows.good}) new JOIN ({old}) old USING ({key})""",
        )
        self.changes = Changes(good - matched, revised, before - matched - staying)
        self.merged = f"SELECT * {kept} UNION ALL ({rows.good})"
        if self.changes.removed > MAX_REMOVED_SHARE * before:
            raise InputError(
                f"The publisher's reply is short: it lacks {self.changes.removed:,} of the "
                f"{before:,} rows in {self.contract.name}."
            )

    def commit(self) -> None:
        if any(self.changes):
            self.tables.replace(self.contract, self.db.execute(self.merged).to_arrow_reader(2**17))
