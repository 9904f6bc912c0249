"""What is forecast, and what a forecaster must offer. Importing this loads no numerical library."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    import pandas as pd

Period = Any
"""A year or a date."""
INDICATOR = "indicator"
"""Series that differ in this column differ in unit, so no error is pooled across it."""


@dataclass(frozen=True)
class Task:
    series: tuple[str, ...]
    """The columns that name a series."""
    period: str
    naive: str
    """The candidate that any champion must beat."""
    metric: Literal["mae", "rmse"]
    judged: tuple[int, ...] = ()
    """The horizons on which candidates are compared; none means all."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    skewed: bool = False
    """Whether an interval's two ends are calibrated apart, as counts need."""
    widening: bool = False
    """Whether an interval may never be narrower than that of the horizon before."""


class Forecaster(Protocol):
    """A domain's candidates together, since they share features and fitted parts."""

    def fit(self, until: Period) -> object:
        """Learn from the periods up to and including `until`."""

    def forecast(self, origins: Sequence[Period]) -> pd.DataFrame:
        """Forecasts from each origin, made from the periods up to and including it.

        The columns are `candidate`, the task's series and period (the one forecast), `horizon`,
        `forecast`, and `spread`: any positive scale of the likely error. Others are passed on.
        A series' horizons from one origin stand together, in order.
        """
