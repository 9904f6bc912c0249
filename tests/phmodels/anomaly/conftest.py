import numpy as np
import pandas as pd
import pytest

from phmodels.anomaly.candidates import CANDIDATES, PAPER
from phmodels.anomaly.lessons import Lessons
from phmodels.anomaly.model import StreamModel
from phmodels.anomaly.settings import AnomalySettings


@pytest.fixture(scope="package")
def models():
    """Fitted on made-up streams alone, so every stream in a test is new to them."""
    lessons = Lessons([], AnomalySettings(generated_streams=30))
    return {name: StreamModel.fit(name, lessons) for name in CANDIDATES}


@pytest.fixture
def model(models):
    return models[PAPER]


def stream(values, step="h", name="a"):
    times = pd.date_range("2020-01-06", periods=len(values), freq=step)
    return pd.DataFrame({"stream": name, "time": times, "value": np.asarray(values, float)})


def daily_cycle(count, per_day=24, seed=0):
    noise = np.random.default_rng(seed).normal(0, 1, count)
    return 50 + 10 * np.sin(2 * np.pi * np.arange(count) / per_day) + noise
