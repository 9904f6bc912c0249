"""Any table of location, date and indicators: a column for each, or `indicator` and `value`."""

from collections.abc import Iterator

from data_contracts.cadence import cadence_of
from data_contracts.errors import InputError
from data_contracts.surveillance import OBSERVATIONS
from phmodels.surveillance.settings import PanelColumns
from pipelines.ingest.header import OTHER, Layout, plain
from pipelines.ingest.source import Part, Reading, Source
from pipelines.progress import log
from pipelines.storage import sql
from pipelines.surveillance.panel_layout import (
    HAS_PERIOD,
    PERIOD,
    PLACE,
    indicator_name,
    may_be_indicator,
    panel_layout,
)

_VALUE, _ITS_RATE = "value", "weekly_rate"
_UNDATED = "the date is not a past day, week (2024-W05), month (2024-03), quarter or year"
_SIGNS = {"%": "percent", "<": "under", ">": "over", "+": "plus"}
_SETTINGS = "under [surveillance.panel] in phflow.toml"


def read(reading: Reading) -> Iterator[Part]:
    from pipelines.ingest.tabular import read_tables

    layout = panel_layout(reading.options)
    for part in read_tables(reading, layout):
        yield _by_indicator(reading, part, layout)


def _by_indicator(reading: Reading, part: Part, layout: Layout) -> Part:
    counts = f"SELECT count(indicator), count({HAS_PERIOD}) {part.query}"
    is_long, is_dated = sql.one_row(reading.db, counts)
    if not is_dated:
        raise InputError(
            f"{part.file} is missing the column date (or year, with week, month or quarter). If it "
            f"has another heading, set date {_SETTINGS}."
        )
    columns = {name: sql.name(OTHER + name) for name in _indicators(reading, part, is_long)}
    rows, groups = _placed_and_dated(reading, part, layout, columns), _groups(reading, part)
    _refuse_repeats(reading, part, rows, ["indicator", *groups], columns)
    suffix = "".join(f" || '_' || {_spelt(group)}" for group in groups)
    cells = ", ".join(
        f"struct_pack(_name := {sql.text(name)}, value := {column})"
        for name, column in columns.items()
    )
    query = f"""SELECT location, {_spelt("indicator") if is_long else "_name"}{suffix} AS indicator,
                   date, value, _row,
                   coalesce(_cell, if(date IS NULL, period, NULL)) AS _cell,
                   coalesce(_problem, if(date IS NULL, {sql.text(_UNDATED)}, NULL)) AS _problem
            FROM (SELECT *, unnest([{cells}], recursive := true) FROM ({rows}))"""
    _refuse_days(reading, rows)
    return Part(OBSERVATIONS, part.file, query)


def _placed_and_dated(reading: Reading, part: Part, layout: Layout, columns: dict[str, str]) -> str:
    """A query for the file's rows, with `location` and `date` as the table has them."""
    from pipelines.surveillance.locations import location_codes
    from pipelines.surveillance.periods import period_dates

    headings = ", ".join(sql.text(plain(text)) for text in layout.spellings("location"))
    any_value = f"coalesce({', '.join(columns.values())})"
    # Neither a header that comes again nor a lone note is a row.
    rows = f"""
        SELECT * EXCLUDE (location, date), {PLACE} AS place, {PERIOD} AS period {part.query}
        WHERE regexp_replace(lower(coalesce(location, '')), '[\\W_]', '', 'g') NOT IN ({headings})
          AND (place || period IS NOT NULL OR {any_value} IS NOT NULL)"""
    (are_fips,) = sql.one_row(reading.db, f"SELECT bool_and(place = fips) FROM ({rows})")
    codes = location_codes(reading, rows, surely_fips=bool(are_fips))
    dates = period_dates(reading, rows, part.file)
    return f"FROM ({rows}) LEFT JOIN {codes} USING (place) LEFT JOIN {dates} USING (period)"


def _spelt(cell: str) -> str:
    """SQL for a cell as an indicator's name, in which `<5` and `5+` stay apart."""
    for sign, word in _SIGNS.items():
        cell = f"replace({cell}, '{sign}', ' {word} ')"
    return rf"nullif(trim(regexp_replace(lower({cell}), '[^\pL\pN]+', '_', 'g'), '_'), '')"


def _groups(reading: Reading, part: Part) -> list[str]:
    own: PanelColumns = reading.options
    columns = {heading: OTHER + indicator_name(heading) for heading in own.groups}
    for heading, column in columns.items():
        if column not in part.contract.names:
            raise InputError(f"{part.file} has no column of groups headed {heading}.")
    return [sql.name(column) for column in columns.values()]


