"""The two models' inputs and errors on events that came, or settled, after their training."""

import json

import pandas as pd
from scipy.special import xlogy

from data_contracts.disaster import EVENTS, FORECAST, KEY, OUTCOMES
from phmodels.disaster.counts import countable
from phmodels.disaster.settings import Severity
from pipelines.disaster.completeness import from_magnitude
from pipelines.disaster.risk_training import meanings
from pipelines.watching.since import Error, Since, Watched

_COMPARED = ["event_type", "category", "area", "magnitude", "depth", "radius_km"]


def watch_risk(since: Since) -> Watched:
    """An outcome counts once it has settled, which for a cost is years after the event."""
    settled, errors = since.arrived(OUTCOMES, "settled AND severe IS NOT NULL"), []
    if len(settled) and json.loads(since.version.tags["severe"]) == _meanings_now(since):
        scored, backtest = settled.merge(since.predict(since.now), on=list(KEY)), since.backtest
        for source, rows in scored.groupby("source"):
            losses = (rows["probability"] - rows["severe"].astype(float)) ** 2
            expected = backtest.get(f"{source}/brier", float("nan"))
            errors.append(Error.mean(f"Brier score ({source})", losses, expected))
    before, after = _known(since, since.then.read(EVENTS)), _known(since, since.arrived(EVENTS))
    compared = [name for name in _COMPARED if before[name].notna().any()]
    return Watched(before[compared], after[compared], errors)


def watch_forecast(since: Since) -> Watched:
    """Months count once a later one has begun. The inputs are those that `watch_risk` compares."""
    events, errors = _known(since, since.now.read(EVENTS)), []
    if len(since.arrived(EVENTS)):
        forecasts, backtest = since.predict(since.then), since.backtest
        for source, own in events.groupby("source"):
            own = countable(own).assign(period=lambda rows: rows["time"].dt.strftime("%Y-%m"))
            over = (forecasts["source"] == source) & (forecasts["period"] < own["period"].max())
            counts = own.value_counts(list(FORECAST.key)).reset_index()
            cells = forecasts[over].merge(counts, "left")
            actual, mean = cells["count"].fillna(0), cells["expected"].clip(lower=1e-4)
            losses = 2 * (xlogy(actual, actual / mean) - actual + mean)
            expected = backtest.get(f"{source}/deviance", float("nan"))
            errors.append(Error.mean(f"Poisson deviance ({source})", losses, expected))
    return Watched(pd.DataFrame(), pd.DataFrame(), errors)


def _known(since: Since, events: pd.DataFrame) -> pd.DataFrame:
    """Those of the sources and sizes that the version learned from."""
    own = events[events["source"].isin(since.version.tags["sources"].split())]
    return from_magnitude(own, float(since.version.tags["least_magnitude"]))


def _meanings_now(since: Since) -> dict[str, str]:
    return meanings(Severity.model_validate(since.step.last(OUTCOMES).settings))
