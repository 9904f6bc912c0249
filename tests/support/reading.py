"""Running a source's reader and gate by themselves."""

from pipelines.ingest.loader import Loader
from pipelines.settings import Settings
from pipelines.storage.tables import Tables

QUICK_HTTP = {"attempts": 2, "backoff": 0, "timeout": 5}


def loader(source, home, dataset="default", **settings):
    return Loader(source, Tables(home, dataset), Settings(http=QUICK_HTTP, **settings))


def read_source(source, home, path, **own):
    """Each table's good rows in key order, and the bad rows of all."""
    tables, bad = {}, []
    with loader(source, home, sources={source.name: own}).read(path) as (reading, admitted):
        for rows in admitted:
            tables[rows.contract.name] = rows.frame(reading.db)
            bad += rows.bad
    return tables, bad
