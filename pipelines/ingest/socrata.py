"""A client for one data set on a Socrata server, such as data.cdc.gov."""

from __future__ import annotations

import gzip
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from data_contracts.errors import InputError
from pipelines.ingest.source import Pull
from pipelines.progress import bar

if TYPE_CHECKING:
    from pipelines.ingest.http import Http

PAGE = 25_000
_ADDRESS = re.compile(r"(?P<prefix>.*?)(/resource/(?P<id>\w{4}-\w{4})(\.json|\.csv)?)?/?")


@dataclass(frozen=True)
class Socrata:
    data_set: str

    def __call__(self, http: Http, url: str, folder: Path, last_revision: str) -> Pull | None:
        """Pull every row, if `url` is a server's or one of its /resource/ addresses."""
        parts = urlsplit(url)
        address = _ADDRESS.fullmatch(parts.path)
        if not address or (address["prefix"] and not address["id"]):
            return None
        server = f"{parts.scheme}://{parts.netloc}{address['prefix']}"
        api = _Api(http, server, address["id"] or self.data_set)
        revision = api.revision()
        if revision != last_revision:
            api.save_rows(folder / f"{api.data_set}.ndjson.gz")
            if api.revision() != revision:
                raise InputError("The publisher changed the data during the download. Try again.")
        return Pull(revision, complete=True)


@dataclass(frozen=True)
class _Api:
    http: Http
    server: str
    data_set: str

    def revision(self) -> str:
        view = self._get("api/views", {})
        if not isinstance(view, dict) or "rowsUpdatedAt" not in view:
            raise InputError("The server's description of the data set has no rowsUpdatedAt.")
        return str(view["rowsUpdatedAt"])

    def save_rows(self, path: Path) -> None:
        total, saved = self._count(), 0
        # With no time stamp in the gzip header, equal rows give an equal snapshot.
        with gzip.GzipFile(path, "wb", 3, mtime=0) as file, bar("Downloading", total) as advance:
            while saved < total:
                # Without an order, pages overlap.
                if not (page := self._rows({"$limit": PAGE, "$offset": saved, "$order": ":id"})):
                    break
                file.write("".join(f"{json.dumps(row)}\n" for row in page).encode())
                saved += len(page)
                advance(len(page))
        if not saved:
            raise InputError("The server's reply is empty: it sent no rows.")
        if saved != total:
            raise InputError(f"The reply is truncated: {saved:,} rows came of {total:,} announced.")

    def _count(self) -> int:
        rows = self._rows({"$select": "count(*)"})
        counts = [value for row in rows for name, value in row.items() if name.startswith("count")]
        if len(counts) != 1 or not str(counts[0]).isdigit():
            raise InputError("The server's reply is empty, or lacks the count of rows.")
        return int(counts[0])

    def _rows(self, query: dict[str, Any]) -> list[dict[str, Any]]:
        rows = self._get("resource", query)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise InputError("The server's reply is not a list of rows.")
        return rows

    def _get(self, kind: str, query: dict[str, Any]) -> Any:
        token = os.environ.get("SOCRATA_APP_TOKEN")
        url = f"{self.server}/{kind}/{self.data_set}.json"
        return self.http.json(url, query, {"X-App-Token": token} if token else None)
