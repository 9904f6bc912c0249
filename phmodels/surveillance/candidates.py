"""The methods that compete to be champion. Importing this loads no numerical library."""

from collections.abc import Iterable
from typing import NamedTuple

from phmodels.forecasting.task import Task


class Candidate(NamedTuple):
    """The mean of some methods' forecasts."""

    methods: tuple[str, ...]
    description: str


NAIVE, LAST_YEAR, PAPER = "last-value", "last-year", "healthnet"
REGRESSION, BOOSTING = "seasonal-regression", "gradient-boosting"

CANDIDATES = {
    NAIVE: Candidate((NAIVE,), "The newest reported value, carried forward"),
    LAST_YEAR: Candidate((LAST_YEAR,), "The value at the same time of year, one year before"),
    REGRESSION: Candidate(
        (REGRESSION,), "Recent level, usual season, and a linear fit of the departures from them"
    ),
    BOOSTING: Candidate((BOOSTING,), "The seasonal regression, corrected by LightGBM"),
    PAPER: Candidate(
        (PAPER,), "The seasonal regression on inputs cleaned by ACAM, corrected by HealthNet"
    ),
    "ensemble": Candidate((BOOSTING, PAPER), "The mean of gradient-boosting and healthnet"),
}

TASK = Task(("location", "indicator"), "date", NAIVE, "rmse", skewed=True)


def methods_of(candidates: Iterable[str]) -> list[str]:
    return sorted({method for name in candidates for method in CANDIDATES[name].methods})
