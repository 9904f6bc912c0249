"""Where a source's data may be waiting: its origin, its inbox, or a place given for one run."""

import math
import time
from pathlib import Path
from typing import Literal, NamedTuple

from pipelines.home import DEFAULT_DATASET, Home
from pipelines.ingest.archives import UNFINISHED, is_clutter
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


def from_origin(source: Source, home: Home, settings: Settings, dataset: str) -> list[Arrival]:
    origin = origin_of(source, home, settings, dataset)
    return [Arrival("origin", origin)] if origin and not is_barred(origin, settings) else []


def given(location: str) -> Arrival:
    return Arrival("once", location if is_url(location) else str(Path(location).expanduser()))


def from_inbox(inbox: Path, settle: float = 0) -> list[Arrival]:
    """Oldest first. With `settle`, only what nobody has written to for that many seconds."""
    waiting = [path for path in inbox.iterdir() if not is_clutter(path.relative_to(inbox))]
    if settle:
        waiting = [path for path in waiting if last_written(path) <= time.time() - settle]
    waiting.sort(key=lambda path: (path.stat().st_mtime, path.name))
    return [Arrival("inbox", str(path)) for path in waiting]


def last_written(path: Path) -> float:
    """Of a file, or of anything in a folder. Copying can set a file's mtime, but not its ctime."""
    try:
        parts = [path, *path.rglob("*")] if path.is_dir() else [path]
        if any(part.suffix.lower() in UNFINISHED for part in parts):
            return math.inf
        return max(part.stat().st_ctime for part in parts)
    except FileNotFoundError:  # renamed under our eyes
        return math.inf
