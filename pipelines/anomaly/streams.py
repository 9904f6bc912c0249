"""Streams: a long table of `stream, time, value`, or a file of `timestamp, value` per stream."""

from collections.abc import Iterator
from pathlib import PurePath

from data_contracts.anomaly import STREAMS
from pipelines.ingest.archives import find_files, uncompressed
from pipelines.ingest.header import OTHER, Layout
from pipelines.ingest.source import Part, Reading, Source
from pipelines.progress import log
from pipelines.storage import sql

HEADINGS = {
    "stream": ["stream", "stream_id", "stream_name", "series", "sensor", "sensor_id"],
    "time": ["time", "timestamp", "datetime", "date"],
    "value": ["value", "count", "reading"],
}
LAYOUT = Layout(STREAMS, HEADINGS, optional=("stream",), others=True, stays_text=lambda name: True)

# A stray tab or no-break space must not split a stream in two.
_ONE_SPELLING = r"trim(regexp_replace(nfc_normalize(stream), '[\pZ\p{Cc}]+', ' ', 'g'))"
_REPEATED = (
    "an earlier row has the same stream and time, and another value (if the file holds several "
    "streams, head its column of names `stream`)"
)


def read(reading: Reading) -> Iterator[Part]:
    from pipelines.ingest.tabular import SUFFIXES, read_table

    for file in find_files(reading.path, SUFFIXES):
        part = read_table(reading, file, LAYOUT)
        is_long = sql.one_row(reading.db, f"SELECT count(stream) {part.query}")[0]
        if not is_long and (others := part.contract.names[len(STREAMS.names) :]):
            log.warning(
                "%s is read as one stream, without %s. Head a column of names `stream`.",
                file.name,
                others[0].removeprefix(OTHER),
            )
        name = _ONE_SPELLING if is_long else sql.text(stream_name(file.path))
        rows = f'SELECT {name} AS stream, "time", value, _row, _problem, _cell {part.query}'
        # Clocks that go back repeat an hour. The first reading stands, as it was the one scored.
        first = """first_value(value IGNORE NULLS) OVER (
            PARTITION BY stream, "time" ORDER BY _row
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"""
        repeated = f"""CASE WHEN "time" IS NOT NULL AND value IS DISTINCT FROM {first}
            THEN {sql.text(_REPEATED)} END"""
        yield part._replace(
            contract=STREAMS,
            query=f"SELECT * REPLACE (coalesce(_problem, {repeated}) AS _problem) FROM ({rows})",
        )


def stream_name(path: PurePath) -> str:
    """`north/visits.csv.gz` holds the stream `north/visits`, within a zip file or not."""
    folders = [name for name in path.parent.parts if not name.lower().endswith(".zip")]
    return "/".join([*folders, uncompressed(path).stem])


STREAM_FILES = Source(
    name="streams",
    credit="Streams supplied by the user, under their publishers' terms.",
    tables=(STREAMS,),
    read=read,
    encoding="utf-8",
)
