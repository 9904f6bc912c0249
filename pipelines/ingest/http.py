"""Downloads, with time-outs, retries and checks that the reply is what was asked for."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from data_contracts.errors import InputError
from pipelines.errors import PassingError
from pipelines.hashing import hash_value
from pipelines.ingest.archives import MAX_BYTES
from pipelines.progress import bar, log
from pipelines.settings import HttpSettings

T = TypeVar("T")
Fields = Mapping[str, Any]
_LONGEST_WAIT = 600


class _NotModifiedError(Exception):
    pass


class Http:
    def __init__(self, settings: HttpSettings) -> None:
        self.settings = settings

    def json(self, url: str, query: Fields | None = None, secrets: Fields | None = None) -> Any:
        """GET a JSON document. `secrets` are headers, which are not sent on through a redirect."""

        def attempt() -> Any:
            reply = self._data(url, query, secrets)
            try:
                return reply.json()
            except ValueError:
                raise PassingError("The server's reply is truncated, or is not JSON.") from None

        return self._retry(attempt)

    def text(self, url: str, query: Fields | None = None) -> str:
        """GET a document that is small enough to hold, such as a page of CSV."""
        return self._retry(lambda: self._data(url, query).text)

    def post(self, url: str, body: object) -> None:
        def attempt() -> None:
            with self._request("POST", url, {"json": body}) as reply:
                if not reply.is_success:
                    raise _refusal(reply)

        self._retry(attempt)

    def download(self, url: str, folder: Path) -> Path:
        """Save a file in `folder`, under the name that it has in the URL."""
        return self._save(url, folder)[0]

    def download_if_new(self, url: str, folder: Path, last_revision: str) -> str:
        """Gives the file's revision: the last one if nothing was saved, empty if it has none."""
        mark = hash_value(url)[:12]
        last_mark, _, asked = last_revision.partition(" ")
        try:
            _, headers = self._save(url, folder, json.loads(asked) if last_mark == mark else {})
        except _NotModifiedError:
            return last_revision
        condition = _condition(headers)
        return f"{mark} {json.dumps(condition)}" if condition else ""

    def _save(
        self, url: str, folder: Path, condition: Fields | None = None
    ) -> tuple[Path, httpx.Headers]:
        target = folder / (PurePosixPath(unquote(urlsplit(url).path)).name.strip(".") or "download")

        def attempt() -> tuple[Path, httpx.Headers]:
            with self._get(url, condition=condition) as reply, target.open("wb") as file:
                size = int(reply.headers.get("Content-Length", 0))
                with bar(f"Downloading {target.name}", size or None) as advance:
                    for chunk in reply.iter_bytes():
                        if max(size, file.tell()) > MAX_BYTES:
                            raise InputError(
                                f"The file is past the limit of {MAX_BYTES >> 30} GiB."
                            )
                        advance(file.write(chunk))
            return target, reply.headers

        return self._retry(attempt)

    def _data(
        self, url: str, query: Fields | None = None, secrets: Fields | None = None
    ) -> httpx.Response:
        with self._get(url, query, secrets) as reply:
            body = reply.read().strip()
        if not body:
            raise PassingError("The server's reply is empty.")
        if body.startswith(b"<"):
            raise PassingError("The server sent an HTML page instead of data.")
        return reply

    @contextlib.contextmanager
    def _get(
        self,
        url: str,
        query: Fields | None = None,
        secrets: Fields | None = None,
        condition: Fields | None = None,
    ) -> Iterator[httpx.Response]:
        options = {
            "params": query,
            "headers": secrets or condition,
            "follow_redirects": not secrets,
        }
        with self._request("GET", url, options) as reply:
            if reply.status_code == 304 and condition:
                raise _NotModifiedError
            if reply.status_code != 200:
                raise _refusal(reply)
            yield reply

    @contextlib.contextmanager
    def _request(self, method: str, url: str, options: Fields) -> Iterator[httpx.Response]:
        try:
            with httpx.stream(method, url, timeout=self.settings.timeout, **options) as reply:
                yield reply
        except httpx.TimeoutException:
            raise PassingError(f"The server was silent for {self.settings.timeout:g} s.") from None
        except httpx.ConnectError as error:
            raise PassingError(f"The server cannot be reached ({error}).") from None
        except httpx.InvalidURL:
            raise InputError("That is not a valid URL.") from None
        except httpx.RequestError:
            raise PassingError("The connection broke, and the reply is truncated.") from None

    def _retry(self, attempt: Callable[[], T]) -> T:
        def wait(state: RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "wait", None)
            backoff = self.settings.backoff * 2 ** (state.attempt_number - 1)
            return min(_LONGEST_WAIT, backoff if asked is None else asked)

        def announce(state: RetryCallState) -> None:
            fault = state.outcome and state.outcome.exception()
            log.info("%s Trying again in %.0f s.", fault, state.upcoming_sleep)

        return Retrying(
            retry=retry_if_exception_type(PassingError),
            stop=stop_after_attempt(self.settings.attempts),
            wait=wait,
            before_sleep=announce,
            reraise=True,
        )(attempt)


def _refusal(reply: httpx.Response) -> InputError:
    status = f"The server answered {reply.status_code} {reply.reason_phrase}."
    passes = reply.status_code in (202, 429) or reply.is_server_error
    return PassingError(status, _retry_after(reply)) if passes else InputError(status)


def _condition(headers: httpx.Headers) -> dict[str, str]:
    """How to ask whether a file has changed. One saved in the second it was sent still may."""
    if "ETag" in headers:
        return {"If-None-Match": headers["ETag"]}
    modified = headers.get("Last-Modified")
    return {"If-Modified-Since": modified} if modified and modified != headers.get("Date") else {}


def _retry_after(reply: httpx.Response) -> float | None:
    """The header holds either seconds or a date."""
    asked = reply.headers.get("Retry-After", "")
    with contextlib.suppress(ValueError, TypeError):
        if asked.isdigit():
            return float(asked)
        return max(0, (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
    return None
