"""EM-DAT's export, in today's layout and that of before late 2023."""

from collections.abc import Iterator
from datetime import timedelta

from data_contracts.disaster_sources import EMDAT as TABLE
from pipelines.disaster.sources.layouts import as_text
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Part, Reading, Rhythm, Source
from pipelines.progress import log
from pipelines.storage import sql

_COORDINATES = {"latitude": ("NS", 90), "longitude": ("EW", 180)}

# Coordinates are read as text, since the older layout can write 1.51 N.
LAYOUT = Layout(
    as_text(TABLE, *_COORDINATES),
    headings={
        "disaster_number": ["DisNo."],
        "disaster_type": ["Disaster Type"],
        "subtype": ["Disaster Subtype"],
        "name": ["Event Name"],
        "country": ["ISO"],
        "magnitude": ["Magnitude", "Dis Mag Value"],
        "magnitude_scale": ["Magnitude Scale", "Dis Mag Scale"],
        "start_year": ["Start Year"],
        "start_month": ["Start Month"],
        "start_day": ["Start Day"],
        "deaths": ["Total Deaths"],
        "affected": ["Total Affected"],
    },
    optional=("subtype", "name", "magnitude", "magnitude_scale", "last_update", *_COORDINATES),
)


def read(reading: Reading) -> Iterator[Part]:
    """A coordinate that is no place on Earth is dropped, and the country stands in for it."""
    from pipelines.ingest.tabular import read_tables

    degrees = ", ".join(f"{_degrees(name)} AS {name}" for name in _COORDINATES)
    for part in read_tables(reading, LAYOUT):
        lost = " OR ".join(f"({n} IS NOT NULL AND {_degrees(n)} IS NULL)" for n in _COORDINATES)
        count, row = sql.one_row(
            reading.db, f"SELECT count(*), min(_row) {part.query} WHERE {lost}"
        )
        if count:
            message = (
                "%s: %d event(s), first in row %d, have no valid coordinates: placed by country."
            )
            log.warning(message, part.file, count, row)
        yield Part(TABLE, part.file, f"SELECT * REPLACE ({degrees}) {part.query}")


def _degrees(column: str) -> str:
    sides, limit = _COORDINATES[column]
    cell = f"translate(upper({column}), ',\u2212 °', '.-')"
    number = f"try_cast(rtrim({cell}, '{sides}.') AS DOUBLE)"
    signed = f"CASE WHEN {cell} LIKE '%{sides[1]}' THEN -abs({number}) ELSE {number} END"
    return f"CASE WHEN abs({number}) <= {limit} THEN {signed} END"


EMDAT = Source(
    name="emdat",
    credit="EM-DAT, CRED / UCLouvain, Brussels, Belgium. Its rows may not be passed on.",
    tables=(TABLE,),
    read=read,
    encoding="utf-8",
    rhythm=Rhythm("0 7 * * 1", timedelta(days=180)),
)
