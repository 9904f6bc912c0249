"""The reports that came after a version was trained, and how its forecasts of them fared."""

import json

import numpy as np
import pandas as pd

from data_contracts.surveillance import OBSERVATIONS, SERIES
from pipelines.watching.since import Error, Since, Watched

_NEAR, _RECENT = 21, pd.Timedelta(days=3 * 366)


def watch(since: Since) -> Watched:
    """Levels and errors rise every winter, so neither is compared as it stands.

    The input is each value's change beside that of the other locations, against the same time of
    recent years. The error is the share of values outside their intervals.
    """
    lead = json.loads(since.version.tags["indicators"])[0]
    new = since.arrived(OBSERVATIONS, "value IS NOT NULL")
    new = new[new["indicator"] == lead]
    if new.empty:
        return Watched(pd.DataFrame(), pd.DataFrame())
    rows = since.now.read(OBSERVATIONS)
    changes = _local_changes(rows[rows["indicator"] == lead].dropna())
    after = changes.merge(new[list(OBSERVATIONS.key)])
    earlier = changes[(new["date"].min() - changes["date"]).between(pd.Timedelta(days=1), _RECENT)]
    days = new["date"].dt.day_of_year.unique()[:, None] + np.arange(-_NEAR, _NEAR + 1)
    before = earlier[(earlier["date"].dt.day_of_year % 365).isin(days.ravel() % 365)]
    made = since.predict(since.then, reasons=False).merge(new)
    outside = ~made["value"].between(made["low"], made["high"])
    error = Error.mean("interval misses", outside.astype(float), 1 - since.backtest["coverage"])
    return Watched(before[["local change"]], after[["local change"]], [error])


def _local_changes(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.sort_values("date")
    last = rows.groupby([*SERIES])["value"].shift()
    change = (rows["value"] - last) / (rows["value"].abs() + last.abs())
    local = change - change.groupby(rows["date"]).transform("median")
    return rows.assign(**{"local change": local}).dropna()
