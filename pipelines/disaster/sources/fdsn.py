"""A client for the USGS event service: split by time at first, then revisions and deletions."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from data_contracts.errors import InputError
from pipelines.hashing import hash_value
from pipelines.ingest.source import Pull
from pipelines.progress import bar

if TYPE_CHECKING:
    from pipelines.ingest.http import Http

MOST = 20_000
"""The service refuses a query that matches more."""
SERVICE = "/fdsnws/event/1"
DEFAULTS = {"starttime": "2010-01-01", "minmagnitude": "4.5"}
_ADDRESS = re.compile(rf"(?P<base>.*{SERVICE})?(?(base)(/query(\.csv)?)?)/?")
_OURS = ("format", "limit", "offset", "orderby", "updatedafter", "includedeleted")
_TICK = timedelta(milliseconds=1)


def pull(http: Http, url: str, folder: Path, last_revision: str) -> Pull | None:
    """Pull the events that the URL's own query selects, if it is a server's or the service's."""
    parts = urlsplit(url)
    if not (address := _ADDRESS.fullmatch(parts.path)):
        return None
    asked = {name: value for name, value in parse_qsl(parts.query) if name not in _OURS}
    selection = DEFAULTS | asked
    # Another selection starts afresh: the old one's time of update says nothing about it.
    mark, started = hash_value(selection)[:12], datetime.now(UTC).replace(tzinfo=None)
    last_mark, _, newest = last_revision.partition(" ")
    newest = newest if last_mark == mark else ""
    start, end = _time(selection.pop("starttime")), selection.pop("endtime", "")
    if newest:
        selection |= {"updatedafter": newest, "includedeleted": "true"}
    service = _Service(
        http, f"{parts.scheme}://{parts.netloc}{address['base'] or SERVICE}", selection
    )
    windows = list(service.windows(start, _time(end) if end else started + timedelta(days=1)))
    if not windows and not newest:
        raise InputError("The server's reply is empty: no event matches the query.")
    with bar("Downloading", len(windows)) as advance:
        for index, window in enumerate(windows):
            newest = max(newest, service.save(folder / f"events-{index:04}.csv", *window))
            advance(1)
    # An event revised during the pull, in a window already saved, must come again next time.
    return Pull(f"{mark} {min(newest, _text(started))}")


@dataclass(frozen=True)
class _Service:
    http: Http
    base: str
    selection: dict[str, str]

    def windows(self, start: datetime, end: datetime) -> Iterator[tuple[datetime, datetime, int]]:
        """Spans that the service will answer, with their counts. Both bounds are inclusive."""
        count = self._count(start, end)
        if count > MOST and end - start < 2 * _TICK:
            raise InputError(f"The server has over {MOST:,} events at one instant.")
        if count > MOST:
            middle = start + (end - start) // (2 * _TICK) * _TICK
            yield from self.windows(start, middle)
            yield from self.windows(middle + _TICK, end)
        elif count:
            yield start, end, count

    def save(self, path: Path, start: datetime, end: datetime, count: int) -> str:
        """Write a span's events, and give the newest time of update among them."""
        body = self.http.text(f"{self.base}/query", self._query(start, end) | {"format": "csv"})
        rows = list(csv.DictReader(io.StringIO(body)))
        # An event can be deleted between the two requests, so a short reply is counted again.
        if len(rows) < count and (not rows or len(rows) < self._count(start, end)):
            raise InputError(
                f"The reply is truncated: {len(rows):,} rows came of {count:,} announced."
            )
        path.write_text(body, "utf-8")
        return max((row.get("updated") or "").removesuffix("Z") for row in rows)

    def _count(self, start: datetime, end: datetime) -> int:
        body = self.http.text(f"{self.base}/count", self._query(start, end))
        try:
            reply = json.loads(body)
            return int(reply["count"] if isinstance(reply, dict) else reply)
        except (ValueError, TypeError, KeyError):
            raise InputError("The server's reply lacks the count of events.") from None

    def _query(self, start: datetime, end: datetime) -> dict[str, str]:
        return self.selection | {"starttime": _text(start), "endtime": _text(end)}


def _time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InputError("starttime and endtime must be dates such as 2020-01-31.") from None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def _text(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds")
