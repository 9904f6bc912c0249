"""Where a source's data may be waiting: its origin, its inbox, or a place given for one run."""

from pathlib import Path
from typing import Literal, NamedTuple

from pipelines.home import DEFAULT_DATASET, Home
from pipelines.ingest.archives import is_clutter
from pipelines.ingest.locations import is_loopback, is_url
from pipelines.ingest.source import Source
from pipelines.settings import Settings


class Arrival(NamedTuple):
    route: Literal["origin", "inbox", "once"]
    location: str


def origin_of(source: Source, home: Home, settings: Settings, dataset: str) -> str:
    """The configured path or URL. Only the default dataset falls back on the publisher."""
    origin = settings.source(source.name).origin
    if origin and not is_url(origin):
        return str(home.root / Path(origin).expanduser())
    return origin or (source.publisher if dataset == DEFAULT_DATASET else "")


def is_barred(location: str, settings: Settings) -> bool:
    return settings.offline and is_url(location) and not is_loopback(location)


def find_arrivals(
    source: Source, home: Home, settings: Settings, dataset: str, once: str = ""
) -> list[Arrival]:
    """In the order in which they apply: the origin or its stand-in, then the inbox by age."""
    arrivals, origin = [], origin_of(source, home, settings, dataset)
    if once:
        arrivals.append(Arrival("once", once if is_url(once) else str(Path(once).expanduser())))
    elif origin and not is_barred(origin, settings):
        arrivals.append(Arrival("origin", origin))
    inbox = home.inbox(source.name, dataset)
    waiting = [path for path in inbox.iterdir() if not is_clutter(path.relative_to(inbox))]
    waiting.sort(key=lambda path: (path.stat().st_mtime, path.name))
    return arrivals + [Arrival("inbox", str(path)) for path in waiting]
