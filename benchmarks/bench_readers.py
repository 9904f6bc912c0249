"""Reading, validating and storing each source, at ten times its usual size against ten loads."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.measure import Figure, command, seconds
from pipelines.domains import SOURCES
from pipelines.home import Home
from pipelines.ingest.loader import Loader
from pipelines.settings import Settings
from pipelines.storage.tables import Tables


def run(scratch: Path) -> Iterator[Figure]:
    from benchmarks.inputs import write  # so that the measured process imports no generator

    for source in SOURCES:
        usual, large = (write(source, scratch, times) for times in (1, 10))
        usage = command(sys.executable, "-m", __name__, source, usual, large)
        rows, small, ours = map(float, usage.printed.split())
        what = f"{source}, {rows:,.0f} rows"
        yield Figure(what, ours, "10 x a tenth", 10 * small, peak_gb=usage.peak_gb)


def load(source: str, path: Path) -> int:
    """Into a new home. Gives the number of rows."""
    home = Home(Path(mkdtemp(dir=path.parent)))
    records = Loader(SOURCES[source], Tables(home), Settings()).refresh(str(path))
    assert {record["status"] for record in records} == {"loaded"}, records[0]["message"]
    return sum(record["rows_read"] for record in records)


if __name__ == "__main__":
    usual, large = (partial(load, sys.argv[1], Path(path)) for path in sys.argv[2:])
    print(large(), seconds(usual, 2), seconds(large))
