"""Whether a source's data is stale, by its newest period and not by its last load."""

from datetime import datetime, timedelta

from pipelines.home import qualified
from pipelines.ingest.ledger import Ledger
from pipelines.ingest.source import Source
from pipelines.settings import Settings
from pipelines.storage.tables import Tables, now, period


def staleness(source: Source, tables: Tables, settings: Settings) -> str:
    """Empty if the data is fresh, made up, undated or absent, or has no limit to its age."""
    days = settings.source(source.name).stale_after_days
    limit = timedelta(days=days) if days else source.rhythm.stale_after
    if not limit or settings.synthetic or not Ledger.of(source, tables).loaded:
        return ""
    if not (newest := tables.contents(source.tables[0], source.name).newest):
        return ""
    ended = datetime(newest + 1, 1, 1) if isinstance(newest, int) else newest
    if (age := now() - ended) <= limit:
        return ""
    return (
        f"{qualified(source.name, tables.dataset)} is stale: its newest period, {period(newest)}, "
        f"ended {age.days:,} days ago, and the limit is {limit / timedelta(days=1):g}."
    )
