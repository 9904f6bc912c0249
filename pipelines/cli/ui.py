"""`phflow ui`: Dagster and MLflow as child processes."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from data_contracts.errors import InputError
from pipelines.cli.terminal import out
from pipelines.home import Home
from pipelines.orchestration.instance import instance_folder, open_instance
from pipelines.progress import log
from pipelines.registry.address import is_served, ui_url
from pipelines.registry.client import Registry
from pipelines.registry.local_store import artifact_root
from pipelines.settings import load_settings

HOST = "127.0.0.1"
WORKSPACE = Path(__file__).parents[1] / "workspace.yaml"


def serve(home: Home) -> None:
    settings = load_settings(home)
    open_instance(home).dispose()
    uri = Registry(home, settings).client.tracking_uri
    servers = {"dagster": (settings.ui.port, ["dev", "-w", str(WORKSPACE)])}
    if not is_served(uri):
        store = ["--default-artifact-root", artifact_root(home), "--no-serve-artifacts"]
        servers["mlflow"] = settings.ui.mlflow_port, ["server", "--workers", "1", *store]
    for name, (port, _) in servers.items():
        if _is_listening(port):
            flag = "--port" if name == "dagster" else "--mlflow-port"
            raise InputError(f"Port {port} is in use. Choose another with {flag}.")
    os.environ.update(
        PHFLOW_HOME=str(home.root),
        DAGSTER_HOME=str(instance_folder(home)),
        MLFLOW_BACKEND_STORE_URI=uri,
        MLFLOW_ENABLE_AI_GATEWAY="false",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    log.info("Starting Dagster and MLflow; their logs are in %s", home.logs)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        children = {
            name: stack.enter_context(_child(name, port, arguments, home.logs))
            for name, (port, arguments) in servers.items()
        }
        while not all(_is_listening(port) for port, _ in servers.values()):
            _watch(children, home)
        out.print(f"Dagster  http://{HOST}:{settings.ui.port}")
        out.print(f"MLflow   {ui_url(settings)}/#/models")  # its front page is about LLM tracing
        out.print("Press Ctrl-C to stop.")
        while True:
            _watch(children, home)


@contextlib.contextmanager
def _child(
    name: str, port: int, arguments: list[str], logs: Path
) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", name, *arguments, "--host", HOST, "--port", str(port)]
    with (logs / f"{name}.log").open("wb") as output:
        child = subprocess.Popen(
            command, cwd=logs, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield child
    finally:
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            # `dagster dev` ignores SIGTERM, and stops its own children; MLflow does not.
            (os.kill if name == "dagster" else os.killpg)(child.pid, signal.SIGINT)
            child.wait(30)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def _watch(children: dict[str, subprocess.Popen[bytes]], home: Home) -> None:
    time.sleep(0.25)
    for name, child in children.items():
        if child.poll() is not None:
            raise InputError(f"{name} stopped. See {home.logs / name}.log.")


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
