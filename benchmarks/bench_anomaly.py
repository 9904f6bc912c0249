"""Scoring ten times the readings, one new reading, and a refresh on NAB if it is there."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import REAL_DATA, Figure, phflow, seconds
from phmodels.anomaly.candidates import PAPER
from phmodels.anomaly.generate import normal_stream
from phmodels.anomaly.lessons import Lessons
from phmodels.anomaly.model import StreamModel, history_needed
from phmodels.anomaly.settings import AnomalySettings
from phmodels.serving import answer

FEW, MANY = 30_000, 300_000


def _readings(count: int) -> pd.DataFrame:
    times, values = normal_stream(300, count, np.random.default_rng(0))
    return pd.DataFrame({"stream": "a", "time": pd.to_datetime(times, unit="s"), "value": values})


def _peak_mb(call: Callable[[], object]) -> float:
    """Arrays and frames are traced; PyTorch's own batches are of one size and are not."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def run(scratch: Path) -> Iterator[Figure]:
    settings = AnomalySettings(generated_streams=12)  # the time to score does not depend on it
    model, rows = StreamModel.fit(PAPER, Lessons([], settings)), _readings(MANY)
    few, many = (partial(answer, model, rows.head(count), None) for count in (FEW, MANY))
    tenfold = f"10 x {FEW:,}"
    yield Figure(f"score {MANY:,} readings", seconds(many), tenfold, 10 * seconds(few, 2))
    yield Figure("its peak memory", _peak_mb(many), tenfold, 10 * _peak_mb(few), "MB")

    newest = {"since": rows["time"].iloc[-2].isoformat()}
    needed = history_needed(settings)
    bounded = seconds(partial(answer, model, rows.tail(needed + 1), newest), 3)
    whole = seconds(partial(answer, model, rows, newest), 3)
    yield Figure(f"one new reading after {needed:,}", bounded, f"after {MANY:,}", whole)

    if (nab := REAL_DATA / "streams/nab").exists():
        refresh = ("refresh", "anomaly", "--offline", "--source", f"streams={nab}")
        first = phflow(scratch / "home", *refresh)
        yield first.figure("first refresh of NAB's 17 streams")
        again = phflow(scratch / "home", *refresh)
        yield Figure("unchanged refresh", again.seconds, "first", first.seconds)
