"""A client for OpenFEMA, which downloads only the tables, and if it can the rows, that changed."""

from __future__ import annotations

import gzip
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from data_contracts.errors import InputError
from pipelines.ingest.source import Pull
from pipelines.progress import bar

if TYPE_CHECKING:
    from pipelines.ingest.http import Http

PAGE = 10_000
ENTITIES = {
    "DisasterDeclarationsSummaries": "v2",
    "FemaWebDisasterDeclarations": "v1",
    "FemaWebDisasterSummaries": "v1",
}
_ADDRESS = re.compile(rf"(?P<base>.*/api/open)?(/v\d/({'|'.join(ENTITIES)}))?/?")


class Mark(NamedTuple):
    """A table as it stood at a pull."""

    rows: int
    newest: str


def pull(http: Http, url: str, folder: Path, last_revision: str) -> Pull | None:
    """Pull all three tables, if `url` is a server's, its /api/open or one of the tables'."""
    parts = urlsplit(url)
    if not (address := _ADDRESS.fullmatch(parts.path)):
        return None
    base = f"{parts.scheme}://{parts.netloc}{address['base'] or '/api/open'}"
    marks = {name: Mark(*mark) for name, mark in json.loads(last_revision or "{}").items()}
    changed, only_added = {}, True
    for name, version in ENTITIES.items():
        entity, last = _Entity(http, f"{base}/{version}/{name}", name), marks.get(name)
        total = entity.count()
        fresh = entity.count(last.newest) if last and last.newest else total
        if not last or fresh or total != last.rows:
            changed[entity] = total
            # FEMA states no deletions. Only where every fresh row is an extra one can there have
            # been none; otherwise the whole table has to show what is left.
            only_added &= bool(last and last.newest and total == last.rows + fresh)
    for entity, total in changed.items():
        since = marks[entity.name].newest if only_added else ""
        newest = entity.save(folder / f"{entity.name}.ndjson.gz", since)
        if entity.count() != total:
            raise InputError("The publisher changed the data during the download. Try again.")
        marks[entity.name] = Mark(total, newest)
    return Pull(json.dumps(marks), complete=not only_added)


@dataclass(frozen=True)
class _Entity:
    http: Http
    url: str
    name: str

    def count(self, since: str = "") -> int:
        # Without $count, the count reads 0.
        count = self._get(since, {"$top": 1, "$count": "true"})["metadata"].get("count")
        if not isinstance(count, int):
            raise InputError(f"The server's reply for {self.name} lacks the count of rows.")
        return count

    def save(self, path: Path, since: str) -> str:
        """Write the rows refreshed after `since`, and give the newest time of refresh."""
        total, saved, newest = self.count(since), 0, since
        with gzip.GzipFile(path, "wb", 3, mtime=0) as file, bar(self.name, total) as advance:
            while saved < total:
                page = self._get(since, {"$top": PAGE, "$skip": saved, "$orderby": "id"})[self.name]
                if not page:
                    break
                file.write("".join(f"{json.dumps(row)}\n" for row in page).encode())
                newest = max(newest, *(row.get("lastRefresh") or "" for row in page))
                saved += len(page)
                advance(len(page))
        if not saved:
            raise InputError(f"The server's reply is empty: it sent no rows of {self.name}.")
        if saved != total:
            raise InputError(f"The reply is truncated: {saved:,} rows came of {total:,} announced.")
        return newest

    def _get(self, since: str, query: dict[str, Any]) -> dict[str, Any]:
        fresh = {"$filter": f"lastRefresh gt '{since}'"} if since else {}
        match reply := self.http.json(self.url, query | fresh):
            case {"metadata": dict(), self.name: list(rows)} if all(type(r) is dict for r in rows):
                return dict(reply)
        raise InputError(f"The server's reply is not OpenFEMA's list of {self.name}.")
