"""Conformal intervals: a forecast's spread, times what would have held 90% of earlier errors."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from phmodels.forecasting.task import INDICATOR, Task

COVERAGE = 0.9
_GAUSSIAN = 1.645
_ENOUGH_ERRORS = 30


class Intervals(BaseModel):
    """How many spreads each end lies from the forecast, from horizon 1 on.

    A horizon with too few errors takes the multiples of the one before, or else after. With
    no errors to go by, they are a Gaussian's.
    """

    below: list[float] = [_GAUSSIAN]
    above: list[float] = [_GAUSSIAN]
    by_indicator: dict[str, "Intervals"] = {}
    """Where a task's series have an `indicator`, each goes by its own errors alone."""

    @classmethod
    def calibrate(cls, task: Task, errors: pd.DataFrame) -> Self:
        """From one candidate's backtest rows."""
        if INDICATOR not in task.series:
            return cls._of(task, errors)
        groups = errors.groupby(INDICATOR)
        return cls(by_indicator={str(name): cls._of(task, own) for name, own in groups})

    @classmethod
    def _of(cls, task: Task, errors: pd.DataFrame) -> Self:
        scaled = ((errors["actual"] - errors["forecast"]) / errors["spread"]).to_numpy(float)
        horizons, tail = errors["horizon"].to_numpy(int), (1 - COVERAGE) / 2
        ends: list[tuple[float, float]] = []
        for horizon in range(1, horizons.max(initial=1) + 1):
            own = scaled[(horizons == horizon) & np.isfinite(scaled)]
            if len(own) < _ENOUGH_ERRORS:
                ends.append((np.nan, np.nan))
            elif task.skewed:
                ends.append((-np.quantile(own, tail), np.quantile(own, 1 - tail)))
            else:
                ends.append((np.quantile(abs(own), COVERAGE),) * 2)
        filled = pd.DataFrame(ends).ffill().bfill().fillna(_GAUSSIAN)
        below, above = filled.to_numpy().clip(0).T  # an interval always holds its forecast
        return cls(below=below.tolist(), above=above.tolist())

    def around(self, task: Task, made: pd.DataFrame) -> pd.DataFrame:
        """One candidate's forecasts with `low` and `high` added, all within the task's bounds."""
        horizon, point = made["horizon"].to_numpy(), made["forecast"].clip(*task.bounds)
        multiples = self._at(horizon)
        for name, own in self.by_indicator.items():
            rows = (made[INDICATOR] == name).to_numpy()
            multiples[rows] = own._at(horizon[rows])
        margins = pd.DataFrame(multiples * made[["spread"]].to_numpy(), made.index)
        if task.widening:
            margins = margins.groupby(np.cumsum(np.diff(horizon, prepend=0) <= 0)).cummax()
        low, high = (point - margins[0]).clip(*task.bounds), (point + margins[1]).clip(*task.bounds)
        return made.assign(forecast=point, low=low, high=high)

    def _at(self, horizons: np.ndarray) -> np.ndarray:
        return np.column_stack([self.below, self.above]).take(horizons - 1, 0, mode="clip")
