"""ILINet: outpatient visits for influenza-like illness, as downloaded from CDC's FluView."""

from datetime import timedelta

from data_contracts.contract import Column, Contract
from data_contracts.errors import InputError
from data_contracts.places import NATION
from data_contracts.surveillance import ILI_DENOMINATORS, ILI_VISITS, OBSERVATIONS
from pipelines.ingest.archives import find_files
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Part, Reading, Rhythm, Source
from pipelines.storage import sql

PATIENTS, PROVIDERS = ILI_DENOMINATORS
_PERCENTAGES = ("ili_percent", "ili_weighted_percent")
_INDICATORS = (ILI_VISITS, *ILI_DENOMINATORS, *_PERCENTAGES)
_FILE = Contract(
    name="ilinet",
    description="A row of FluView's download.",
    key=("region", "year", "week"),
    columns=(
        Column("region", "text", "A state, a city, a region, or X for the nation"),
        Column("year", "integer", "MMWR year"),
        Column("week", "integer", "MMWR week"),
        *(Column(name, "integer", "A count") for name in (ILI_VISITS, *ILI_DENOMINATORS)),
        *(Column(name, "number", "A share of visits", "%") for name in _PERCENTAGES),
    ),
)
LAYOUT = Layout(
    _FILE,
    headings={
        "region": ["REGION"],
        "year": ["YEAR"],
        "week": ["WEEK"],
        ILI_VISITS: ["ILITOTAL"],
        PATIENTS: ["TOTAL PATIENTS"],
        PROVIDERS: ["NUM. OF PROVIDERS"],
        "ili_percent": ["%UNWEIGHTED ILI"],
        "ili_weighted_percent": ["% WEIGHTED ILI"],
    },
    optional=(PATIENTS, *_PERCENTAGES),
)

_PROBLEM = f"""CASE
    WHEN _problem IS NOT NULL AND (upper(_cell) = 'X') IS NOT TRUE THEN _problem
    WHEN date IS NULL THEN 'YEAR and WEEK are not an MMWR week that has begun'
    WHEN least({sql.names(_INDICATORS)}) < 0 THEN 'a value is negative'
    WHEN greatest({sql.names(_PERCENTAGES)}) > 100 THEN 'a percentage is above 100'
    WHEN {ILI_VISITS} > {PATIENTS} THEN 'ILITOTAL is above TOTAL PATIENTS' END"""


def read(reading: Reading) -> list[Part]:
    """FluView's zip also holds laboratory files, which are passed over."""
    from pipelines.ingest.tabular import SUFFIXES, read_table

    files = (f for f in find_files(reading.path, SUFFIXES) if "nrevss" not in f.unpacked.name)
    if not (parts := [_by_indicator(reading, read_table(reading, f, LAYOUT)) for f in files]):
        raise InputError("These are FluView's laboratory files. Download ILINet.csv as well.")
    return parts


def _by_indicator(reading: Reading, part: Part) -> Part:
    from pipelines.surveillance.locations import location_codes
    from pipelines.surveillance.periods import period_dates

    region = f"CASE WHEN upper(region) = 'X' THEN {sql.text(NATION)} ELSE region END"
    rows = f"""SELECT *, {region} AS place, NULL::VARCHAR AS place_name,
                      year || '-MMWR' || week AS period {part.query}"""
    codes = location_codes(reading, rows, surely_states=True)
    dates = period_dates(reading, rows, part.file)
    # A week with no providers reads 0 throughout, and means that nothing was reported.
    reported = {
        name: f"CASE WHEN {PROVIDERS} = 0 THEN NULL ELSE {name} END" for name in _INDICATORS
    }
    reported[PROVIDERS] = PROVIDERS
    selects = [
        f"""SELECT location, {sql.text(name)} AS indicator, date, {value} AS value,
                   _row, {_PROBLEM} AS _problem, _cell
            FROM ({rows}) LEFT JOIN {codes} USING (place) LEFT JOIN {dates} USING (period)"""
        for name, value in reported.items()
        if name == ILI_VISITS or sql.one_row(reading.db, f"SELECT count({value}) {part.query}")[0]
    ]
    return Part(OBSERVATIONS, part.file, " UNION ALL ".join(selects))


ILINET = Source(
    name="ilinet",
    credit="US Outpatient Influenza-like Illness Surveillance Network (ILINet), CDC FluView. "
    "A work of the US government.",
    tables=(OBSERVATIONS,),
    read=read,
    encoding="utf-8",
    rhythm=Rhythm(stale_after=timedelta(weeks=3)),
)