def _refuse_repeats(
    reading: Reading, part: Part, rows: str, series: list[str], columns: dict[str, str]
) -> None:
    """The gate would refuse as many rows with one key, but could not say what sets them apart."""
    key, values = ", ".join(["location", "date", *series]), ", ".join(columns.values())
    others = [name for name in part.contract.names if name.startswith(OTHER) or name == "state"]
    names = [name for name in others if sql.name(name) not in (*series, *columns.values())]
    differ = "".join(
        f", count(DISTINCT {sql.name(name)}) > 1 AS {sql.name(name)}" for name in names
    )
    repeats = f"""
        SELECT min(_row) AS one, max(_row) AS other, count(*) AS n {differ} FROM ({rows})
        WHERE location IS NOT NULL AND date IS NOT NULL AND _problem IS NULL
        GROUP BY {key} HAVING min(hash({values})) <> max(hash({values}))"""
    always = "".join(f", bool_and({sql.name(name)})" for name in names)
    count, one, other, *apart = sql.one_row(
        reading.db, f"SELECT sum(n), min(one), arg_min(other, one) {always} FROM ({repeats})"
    )
    if not count or count <= OBSERVATIONS.max_bad_share * sql.count(reading.db, rows):
        return
    causes = [name.removeprefix(OTHER) for name, does in zip(names, apart, strict=True) if does]
    problem = f"{part.file}: rows {one:,} and {other:,} are for one location and period"
    if "state" in causes:
        raise InputError(f"{problem}, but differ in state. Give each location a name of its own.")
    if causes:
        raise InputError(
            f"{problem}, but differ in {' and '.join(causes)}. Add such rows up, or to forecast "
            f'each group set groups = ["{causes[0]}"] {_SETTINGS}.'
        )
    raise InputError(
        f"{problem}, with other values. If a column tells them apart, name it as date, location "
        f"or groups {_SETTINGS}; a week's number must be headed `week`."
    )


def _indicators(reading: Reading, part: Part, is_long: bool) -> list[str]:
    """The columns of numbers to keep."""
    own: PanelColumns = reading.options
    kinds = {c.name.removeprefix(OTHER): c.kind for c in part.contract.columns if OTHER in c.name}
    names = [name for name, kind in kinds.items() if kind == "number"]
    if lacking := [name for name in own.indicators if indicator_name(name) not in names]:
        raise InputError(f"{part.file} has no column of numbers headed {lacking[0]}.")
    if not names:
        raise InputError(f"{part.file} has no column of numbers to forecast.")
    if is_long and len(names) > 1 and _VALUE not in names:
        raise InputError(f"{part.file} has a column of indicators: head their values `value`.")
    if is_long:
        return [_VALUE] if _VALUE in names else names
    for name in kinds:
        if name not in names and may_be_indicator(name, own):
            _leave_out(reading, part, name)
    if _VALUE in names and not own.indicators:  # the forecast hubs give each count again as a rate
        return [name for name in names if name != _ITS_RATE]
    return names


def _leave_out(reading: Reading, part: Part, name: str) -> None:
    """A column of words is passed over, but one of mostly numbers was meant to be read."""
    cell = sql.name(OTHER + name)
    is_word = f"NOT regexp_full_match({cell}, '[-+.,\\d ]+')"
    share, row = sql.one_row(
        reading.db, f"SELECT avg(({is_word})::INTEGER), min(_row) FILTER ({is_word}) {part.query}"
    )
    if 0 < (share or 0) <= 0.5:
        raise InputError(
            f"{part.file}: {name} mixes numbers and words (first in row {row:,}). Empty the cells "
            f"that have no number, or list the indicators {_SETTINGS}."
        )
    log.info("%s: left out %s, which is not numbers", part.file, name)


def _refuse_days(reading: Reading, query: str) -> None:
    """Stored, they would spoil the dataset. Longer gaps may be those of a file of corrections."""
    gaps = f"""SELECT date - lag(date) OVER (PARTITION BY location ORDER BY date) AS days
               FROM (SELECT DISTINCT location, date FROM ({query}))"""
    (usual,) = sql.one_row(reading.db, f"SELECT mode(days) FROM ({gaps})")
    if usual and usual < 6:
        cadence_of(usual)


PANEL = Source(
    name="panel",
    credit="A panel supplied by the user, under its publisher's terms.",
    tables=(OBSERVATIONS,),
    read=read,
    encoding="utf-8",
    options=lambda settings: settings.surveillance.panel,
)
