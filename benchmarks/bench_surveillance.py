"""Refreshing ILINet, forecasting it against Chronos-2, and training on 3,000 locations."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mlflow.pyfunc
import torch
from chronos import Chronos2Pipeline

from benchmarks.inputs import grid_edges
from benchmarks.measure import REAL_DATA, Figure, phflow, seconds
from data_contracts.surveillance import MAX_HORIZON, OBSERVATIONS
from phmodels.surveillance.panel import Panel, chosen_indicators
from pipelines.home import Home
from pipelines.prediction import prepare
from pipelines.storage.tables import Tables
from pipelines.surveillance.sample import sample_panel, write_samples

MODEL = "surveillance-forecast"
REFRESH = ("refresh", "surveillance", "--offline")


def run(scratch: Path) -> Iterator[Figure]:
    home, export = scratch / "home", REAL_DATA / "ilinet/ILINet.csv.gz"
    export = export if export.exists() else write_samples(scratch)["ilinet"]
    first = phflow(home, *REFRESH, "--source", f"ilinet={export}")
    yield first.figure(f"first refresh of {export.name}")
    yield Figure("phflow predict", phflow(home, "predict", MODEL).seconds)
    yield from against_chronos(Home(home), scratch)
    yield from large(scratch)


def against_chronos(home: Home, scratch: Path) -> Iterator[Figure]:
    """Both are loaded and warm, and give 15 weeks with intervals. Chronos-2 reads all history."""
    rows = Tables(home).read(OBSERVATIONS)
    series = Panel.of(rows, chosen_indicators(rows, [])).values.mT.flatten(0, 1)[:, None]
    chronos = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    with torch.no_grad():
        theirs = seconds(partial(chronos.predict, series, MAX_HORIZON), 2)
    for alias in ("champion", "healthnet"):
        registry, version, request, _, _ = prepare(home, f"{MODEL}@{alias}")
        served = mlflow.pyfunc.load_model(str(registry.download(version, scratch / alias)))
        for reasons in (False, True):
            ours = seconds(partial(served.predict, request, {"reasons": reasons}), 5)
            what = f"{len(series)} series, {version.tags['candidate']}" + ", with reasons" * reasons
            yield Figure(what, ours, "Chronos-2", theirs)


def large(scratch: Path, locations: int = 3000) -> Iterator[Figure]:
    """Five years of generated weeks, on a grid of districts."""
    panel, edges = scratch / "districts.csv", scratch / "edges.csv"
    sample_panel(locations, 260).to_csv(panel, index=False)
    grid_edges(locations, 54).to_csv(edges, index=False)
    sources = ("--source", f"panel={panel}", "--source", f"edges={edges}")
    usage = phflow(scratch / "large", *REFRESH, *sources)
    yield usage.figure(f"refresh of {locations:,} locations")
