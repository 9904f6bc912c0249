"""Running a source's reader and gate by themselves."""

from pipelines.ingest.loader import Loader
from pipelines.settings import Settings
from pipelines.storage import sql
from pipelines.storage.tables import Tables

QUICK_HTTP = {"attempts": 2, "backoff": 0, "timeout": 5}


def loader(source, home, dataset="default", **settings):
    return Loader(source, Tables(home, dataset), Settings(http=QUICK_HTTP, **settings))


def read_source(source, home, path, **own):
    """Each table's good rows in key order, and the bad rows of all."""
    tables, bad = {}, []
    with sql.connect(home) as db:
        for rows in loader(source, home, sources={source.name: own}).read(db, path):
            ordered = f"FROM ({rows.good}) ORDER BY {sql.names(rows.contract.key)}"
            tables[rows.contract.name] = db.sql(ordered).to_arrow_table().to_pandas()
            bad += rows.bad
    return tables, bad
