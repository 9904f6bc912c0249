"""Holding an arrival's rows to their contract, before anything is committed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.rules import Present, Rule
from pipelines.ingest.source import Part
from pipelines.storage import sql

if TYPE_CHECKING:
    import pandas as pd

_BATCH = 500_000
_JUDGED = "_problem IS NULL AND _deleted IS NOT TRUE"
_CONFLICT = "another row has the same key and other values"


def check_names(contract: Contract) -> dict[str, str]:
    """The checks of a table, with what fails each."""
    return {
        "cells_readable": "the reader cannot use a row; the table `quarantine` says why",
        **{rule.name: rule.fault for rule in contract.rules},
        "key_unique": _CONFLICT,
    }


class RejectedError(InputError):
    """Too many rows were bad."""

    def __init__(self, message: str, table: str, faults: dict[str, int]) -> None:
        super().__init__(message)
        self.table, self.faults = table, faults


@dataclass(frozen=True)
class Admitted:
    contract: Contract
    rows_read: int
    good: str
    """A query for the rows that passed, one for each key."""
    seen: str
    """A query for every row that arrived, good or bad."""
    deleted: str
    """A query for the keys that the arrival withdraws."""
    bad: list[dict[str, Any]]
    faults: dict[str, int]
    blocked: int = 0
    """Rows of erased people, which `good` leaves out."""

    def frame(self, db: sql.Connection) -> "pd.DataFrame":
        """The good rows, in key order."""
        ordered = f"FROM ({self.good}) ORDER BY {sql.names(self.contract.key)}"
        return db.sql(ordered).to_arrow_table().to_pandas()


def admit(db: sql.Connection, parts: Iterable[Part]) -> list[Admitted]:
    by_table: dict[Contract, list[Part]] = defaultdict(list)
    for part in parts:
        by_table[part.contract].append(part)
    return [_Gate(db, contract, own).run() for contract, own in by_table.items()]


class _Gate:
    def __init__(self, db: sql.Connection, contract: Contract, parts: list[Part]) -> None:
        self.db, self.contract, self.files = db, contract, [part.file for part in parts]
        self.staged, self.faults = f"staged_{contract.name}", f"faults_{contract.name}"
        self.columns, self.key = sql.names(contract.names), sql.names(contract.key)
        typed = ", ".join(f"{sql.name(c.name)} {sql.TYPES[c.kind]}" for c in contract.columns)
        db.execute(f"""
            CREATE TABLE {self.staged}
                ({typed}, _part INTEGER, _row INTEGER, _problem VARCHAR, _cell VARCHAR,
                 _deleted BOOLEAN, _file VARCHAR);
            CREATE TABLE {self.faults} (id BIGINT, name VARCHAR, reason VARCHAR)""")
        for index, part in enumerate(parts):
            numbered = f"SELECT *, {index} AS _part FROM ({part.query})"
            db.execute(f"INSERT INTO {self.staged} BY NAME {numbered}")
        self.count: int = sql.one_row(db, f"SELECT count(*) FROM {self.staged}")[0]
        self.passing = f"{self.staged} WHERE rowid NOT IN (SELECT id FROM {self.faults})"
        self.revised = sql.name(contract.revised) if contract.revised else "0 * _part"

    def run(self) -> Admitted:
        self.db.execute(
            f"INSERT INTO {self.faults} SELECT rowid, 'cells_readable', _problem "
            f"FROM {self.staged} WHERE _problem IS NOT NULL"
        )
        self._check_rows()
        repeats = self._check_key()
        counts = self.db.execute(f"SELECT name, count(*) FROM {self.faults} GROUP BY ALL")
        faults = dict(counts.fetchall())
        self._refuse_if_too_bad(faults)
        winners = f"FROM {self.passing}"
        if repeats:
            order = f"{self.revised} DESC, _part DESC"
            winners += f" QUALIFY row_number() OVER (PARTITION BY {self.key} ORDER BY {order}) = 1"
        return Admitted(
            self.contract,
            self.count,
            good=f"SELECT {self.columns} FROM ({winners}) WHERE _deleted IS NOT TRUE",
            seen=f"FROM {self.staged}",
            deleted=f"SELECT {self.key} FROM ({winners}) WHERE _deleted",
            bad=self._bad(),
            faults=faults,
        )

    def _check_rows(self) -> None:
        """The suite sees each distinct value once, and its verdict goes to all rows with it."""
        from pipelines.ingest.expectations import Suite

        by_columns: dict[tuple[str, ...], list[Rule]] = defaultdict(list)
        for rule in self.contract.rules:
            by_columns[rule.columns].append(rule)
        suite = Suite()
        for columns, rules in by_columns.items():
            values = sql.names(columns)
            if all(isinstance(rule, Present) for rule in rules):  # spares comparing long texts
                values = f"CASE WHEN {values} IS NOT NULL THEN true END AS {values}"
            rows = f"SELECT rowid AS _id, {values} FROM {self.staged} WHERE {_JUDGED}"
            distinct = self.db.sql(f"SELECT DISTINCT * EXCLUDE _id FROM ({rows})").to_arrow_table()
            same = " AND ".join(f"a.{n} IS NOT DISTINCT FROM b.{n}" for n in map(sql.name, columns))
            for start in range(0, len(distinct), _BATCH):
                batch = distinct.slice(start, _BATCH)
                for rule, positions in suite.failures(rules, batch.to_pandas()):
                    self.db.register("failing", batch.take(positions))
                    self.db.execute(
                        f"INSERT INTO {self.faults} SELECT _id, ?, ? "
                        f"FROM ({rows}) a SEMI JOIN failing b ON {same}",
                        [rule.name, rule.fault],
                    )

    def _check_key(self) -> bool:
        """Fault the rows of one file that disagree about a key. True if any key is repeated."""
        keys = f"SELECT count(*) > count(DISTINCT hash({self.key})) FROM {self.passing}"
        if repeats := bool(sql.one_row(self.db, keys)[0]):
            values = f"(hash({self.columns})) OVER (PARTITION BY _part, {self.key}, {self.revised})"
            self.db.execute(
                f"INSERT INTO {self.faults} SELECT rowid, 'key_unique', {sql.text(_CONFLICT)} "
                f"FROM {self.passing} QUALIFY min{values} <> max{values}"
            )
        return repeats

    def _refuse_if_too_bad(self, faults: dict[str, int]) -> None:
        bad = sql.one_row(self.db, f"SELECT count(DISTINCT id) FROM {self.faults}")[0]
        if bad <= self.contract.max_bad_share * self.count:
            return
        worst = self.db.execute(f"""
            SELECT reason, count(*) AS n, min([_part, _row]), arg_min(_file, [_part, _row])
            FROM {self.faults}
            JOIN {self.staged} staged ON staged.rowid = id
            GROUP BY reason ORDER BY n DESC, reason LIMIT 4""").fetchall()
        causes = "; ".join(
            f"{reason} in {count:,} (first in row {row:,} of {file or self.files[part]})"
            for reason, count, (part, row), file in worst
        )
        raise RejectedError(
            f"{bad:,} of {self.count:,} rows for {self.contract.name} are bad, "
            f"and the limit is {self.contract.max_bad_share:.0%}: {causes}.",
            self.contract.name,
            faults,
        )

    def _bad(self) -> list[dict[str, Any]]:
        shown = [column.name for column in self.contract.columns if not column.sensitive]
        record = "".join(f", {sql.text(name)}, {sql.name(name)}" for name in shown)
        rows = self.db.execute(f"""
            SELECT _part, _file, _row, reasons, json_object('unreadable', _cell{record})
            FROM {self.staged} staged JOIN (
                SELECT id, string_agg(reason, '; ' ORDER BY reason) AS reasons
                FROM {self.faults} GROUP BY id
            ) ON staged.rowid = id ORDER BY _part, _row""").fetchall()
        return [
            {"file": file or self.files[part], "row": row, "reason": reasons, "record": record}
            for part, file, row, reasons, record in rows
        ]
