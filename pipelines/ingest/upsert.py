"""Merging admitted rows into a table."""

from typing import NamedTuple

from data_contracts.errors import InputError
from pipelines.ingest.gate import Admitted
from pipelines.storage import sql
from pipelines.storage.tables import Tables


class Changes(NamedTuple):
    added: int
    revised: int
    removed: int


class Upsert:
    """Works out what an arrival would change; nothing is written until `commit`.

    An arrival that is the `whole_of` a source also removes the source's keys that it lacks. A key
    whose new row is quarantined, or is an older revision, keeps its old row.
    """

    def __init__(
        self, db: sql.Connection, tables: Tables, rows: Admitted, whole_of: str, most_removed: float
    ) -> None:
        self.db, self.tables, self.contract = db, tables, rows.contract
        old, new, key = tables.query(self.contract), rows.good, sql.names(self.contract.key)
        if self.contract.revised:
            revised = sql.name(self.contract.revised)
            new = f"""SELECT new.* FROM ({new}) new LEFT JOIN ({old}) old USING ({key})
                      WHERE (old.{revised} > new.{revised}) IS NOT TRUE"""
        gone = rows.deleted
        if whole_of:
            own = f"source = {sql.text(whole_of)}" if "source" in self.contract.names else "true"
            lacking = f"SELECT {key} FROM ({old}) ANTI JOIN ({rows.seen}) USING ({key}) WHERE {own}"
            self._refuse_if_short(lacking, f"FROM ({old}) WHERE {own}", most_removed)
            gone += f" UNION {lacking}"
        differs = " OR ".join(
            f"new.{name} IS DISTINCT FROM old.{name}" for name in map(sql.name, self.contract.names)
        )
        arrived, removed, matched, changed = sql.one_row(
            db,
            f"""SELECT (SELECT count(*) FROM ({new})),
                       (SELECT count(*) FROM ({old}) SEMI JOIN ({gone}) USING ({key})),
                       count(*), count(*) FILTER ({differs})
                FROM ({new}) new JOIN ({old}) old USING ({key})""",
        )
        self.changes = Changes(arrived - matched, changed, removed)
        kept = f"FROM ({old}) ANTI JOIN ({new}) USING ({key}) ANTI JOIN ({gone}) USING ({key})"
        self.merged = f"SELECT * {kept} UNION ALL ({new})"

    def _refuse_if_short(self, lacking: str, held: str, most_removed: float) -> None:
        counts = f"SELECT (SELECT count(*) FROM ({lacking})), (SELECT count(*) {held})"
        absent, before = sql.one_row(self.db, counts)
        if absent > most_removed * before:
            raise InputError(
                f"The publisher's reply is short: it lacks {absent:,} of the "
                f"{before:,} rows in {self.contract.name}. If they are meant to go, raise "
                "most_removed under [sources.NAME] in phflow.toml."
            )

    def commit(self) -> None:
        if any(self.changes):
            self.tables.replace_with(self.contract, self.db, self.merged)
