"""The methods that compete to be champion. Importing this loads no numerical library."""

from typing import NamedTuple

from data_contracts.obesity import SERIES
from phmodels.forecasting.task import Task


class Candidate(NamedTuple):
    """A forecast from the feature table, plus the mean of some learned corrections."""

    base: str
    learners: tuple[str, ...]
    description: str


NAIVE, POOLED, PAPER = "last-value", "multilevel", "jth-sta"
TASK = Task(SERIES, "year", NAIVE, "mae", judged=(1,), bounds=(0, 100), widening=True)

CANDIDATES = {
    NAIVE: Candidate("last_value", (), "The newest published value, carried forward"),
    "pooled-ridge": Candidate(
        "ridge", (), "Levels and trends of stratum, state and series, with fixed penalties"
    ),
    POOLED: Candidate(
        "multilevel", (), "The same pooling on the logit scale, with its strength learned"
    ),
    "gradient-boosting": Candidate(
        "multilevel", ("boosting",), "The multilevel forecast, corrected by LightGBM"
    ),
    PAPER: Candidate(
        "multilevel", ("network",), "The multilevel forecast, corrected by the JTH + STA network"
    ),
    "healthnet": Candidate(
        "multilevel",
        ("healthnet",),
        "The multilevel forecast, corrected by HealthNet from all questions and neighbours",
    ),
    "ensemble": Candidate(
        "multilevel",
        ("boosting", "network", "healthnet"),
        "The mean of gradient-boosting, jth-sta and healthnet",
    ),
}
