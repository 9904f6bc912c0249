"""Which of a panel file's columns say where and when, and which may be indicators."""

import re

from data_contracts.contract import Column, Contract
from phmodels.surveillance.settings import PanelColumns
from pipelines.ingest.header import Layout, plain, snake_case

_FIPS = ["fips", "fips_code", "county_fips", "county_fips_code", "countyfp", "county_geoid"]
_STATE_FIPS = ["state_fips", "state_fips_code", "statefp"]
_STATE = ["state", "state_name", "state_abbr", "state_code", "province"]
_TOWN = ["district", "county", "county_name", "city"]
# The finest unit comes first: a table of counties also has a column of states.
HEADINGS = {
    "location": [
        *("location", "location_id", "geo_value", "geo_id", *_FIPS, "facility", "hospital", "site"),
        *(*_TOWN, "area", "jurisdiction", *_STATE, "region", "country", "entity", "place"),
        *("location_name", *_STATE_FIPS),
    ],
    "place_name": ["location_name", "state_name"],
    # Where one of these two is also the location's column, it tells what kind of place that is.
    "fips": [*_FIPS, *_STATE_FIPS],
    "town": _TOWN,
    "state": _STATE,
    "date": [
        *("date", "week_end", "week_ending", "week_end_date", "week_ending_date"),
        *("target_end_date", "week_start", "time_value", "period", "time", "ds"),
    ],
    "day": ["day"],
    "week": ["week", "mmwr_week", "epiweek", "week_number", "week_num", "week_no"],
    "iso_week": ["iso_week"],
    "month": ["month", "month_number"],
    "quarter": ["quarter", "qtr"],
    "year": ["year", "mmwr_year", "epi_year", "iso_year"],
    "indicator": ["indicator", "signal", "measure", "metric", "variable"],
}
_FILE = Contract(
    name="panel",
    description="A row of a panel file.",
    key=("location",),
    columns=tuple(Column(name, "text", "As the file has it") for name in HEADINGS),
)
_HEADED = "|".join(plain(heading) for headings in HEADINGS.values() for heading in headings)
_LABELS = re.compile(
    rf"({_HEADED}|hhsregion|geo|row)(id|code|no|num|number)?|.*fips.*|zip(code)?|postcode|ccn|npi"
    r"|index|unnamed\d+|lat|latitude|lon|lng|long|longitude|(total)?pop(ulation)?(\d{4})?|season"
)

HAS_PERIOD = "coalesce(date, day, week, iso_week, month, quarter, year)"
PERIOD = r"""CASE
    WHEN regexp_full_match(date, '\d{6}') THEN NULL  -- a week or a month: it does not say
    WHEN date IS NOT NULL THEN date
    WHEN regexp_full_match(week, '\d{6}') THEN week[:4] || '-MMWR' || week[5:]
    WHEN regexp_full_match(iso_week, '\d{6}') THEN iso_week[:4] || '-W' || iso_week[5:]
    WHEN regexp_full_match(month, '\d{6}') THEN month[:4] || '-' || month[5:]
    WHEN regexp_full_match(week, '\d\d?(\.0)?') THEN year || '-MMWR' || week
    WHEN regexp_full_match(iso_week, '\d\d?(\.0)?') THEN year || '-W' || iso_week
    WHEN regexp_full_match(month || '-' || day, '\d\d?-\d\d?')
        THEN year || '-' || month || '-' || day
    WHEN regexp_full_match(month, '\d\d?(\.0)?|\pL+') THEN year || '-' || month
    WHEN month IS NULL AND regexp_full_match(quarter, '[Qq]?\d(\.0)?')
        THEN year || '-Q' || ltrim(quarter, 'Qq')
    ELSE coalesce(week, iso_week, month, quarter, day, year) END"""
# Thirty states have a Washington County. A full FIPS code needs no state beside it.
PLACE = r"""CASE
    WHEN location = town AND state IS NOT NULL AND NOT regexp_matches(town, ',|^\d{4,}(\.0)?$')
    THEN town || ', ' || state ELSE location END"""


def panel_layout(own: PanelColumns) -> Layout:
    chosen = {name: [text] for name in ("location", "date") if (text := getattr(own, name))}
    return Layout(
        _FILE,
        HEADINGS | chosen,
        optional=[name for name in HEADINGS if name not in ("location", *chosen)],
        chosen=chosen.keys(),
        others=True,
        stays_text=lambda name: not may_be_indicator(name, own),
        other_name=indicator_name,
    )


def indicator_name(heading: object) -> str:
    """`Positive (%)` must not be taken for the count `Positive`."""
    return snake_case(str(heading).replace("%", " percent "))


def may_be_indicator(name: str, own: PanelColumns) -> bool:
    if own.indicators or name in map(indicator_name, own.groups):
        return name in map(indicator_name, own.indicators)
    return not (_LABELS.fullmatch(plain(name)) or name.split("_")[-1] in ("id", "code"))
