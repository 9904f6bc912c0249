"""The user's graph: a table of `location, neighbour` and, optionally, `weight`."""

from collections.abc import Iterator

from data_contracts.surveillance import EDGES
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Part, Reading, Source

LAYOUT = Layout(
    EDGES,
    headings={
        "location": ["location", "source", "from", "origin", "County GEOID"],
        "neighbour": ["neighbour", "neighbor", "target", "to", "destination", "Neighbor GEOID"],
    },
    optional=("weight",),
)


def read(reading: Reading) -> Iterator[Part]:
    from pipelines.ingest.tabular import read_tables
    from pipelines.surveillance.locations import location_codes

    for part in read_tables(reading, LAYOUT):
        ends = f"""SELECT unnest([location, neighbour]) AS place, NULL::VARCHAR AS place_name
                   {part.query}"""
        codes = location_codes(reading, ends)
        yield part._replace(
            query=f"""SELECT one.location, other.location AS neighbour,
                             coalesce(weight, 1) AS weight, _row, _problem, _cell
                      FROM ({part.query}) edge
                      LEFT JOIN {codes} one ON one.place = edge.location
                      LEFT JOIN {codes} other ON other.place = edge.neighbour"""
        )


EDGE_LIST = Source(
    name="edges",
    credit="A list of neighbouring locations supplied by the user.",
    tables=(EDGES,),
    read=read,
    encoding="utf-8",
)
