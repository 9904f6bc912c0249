"""The USGS catalogue, as CSV files or from its event service."""

from collections.abc import Iterator
from datetime import timedelta

from data_contracts.disaster_sources import USGS as TABLE
from pipelines.disaster.sources.fdsn import SERVICE, pull
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Part, Reading, Rhythm, Source

LAYOUT = Layout(
    TABLE,
    {"event_id": ["id"], "magnitude": ["mag"]},
    optional=("type", "place", "status", "updated"),
)


def read(reading: Reading) -> Iterator[Part]:
    from pipelines.ingest.tabular import read_tables

    for part in read_tables(reading, LAYOUT):
        yield part._replace(query=f"SELECT *, lower(status) = 'deleted' AS _deleted {part.query}")


USGS = Source(
    name="usgs",
    credit="ANSS Comprehensive Earthquake Catalog, US Geological Survey. Public domain.",
    tables=(TABLE,),
    read=read,
    encoding="utf-8",
    publisher=f"https://earthquake.usgs.gov{SERVICE}/query",
    pull=pull,
    rhythm=Rhythm("30 */6 * * *", timedelta(days=7)),
)
