"""Servers on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import httpx


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict
    body: bytes = b""


class Reply(NamedTuple):
    body: object
    status: int = 200
    headers: dict | None = None


@contextlib.contextmanager
def publisher(answer):
    """Serve `answer(Request) -> Reply`, and yield the URL. Bodies other than bytes go as JSON."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(Request(url.path, dict(parse_qsl(url.query)), dict(self.headers), sent))
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(body)} | (reply.headers or {})).items():
                self.send_header(name, str(value))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def webhook(monkeypatch):
    """Yields the list of what PHFLOW_WEBHOOK_URL has been told."""
    told = []
    with publisher(lambda request: told.append(json.loads(request.body)) or Reply(b"ok")) as url:
        monkeypatch.setenv("PHFLOW_WEBHOOK_URL", f"{url}/hook")
        yield told


def wait_until(condition, seconds, explain=lambda: "it did not happen in time"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.25)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def started(command, log, stop="SIGTERM", **options):
    """Run a process, with any that it starts, for the length of the block."""
    with log.open("ab") as output:
        child = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield child
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.Signals[stop])
        child.wait(90)


@contextlib.contextmanager
def running(command, ready_url, log, **options):
    """Run a server for the length of the block, which starts once `ready_url` answers."""
    with started(command, log, **options) as child:
        wait_until(lambda: _answers(ready_url) or child.poll() is not None, 180, log.read_text)
        assert child.poll() is None, log.read_text()
        yield child


def _answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False
