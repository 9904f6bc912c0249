"""Finding a table's header among title rows, however its names are spelt."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from data_contracts.contract import Contract
from data_contracts.errors import InputError

SEARCH_ROWS = 50
MOST_COLUMNS = 1000
OTHER = "other:"


def plain(heading: object) -> str:
    """`High_Confidence_Limit ` and `high confidence limit` are the same heading."""
    return re.sub(r"[\W_]", "", str(heading).casefold())


def snake_case(heading: object) -> str:
    return re.sub(r"[\W_]+", "_", str(heading).casefold()).strip("_")


class Header(NamedTuple):
    row: int
    width: int
    positions: dict[str, list[int]]
    headings: Sequence[object] = ()


@dataclass(frozen=True)
class Layout:
    """Where a contract's columns are in a publisher's file."""

    contract: Contract
    headings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The publisher's headings for a column, best first. The column's own name also counts."""
    optional: Collection[str] = ()
    chosen: Collection[str] = ()
    """Columns whose heading a setting gives, so that no other will do."""
    may_be_empty: bool = False
    others: bool = False
    """Also read every other column that has a heading, as `OTHER` + that heading in snake case."""
    stays_text: Callable[[str], bool] = lambda name: False
    """Picks other columns that are not to be read as numbers (no cell of them is a fault)."""
    other_name: Callable[[object], str] = snake_case
    takes_bounds: bool = False
    """Whether `<5` in one of the others reads as 5, as a lab's result may, or is a fault."""

    def spellings(self, column: str) -> list[str]:
        return [*self.headings.get(column, ()), *([] if column in self.chosen else [column])]

    def match(self, cells: Sequence[object], row: int = 0) -> Header:
        found = [plain(cell) for cell in cells]
        positions = {}
        for column in self.contract.names:
            if best := next((h for h in map(plain, self.spellings(column)) if h in found), None):
                positions[column] = [at for at, heading in enumerate(found) if heading == best]
        return Header(row, len(cells), positions, cells)

    def find(self, rows: Iterable[Sequence[object]]) -> Header:
        """Of the first rows, the earliest that names the most columns."""
        first = zip(range(SEARCH_ROWS), rows, strict=False)
        headers = (self.match(cells, row) for row, cells in first)
        return max(headers, key=lambda header: len(header.positions), default=Header(0, 0, {}))

    def require(self, header: Header, file: str) -> dict[str, int]:
        """Each column's position, or an error that names what is missing."""
        wanted = [name for name in self.contract.names if name not in self.optional]
        missing = ", ".join(self.spellings(n)[0] for n in wanted if n not in header.positions)
        if not header.positions:
            raise InputError(f"{file} has no header with the columns {missing}.")
        if missing:
            raise InputError(f"{file} is missing the column {missing}.")
        for column, positions in header.positions.items():
            if len(positions) > 1:
                raise InputError(f"{file} has the column {self.spellings(column)[0]} twice.")
        found = {column: positions[0] for column, positions in header.positions.items()}
        for at, heading in enumerate(header.headings if self.others else ()):
            if at not in found.values() and (name := self.other_name(heading)):
                if OTHER + name in found:
                    raise InputError(f"{file} has the column {name} twice.")
                found[OTHER + name] = at
        if len(found) > MOST_COLUMNS:
            raise InputError(f"{file} is past the limit of {MOST_COLUMNS:,} columns.")
        return found
