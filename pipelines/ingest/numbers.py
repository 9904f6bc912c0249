"""Reading numbers with either decimal mark, and refusing to guess where a file does not show it."""

from typing import NamedTuple

from data_contracts.contract import Column
from data_contracts.errors import InputError
from pipelines.storage import sql

MISSING = (
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "-",
    "--",
    "~",
    ".",
    "*",
    "\u2013",
    "\u2014",
)
_OTHER = {".": ",", ",": "."}
_SPACERS = " '\u00a0\u2009\u202f\u2019"


class Evidence(NamedTuple):
    marks: set[str]
    """Decimal marks that some value can only be read with."""
    unclear: str | None
    """A value such as 1,234 that can be read with either; one not ending in 000, if any."""


def decimal_marks(
    db: sql.Connection, table: str, columns: list[Column], file: str, usual: str
) -> dict[str, str]:
    """Each column's decimal mark, from its own values or else the other columns'.

    `usual` is the mark that the file's format makes likely, or empty.
    """
    evidence = {column.name: _evidence(db, table, column) for column in columns}
    in_file = set().union(*(found.marks for found in evidence.values()))
    marks = {}
    for column in columns:
        own, unclear = evidence[column.name]
        shown = own or in_file
        written = "," if unclear and "," in unclear else "."
        if len(shown) == 1:
            marks[column.name] = min(shown)
        elif unclear is None or (not shown and column.kind == "number" and written == usual):
            marks[column.name] = "."
        elif column.kind == "integer" and not unclear.endswith("000"):
            marks[column.name] = _OTHER[written]
        else:
            value = "a value" if column.sensitive else unclear
            raise InputError(
                f"{file}: {value} in {column.name} could be a decimal or thousands, and the other "
                'numbers do not tell. Set decimal = "." or "," under [sources.NAME] in phflow.toml.'
            )
    return marks


def number_sql(column: Column, mark: str) -> str:
    """SQL that reads the column's text, as null where it is no number of the column's kind."""
    cell = _cell(column)
    readings = " ".join(
        f"WHEN {_fits(cell, decimal)} THEN try_cast(translate({cell}, "
        f"{sql.text(decimal + _OTHER[decimal] + _SPACERS)}, '.') AS DOUBLE)"
        for decimal in (mark, _OTHER[mark])
    )
    number = f"CASE {readings} END"
    if column.kind == "integer":
        return f"CASE WHEN {number} % 1 = 0 THEN try_cast({number} AS INTEGER) END"
    return f"CASE WHEN isfinite({number}) THEN {number} END"


def _cell(column: Column) -> str:
    cell = f"replace({sql.name(column.name)}, '\u2212', '-')"
    if column.unit == "US$":
        return f"trim(replace({cell}, '$', ''), ' \u00a0')"
    return f"rtrim({cell}, '% \u00a0')" if column.unit == "%" else cell


def _fits(cell: str, decimal: str) -> str:
    fraction = rf"([{decimal}]\d*)?"
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER[decimal]}{_SPACERS}]\d{{3}})+{fraction}"
    pattern = rf"[+-]?({grouped}|\d*{fraction}([eE][+-]?\d+)?)"  # 1.998e3 is never grouped
    return f"regexp_full_match({cell}, {sql.text(pattern)})"


def _evidence(db: sql.Connection, table: str, column: Column) -> Evidence:
    distinct = f"SELECT DISTINCT {sql.name(column.name)} FROM {table}"
    point, comma, unclear = sql.one_row(
        db,
        f"""
        SELECT bool_or(point AND NOT comma), bool_or(comma AND NOT point),
               arg_min(cell, (cell LIKE '%000', cell)) FILTER (point AND comma)
        FROM (
            SELECT cell, {_fits("cell", ".")} AS point, {_fits("cell", ",")} AS comma
            FROM (SELECT {_cell(column)} AS cell FROM ({distinct}))
            WHERE regexp_matches(cell, '[.,]\\d')
        )""",
    )
    return Evidence({mark for mark, seen in ((".", point), (",", comma)) if seen}, unclear)
