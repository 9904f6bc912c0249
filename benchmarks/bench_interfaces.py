"""What the command line, Dagster and MLflow add, on the demo's seven domains."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import dagster as dg
import mlflow.pyfunc
import pandas as pd
from mlflow.pyfunc import scoring_server
from starlette.testclient import TestClient

from benchmarks.measure import Figure, phflow, seconds
from data_contracts.contract import Contract
from phmodels.serving import answer
from pipelines.domains import DOMAINS, MODELS
from pipelines.home import Home
from pipelines.orchestration.instance import open_instance
from pipelines.prediction import prepare

BATCH = 1000
_JSON = {"Content-Type": "application/json"}


def run(scratch: Path) -> Iterator[Figure]:
    home, demo = Home(scratch / "demo"), phflow(scratch, "demo")
    yield demo.figure("phflow demo")
    for words in (["status", "--help"], ["status"], ["sql", "FROM loads"], ["refresh"]):
        yield Figure(f"phflow {' '.join(words)}", phflow(home.root, *words).seconds)
    yield launched(home)
    for name in MODELS:
        yield from served(home, name, scratch / name)


def launched(home: Home) -> Figure:
    """A run with nothing to do, on the executor that the UI and the daemon use."""
    os.environ["PHFLOW_HOME"], domain = str(home.root), DOMAINS["ehr"]
    job = dg.build_reconstructable_job("pipelines.definitions", "job_of", (domain.name,))
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    with open_instance(home) as instance:
        tags = {"dagster/partition": "default"}
        taken = seconds(partial(dg.execute_job, job, instance, quiet, tags, raise_on_error=True))
    steps = len(job.get_definition().nodes)
    return Figure(f"each of {steps} unchanged steps, launched", taken / steps)


def served(home: Home, name: str, scratch: Path) -> Iterator[Figure]:
    """As a loaded pyfunc, and through MLflow's server application, which adds JSON both ways."""
    registry, version, rows, params, _ = prepare(home, name)
    pyfunc = mlflow.pyfunc.load_model(str(registry.download(version, scratch)))
    bare, server = pyfunc.unwrap_python_model().model, TestClient(scoring_server.init(pyfunc))
    for request, repeats in ((_batch(rows, bare.request), 3), (bare.example(), 10)):
        split = json.loads(request.to_json(orient="split", index=False, date_format="iso"))
        body = json.dumps({"dataframe_split": split, "params": params})
        post = partial(server.post, "/invocations", content=body, headers=_JSON)
        post().raise_for_status()
        direct = seconds(partial(answer, bare, request, params), repeats)
        ways = {"pyfunc": partial(pyfunc.predict, request, params), "server": post}
        for way, call in ways.items():
            what = f"{name}, {len(request):,} row(s), {way}"
            yield Figure(what, seconds(call, repeats), "bare model", direct)


def _batch(rows: pd.DataFrame, request: Contract) -> pd.DataFrame:
    """Where the demo has too few rows, they come again under other names."""
    name = request.names[0]
    copies = (rows.assign(**{name: rows[name] + " x" * n}) for n in range(BATCH // len(rows) + 1))
    return pd.concat(copies, ignore_index=True).tail(BATCH)
