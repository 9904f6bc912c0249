"""Merging admitted rows into a table, and what about that should be asked first."""

from typing import NamedTuple

from pipelines.ingest.gate import Admitted
from pipelines.storage import sql
from pipelines.storage.tables import Tables, period

_FEW = 100
"""So few stated deletions or emptied rows are never much of a table."""


class Changes(NamedTuple):
    added: int
    revised: int
    removed: int


class Upsert:
    """Works out what an arrival would change; nothing is written until `commit`.

    An arrival that is the whole of a source also removes the source's keys that it lacks. A key
    whose new row is quarantined, or is an older revision, keeps its old row.
    """

    def __init__(
        self, db: sql.Connection, tables: Tables, rows: Admitted, source: str, is_whole: bool
    ) -> None:
        self.db, self.tables, self.contract, self.is_whole = db, tables, rows.contract, is_whole
        old, new, key = tables.query(self.contract), rows.good, sql.names(self.contract.key)
        if self.contract.revised:
            revised = sql.name(self.contract.revised)
            new = f"""SELECT new.* FROM ({new}) new LEFT JOIN ({old}) old USING ({key})
                      WHERE (old.{revised} > new.{revised}) IS NOT TRUE"""
        own = f"source = {sql.text(source)}" if "source" in self.contract.names else "true"
        self.own, self.new, gone = f"FROM ({old}) WHERE {own}", new, rows.deleted
        if is_whole:
            gone += f" UNION SELECT {key} FROM ({self.own}) ANTI JOIN ({rows.seen}) USING ({key})"
        counts = (0, 0, 0, 0, 0)
        if tables.files(self.contract):
            counts = self._compare(old, gone)
        self.before, removed, self.matched, changed, self.emptied = counts
        self.changes = Changes(sql.count(db, new) - self.matched, changed, removed)
        kept = f"FROM ({old}) ANTI JOIN ({new}) USING ({key}) ANTI JOIN ({gone}) USING ({key})"
        self.merged = f"SELECT * {kept} UNION ALL ({new})"

    def _compare(self, old: str, gone: str) -> tuple[int, int, int, int, int]:
        key, columns = sql.names(self.contract.key), self.contract.columns
        names = [sql.name(column.name) for column in columns]
        numbers = [sql.name(column.name) for column in columns if column.kind == "number"]
        differs = " OR ".join(f"new.{name} IS DISTINCT FROM old.{name}" for name in names)
        emptied = " OR ".join(f"(new.{name} IS NULL AND old.{name} NOT NULL)" for name in numbers)
        return sql.one_row(
            self.db,
            f"""SELECT (SELECT count(*) {self.own}),
                       (SELECT count(*) FROM ({old}) SEMI JOIN ({gone}) USING ({key})),
                       count(*), count(*) FILTER ({differs}), count(*) FILTER ({emptied or "false"})
                FROM ({self.new}) new JOIN ({old}) old USING ({key})""",
        )

    def drops_much(self, share: float) -> str:
        """Says so, if the arrival would remove, or empty, more than this share of the rows."""
        most, of = share * self.before, f"of the {self.before:,} rows in {self.contract.name}"
        if self.changes.removed > max(most, 0 if self.is_whole else _FEW):
            return f"it would remove {self.changes.removed:,} {of}"
        if self.emptied > max(most, _FEW):
            return f"it would empty a value in {self.emptied:,} {of}"
        return ""

    def is_older(self) -> str:
        """Says so, if the arrival revises rows, repeats most of its series and ends before them.

        A file of one period, or of a few rows, is a correction.
        """
        if not self.contract.period or not self.changes.revised:
            return ""
        time, key = sql.name(self.contract.period), self.contract.key
        series = [name for name in key if name != self.contract.period]
        stored = self.own
        if 0 < len(series) < len(key):
            stored = f"FROM ({stored}) SEMI JOIN ({self.new}) USING ({sql.names(series)})"
        first, last = sql.one_row(self.db, f"SELECT min({time}), max({time}) FROM ({self.new})")
        until = f"SELECT max({time}), count(*) FILTER ({time} <= ?) FROM ({stored})"
        [(newest, covered)] = self.db.execute(until, [last]).fetchall()
        if (
            first is None
            or newest is None
            or not first < last < newest
            or 2 * self.matched < covered
        ):
            return ""
        return (
            f"it ends in {period(last)} and {self.contract.name} in {period(newest)}, so it looks "
            f"like an older export; it would change {self.changes.revised:,} rows"
        )

    def commit(self) -> None:
        if any(self.changes):
            self.tables.replace_with(self.contract, self.db, self.merged)
