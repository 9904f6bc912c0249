"""Row rules.

A rule names its Great Expectations expectation, which the pipelines run on loads, and also tests a
frame by itself, because a registered model checks its requests without Great Expectations.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import pandas as pd

Expectation = tuple[str, dict[str, Any]]


class Rule(Protocol):
    @property
    def columns(self) -> tuple[str, ...]: ...

    @property
    def name(self) -> str:
        """An identifier, unique in its table; the asset check carries it."""

    @property
    def fault(self) -> str:
        """What is wrong with a row that breaks the rule. It never quotes the row."""

    @property
    def expectation(self) -> Expectation:
        """The class name and arguments of the same rule in Great Expectations."""

    def broken(self, rows: pd.DataFrame) -> pd.Series:
        """True for each row that breaks the rule. Only `Present` objects to a missing value."""


@dataclass(frozen=True)
class _OfColumn:
    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True)
class Present(_OfColumn):
    @property
    def name(self) -> str:
        return f"{self.column}_present"

    @property
    def fault(self) -> str:
        return f"{self.column} is empty"

    @property
    def expectation(self) -> Expectation:
        return "ExpectColumnValuesToNotBeNull", {"column": self.column}

    def broken(self, rows: pd.DataFrame) -> pd.Series:
        return rows[self.column].isna()


@dataclass(frozen=True)
class Between(_OfColumn):
    low: float
    high: float

    @property
    def name(self) -> str:
        return f"{self.column}_in_range"

    @property
    def fault(self) -> str:
        return f"{self.column} is outside {self.low} to {self.high}"

    @property
    def expectation(self) -> Expectation:
        arguments = {"column": self.column, "min_value": self.low, "max_value": self.high}
        return "ExpectColumnValuesToBeBetween", arguments

    def broken(self, rows: pd.DataFrame) -> pd.Series:
        return (rows[self.column] < self.low) | (rows[self.column] > self.high)


@dataclass(frozen=True)
class OneOf(_OfColumn):
    values: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.column}_known"

    @property
    def fault(self) -> str:
        return f"{self.column} is not a known code"

    @property
    def expectation(self) -> Expectation:
        return "ExpectColumnValuesToBeInSet", {"column": self.column, "value_set": self.values}

    def broken(self, rows: pd.DataFrame) -> pd.Series:
        return rows[self.column].notna() & ~rows[self.column].isin(self.values)


@dataclass(frozen=True)
class Matches(_OfColumn):
    pattern: str
    example: str

    @property
    def name(self) -> str:
        return f"{self.column}_well_formed"

    @property
    def fault(self) -> str:
        return f"{self.column} is not a code like {self.example}"

    @property
    def expectation(self) -> Expectation:
        arguments = {"column": self.column, "regex": f"^{self.pattern}$"}
        return "ExpectColumnValuesToMatchRegex", arguments

    def broken(self, rows: pd.DataFrame) -> pd.Series:
        return ~rows[self.column].str.fullmatch(self.pattern, na=True)


@dataclass(frozen=True)
class NotAbove:
    column: str
    other: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, self.other)

    @property
    def name(self) -> str:
        return f"{self.column}_not_above_{self.other}"

    @property
    def fault(self) -> str:
        return f"{self.column} is above {self.other}"

    @property
    def expectation(self) -> Expectation:
        return "ExpectColumnPairValuesAToBeGreaterThanB", {
            "column_A": self.other,
            "column_B": self.column,
            "or_equal": True,
            "ignore_row_if": "either_value_is_missing",
        }

    def broken(self, rows: pd.DataFrame) -> pd.Series:
        return rows[self.column] > rows[self.other]
