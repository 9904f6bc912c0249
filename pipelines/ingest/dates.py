"""Reading dates and times however they are spelt, without guessing at 01/02/2024."""

from data_contracts.contract import Column
from data_contracts.errors import InputError
from pipelines.storage import sql

_NUMERIC = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_TWO_DIGIT_YEAR = r"^\d{1,2}([-/.]\d{1,2}[-/.]|[- ][A-Za-z]{3}[- ])\d{2}( |$)"


def day_comes_first(db: sql.Connection, table: str, columns: list[Column], file: str) -> bool:
    """Whether the file writes 31/12/2024 or 12/31/2024, judged by all of its dates together."""
    cells = " UNION ".join(f"SELECT {sql.name(c.name)} AS cell FROM {table}" for c in columns)
    first, second = (
        f"try_cast(regexp_extract(cell, '{_NUMERIC}', {n}) AS INTEGER)" for n in (1, 2)
    )
    day, month, unclear = sql.one_row(
        db,
        f"""SELECT bool_or(a > 12 AND b <= 12), bool_or(b > 12 AND a <= 12),
                   min(cell) FILTER (a <> b AND a <= 12 AND b <= 12)
            FROM (SELECT cell, {first} AS a, {second} AS b FROM ({cells}))""",
    )
    if (day and month) or (unclear and not day and not month):
        hidden = any(column.sensitive for column in columns) or not unclear
        raise InputError(
            f"{file}: {'a date' if hidden else unclear} could have the day or the month first, and "
            'the other dates do not tell. Set dates = "day-first" or "month-first" under '
            "[sources.NAME] in phflow.toml."
        )
    return bool(day)


def time_sql(column: Column, day_first: bool) -> str:
    """SQL that reads the column's text as a time, or null. A time with an offset becomes UTC."""
    cell = sql.name(column.name)
    order = "%d/%m" if day_first else "%m/%d"
    slashed = f"regexp_replace({cell}, '{_NUMERIC}', '\\1/\\2/\\3')"
    spaced = f"regexp_replace({cell}, '[-, ]+', ' ', 'g')"
    number = f"try_cast({cell} AS DOUBLE)"
    time = f"""CASE
        WHEN regexp_matches({cell}, '^\\d{{4}}[-/.]\\d{{1,2}}[-/.]\\d') THEN {_iso(cell)}
        WHEN regexp_matches({cell}, '{_NUMERIC}')
            THEN {_strptime(slashed, (f"{order}/%y", f"{order}/%Y"))}
        WHEN regexp_full_match({cell}, '(19|20)\\d{{6}}') THEN try_strptime({cell}, '%Y%m%d')
        WHEN {number} BETWEEN 1e4 AND 8e4  -- a spreadsheet's count of days
            THEN TIMESTAMP '1899-12-30' + to_seconds(round({number} * 86400))
        WHEN {number} BETWEEN 1e8 AND 5e9 THEN make_timestamp(round({number} * 1e6)::BIGINT)
        WHEN {number} BETWEEN 1e11 AND 5e12 THEN make_timestamp(round({number} * 1e3)::BIGINT)
        ELSE {_strptime(spaced, (*_NAMED[-1:], *_NAMED[:-1]))} END"""
    # Data describes the past: 1/2/55 is in 1955, though strptime says 2055.
    short = f"regexp_matches({cell}, '{_TWO_DIGIT_YEAR}')"
    ahead = f"{short} AND ({time}) > current_localtimestamp() + INTERVAL 1 YEAR"
    return f"({time}) - to_years(CASE WHEN {ahead} THEN 100 ELSE 0 END)"


def _iso(cell: str) -> str:
    dashed = f"regexp_replace({cell}, '^(\\d{{4}})[/.](\\d+)[/.]', '\\1-\\2-')"
    with_seconds = f"regexp_replace({dashed}, '([T ]\\d\\d?:\\d\\d)($|[^:\\d])', '\\1:00\\2')"
    joined = f"regexp_replace({with_seconds}, ' ([+-]\\d\\d:?\\d\\d)$', '\\1')"
    return f"try_cast({joined} AS TIMESTAMPTZ)::TIMESTAMP"


def _strptime(cell: str, days: tuple[str, ...]) -> str:
    formats = ", ".join(sql.text(day + clock) for day in days for clock in _CLOCKS)
    return f"try_strptime({cell}, [{formats}])"
