"""Downloads, with time-outs, retries and checks that the reply is what was asked for."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from data_contracts.errors import InputError
from pipelines.ingest.archives import MAX_BYTES
from pipelines.progress import bar, log
from pipelines.settings import HttpSettings

T = TypeVar("T")
Fields = Mapping[str, Any]
_LONGEST_WAIT = 600


class PassingError(InputError):
    """A fault that another try may not meet."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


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

    def download(self, url: str, folder: Path) -> Path:
        """Save a file in `folder`, under the name that it has in the URL."""
        target = folder / (PurePosixPath(unquote(urlsplit(url).path)).name.strip(".") or "download")

        def attempt() -> Path:
            with self._get(url) as reply, target.open("wb") as file:
                size = int(reply.headers.get("Content-Length", 0))
                with bar(f"Downloading {target.name}", size or None) as advance:
                    for chunk in reply.iter_bytes():
                        if max(size, file.tell()) > MAX_BYTES:
                            raise InputError(
                                f"The file is past the limit of {MAX_BYTES >> 30} GiB."
                            )
                        advance(file.write(chunk))
            return target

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
        self, url: str, query: Fields | None = None, secrets: Fields | None = None
    ) -> Iterator[httpx.Response]:
        try:
            with httpx.stream(
                "GET",
                url,
                params=query,
                headers=secrets,
                timeout=self.settings.timeout,
                follow_redirects=not secrets,
            ) as reply:
                status = f"The server answered {reply.status_code} {reply.reason_phrase}."
                if reply.status_code in (202, 429) or reply.is_server_error:
                    raise PassingError(status, _retry_after(reply))
                if reply.status_code != 200:
                    raise InputError(status)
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


def _retry_after(reply: httpx.Response) -> float | None:
    """The header holds either seconds or a date."""
    asked = reply.headers.get("Retry-After", "")
    with contextlib.suppress(ValueError, TypeError):
        if asked.isdigit():
            return float(asked)
        return max(0, (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
    return None
