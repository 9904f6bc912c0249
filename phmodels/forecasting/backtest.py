"""Rolling-origin backtest: nothing in a forecast or its interval comes from after its origin."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from phmodels.forecasting.intervals import Intervals
from phmodels.forecasting.task import INDICATOR, Forecaster, Period, Task


class Fold(NamedTuple):
    origins: Sequence[Period]
    """The last known period of each forecast, oldest first."""
    refit: bool = True
    """Whether to fit anew, up to the first origin. The intervals are always calibrated anew."""


def backtest(
    task: Task,
    forecaster: Forecaster,
    values: pd.DataFrame,
    parts: Mapping[Period, str],
    folds: Iterable[Fold],
) -> pd.DataFrame:
    """Each candidate's forecasts of the periods in `parts`, beside what then happened.

    `values` has the task's series and period, and `value`. `parts` says which periods are
    `validation` and which `test`. The result adds `low, high, actual, part, naive_error`.
    """
    key = [*task.series, task.period]
    values = values[[*key, "value"]].dropna()
    actual = values.rename(columns={"value": "actual"})
    actual = actual.assign(part=actual[task.period].map(parts)).dropna()
    changes = values.pivot(index=task.period, columns=list(task.series), values="value").diff()
    done: dict[object, pd.DataFrame] = {}
    for origins, refit in folds:
        if refit:
            forecaster.fit(origins[0])
        naive_error = _mean_size(changes[changes.index <= origins[0]])
        for candidate, made in forecaster.forecast(origins).groupby("candidate", sort=False):
            intervals, earlier = Intervals(), done.get(candidate)
            if earlier is not None:
                intervals = Intervals.calibrate(task, earlier[earlier[task.period] <= origins[0]])
            rows = intervals.around(task, made).merge(actual, on=key)
            done[candidate] = pd.concat([earlier, rows.assign(naive_error=naive_error)])
    return pd.concat(done.values(), ignore_index=True)


def _mean_size(changes: pd.DataFrame) -> float | Callable[[pd.DataFrame], pd.Series]:
    """For `assign`: over all series of each row's indicator, since each has a unit of its own."""
    sizes = pd.Series(abs(changes.to_numpy(float)).T.ravel(), changes.columns.repeat(len(changes)))
    if INDICATOR not in sizes.index.names:
        return float(sizes.dropna().mean())
    means = sizes.groupby(INDICATOR).mean()
    return lambda rows: rows[INDICATOR].map(means)
