"""Any table of location, date and indicators: a column for each, or `indicator` and `value`."""

from collections.abc import Iterator

from data_contracts.cadence import cadence_of
from data_contracts.contract import Column, Contract
from data_contracts.errors import InputError
from data_contracts.surveillance import OBSERVATIONS
from phmodels.surveillance.settings import PanelColumns
from pipelines.ingest.header import OTHER, Layout, plain, snake_case
from pipelines.ingest.source import Part, Reading, Source
from pipelines.progress import log
from pipelines.storage import sql

# The finest unit comes first: a table of counties also has a column of states.
HEADINGS = {
    "location": [
        *("location", "location_id", "geo_value", "geo_id", "fips", "county_fips", "facility"),
        *("hospital", "site", "district", "county", "city", "area", "jurisdiction", "state"),
        *("province", "region", "country", "entity", "place", "location_name"),
    ],
    "place_name": ["location_name", "state_name"],
    "date": [
        *("date", "week_end", "week_ending", "week_end_date", "week_ending_date"),
        *("target_end_date", "week_start", "time_value", "period", "time", "ds"),
    ],
    "week": ["week", "mmwr_week", "epiweek"],
    "month": ["month"],
    "year": ["year", "mmwr_year"],
    "indicator": ["indicator", "signal", "measure", "metric", "variable"],
}
_FILE = Contract(
    name="panel",
    description="A row of a panel file.",
    key=("location",),
    columns=tuple(Column(name, "text", "As the file has it") for name in HEADINGS),
)
_NO_INDICATORS = {"index", "unnamed_0", "id", "lat", "lon", "latitude", "longitude", "population"}
_NO_INDICATORS |= {heading for headings in HEADINGS.values() for heading in headings}
_VALUE, _ITS_RATE = "value", "weekly_rate"
_PERIOD = r"""CASE
    WHEN regexp_full_match(date, '\d{6}') THEN NULL  -- a week or a month: it does not say
    WHEN date IS NOT NULL THEN date
    WHEN regexp_full_match(week, '\d{6}') THEN week[:4] || '-MMWR' || week[5:]
    WHEN regexp_full_match(month, '\d{6}') THEN month[:4] || '-' || month[5:]
    WHEN regexp_full_match(week, '\d\d?(\.0)?') THEN year || '-MMWR' || week
    WHEN regexp_full_match(month, '\d\d?(\.0)?|\pL+') THEN year || '-' || month
    ELSE coalesce(week, month, year) END"""
_UNDATED = "the date is not a past day, week (2024-W05), month (2024-03) or year"


def read(reading: Reading) -> Iterator[Part]:
    from pipelines.ingest.tabular import read_tables

    own: PanelColumns = reading.options
    chosen = {name: [text] for name in ("location", "date") if (text := getattr(own, name))}
    layout = Layout(
        _FILE,
        HEADINGS | chosen,
        optional=[name for name in HEADINGS if name not in ("location", *chosen)],
        others=True,
        stays_text=lambda name: not _may_be_indicator(name, own),
    )
    for part in read_tables(reading, layout):
        yield _by_indicator(reading, part, layout)


def _may_be_indicator(name: str, own: PanelColumns) -> bool:
    return name in map(snake_case, own.indicators) if own.indicators else name not in _NO_INDICATORS


def _by_indicator(reading: Reading, part: Part, layout: Layout) -> Part:
    from pipelines.surveillance.locations import location_codes
    from pipelines.surveillance.periods import period_dates

    counts = f"SELECT count(indicator), count(coalesce(date, week, month, year)) {part.query}"
    is_long, is_dated = sql.one_row(reading.db, counts)
    if not is_dated:
        raise InputError(
            f"{part.file} is missing the column date (or year, with week or month). If it has "
            "another heading, set date under [surveillance.panel] in phflow.toml."
        )
    columns = {name: sql.name(OTHER + name) for name in _indicators(reading, part, is_long)}
    headings = ", ".join(sql.text(plain(text)) for text in layout.spellings("location"))
    any_value = f"coalesce({', '.join(columns.values())})"
    # Neither a header that comes again nor a lone note is a row.
    rows = f"""
        SELECT * EXCLUDE (location, date), location AS place, {_PERIOD} AS period {part.query}
        WHERE regexp_replace(lower(coalesce(place, '')), '[\\W_]', '', 'g') NOT IN ({headings})
          AND (place || period IS NOT NULL OR {any_value} IS NOT NULL)"""
    codes, dates = location_codes(reading.db, rows), period_dates(reading, rows, part.file)
    spelt = r"nullif(trim(regexp_replace(lower(indicator), '[^\pL\pN]+', '_', 'g'), '_'), '')"
    query = " UNION ALL ".join(
        f"""SELECT location, {spelt if is_long else sql.text(name)} AS indicator, date,
                   {column} AS value, _row,
                   coalesce(_cell, if(date IS NULL, period, NULL)) AS _cell,
                   coalesce(_problem, if(date IS NULL, {sql.text(_UNDATED)}, NULL)) AS _problem
            FROM ({rows}) LEFT JOIN {codes} USING (place) LEFT JOIN {dates} USING (period)"""
        for name, column in columns.items()
    )
    _refuse_days(reading, query)
    return Part(OBSERVATIONS, part.file, query)


def _indicators(reading: Reading, part: Part, is_long: bool) -> list[str]:
    """The columns of numbers to keep."""
    own: PanelColumns = reading.options
    kinds = {c.name.removeprefix(OTHER): c.kind for c in part.contract.columns if OTHER in c.name}
    names = [name for name, kind in kinds.items() if kind == "number"]
    if lacking := [name for name in own.indicators if snake_case(name) not in names]:
        raise InputError(f"{part.file} has no column of numbers headed {lacking[0]}.")
    if not names:
        raise InputError(f"{part.file} has no column of numbers to forecast.")
    if is_long and len(names) > 1 and _VALUE not in names:
        raise InputError(f"{part.file} has a column of indicators: head their values `value`.")
    if is_long:
        return [_VALUE] if _VALUE in names else names
    for name in kinds:
        if name not in names and _may_be_indicator(name, own):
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
            "that have no number, or list the indicators under [surveillance.panel] in phflow.toml."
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
