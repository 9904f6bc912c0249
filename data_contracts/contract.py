"""A table's definition: columns, types, units, key and rules."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from data_contracts.errors import InputError
from data_contracts.rules import Between, Matches, NotAbove, OneOf, Present, Rule

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Kind = Literal["text", "integer", "number", "flag", "time", "vector"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    description: str
    unit: str = ""
    required: bool = False
    between: tuple[float, float] | None = None
    one_of: tuple[str, ...] = ()
    like: tuple[str, str] | None = None
    """A regular expression, and an example of it for messages."""
    not_above: str = ""
    sensitive: bool = False
    """No value of a sensitive column may reach a message, a report or the quarantine."""


@dataclass(frozen=True)
class Contract:
    name: str
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    period: str = ""
    """The column that says which time a row describes; freshness is judged by it."""
    revised: str = ""
    """A column that says when a row was last revised: of two rows with one key, the later wins."""
    person: str = ""
    """The column that says which patient or subject a row is about, for erasing one."""
    likeness: str = ""
    """A column by which an erased person's rows are known even under another id."""
    bulk: str = ""
    """A column of large values, which the rest of their row identifies."""
    max_bad_share: float = 0.01
    """A load with a larger share of bad rows fails. Up to it, they are quarantined."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    def select(self, *names: str) -> Contract:
        return replace(self, columns=tuple(self[name] for name in names))

    def is_required(self, column: Column) -> bool:
        return column.required or column.name in self.key

    def is_converted(self, column: Column) -> bool:
        """Whether a request may hold the column in any type, for `checked` to convert.

        pandas holds whole numbers as int64, or as float64 once one is missing, and no MLflow type
        takes both. And MLflow's complaint about a type would quote a sensitive column's values.
        """
        return column.sensitive or (column.kind == "integer" and not self.is_required(column))

    @property
    def rules(self) -> list[Rule]:
        rules: list[Rule] = []
        for column in self.columns:
            if self.is_required(column):
                rules.append(Present(column.name))
            if column.between:
                rules.append(Between(column.name, *column.between))
            if column.one_of:
                rules.append(OneOf(column.name, column.one_of))
            if column.like:
                rules.append(Matches(column.name, *column.like))
            if column.not_above:
                rules.append(NotAbove(column.name, column.not_above))
        return rules

    @property
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        types = {
            "text": pa.string(),
            "integer": pa.int32(),
            "number": pa.float64(),
            "flag": pa.bool_(),
            "vector": pa.list_(pa.float32()),
            "time": pa.timestamp("us"),
        }
        return pa.schema([(column.name, types[column.kind]) for column in self.columns])

    def empty(self) -> pd.DataFrame:
        rows: pd.DataFrame = self.schema.empty_table().to_pandas()
        return rows

    def arrow(self, rows: pd.DataFrame) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_pandas(rows, self.schema, preserve_index=False)

    def checked(self, rows: pd.DataFrame) -> pd.DataFrame:
        """This contract's columns of `rows`, or an error that gives positions and no values."""
        if missing := [name for name in self.names if name not in rows]:
            raise InputError(f"The request has no column {', '.join(missing)}.")
        rows = rows[self.names]
        for column in filter(self.is_converted, self.columns):
            try:
                rows[column.name] = _converted(rows[column.name], column.kind)
            except (TypeError, ValueError):
                kind = "true or false" if column.kind == "flag" else "a number"
                raise InputError(f"The request's {column.name} is not {kind}.") from None
        faults = {rule.fault: rule.broken(rows) for rule in self.rules}
        if self.key:
            faults[f"the key ({', '.join(self.key)}) is repeated"] = rows.duplicated(list(self.key))
        found = [
            f"{fault} in {broken.sum():,} row(s), first in row {broken.argmax() + 1}"
            for fault, broken in faults.items()
            if broken.any()
        ]
        if found:
            raise InputError(f"The request is not valid: {'; '.join(found)}.")
        return rows


def _converted(cells: pd.Series, kind: Kind) -> pd.Series:
    if kind == "text":
        if cells.dtype.kind == "f":
            return cells.map("{:.15g}".format, na_action="ignore").astype("str")
        return cells.astype("str")
    if kind == "flag":
        return cells.astype("boolean").astype(object if cells.hasnans else bool)
    if kind in ("integer", "number"):
        return cells.astype("Float64").astype(float).replace([math.inf, -math.inf], math.nan)
    return cells
