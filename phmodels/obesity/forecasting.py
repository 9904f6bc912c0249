"""From feature rows to forecasts with intervals; the backtest and the served model share this."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from data_contracts.obesity import HORIZONS, SERIES
from phmodels.obesity.candidates import CANDIDATES
from phmodels.obesity.learners import GradientBoosting, Learner, NetworkLearner, ahead
from phmodels.obesity.settings import ObesitySettings
from phmodels.training import OnEpoch

LEARNERS: dict[str, type[Learner]] = {"boosting": GradientBoosting, "network": NetworkLearner}
COVERAGE = 0.9
_GAUSSIAN = 1.645
_ENOUGH_ERRORS = 30


def fit_learners(
    candidates: Iterable[str],
    features: pd.DataFrame,
    history: pd.DataFrame,
    settings: ObesitySettings,
    on_epoch: OnEpoch | None = None,
) -> dict[str, Learner]:
    """Fit each learner that these candidates need, once."""
    names = sorted({name for candidate in candidates for name in CANDIDATES[candidate].learners})
    return {name: LEARNERS[name](settings).fit(features, history, on_epoch) for name in names}


def calibrate(errors: pd.DataFrame) -> list[float]:
    """For each horizon, how many spreads would have held 90% of these earlier backtest rows.

    A horizon with too few of them takes the multiple of the one before; the first, a Gaussian's.
    """
    multiples = [_GAUSSIAN]
    for horizon in HORIZONS:
        rows = errors[errors["horizon"] == horizon]
        scaled = (rows["actual"] - rows["forecast"]).abs() / rows["spread"]
        enough = len(rows) >= _ENOUGH_ERRORS
        multiples.append(float(scaled.quantile(COVERAGE)) if enough else multiples[-1])
    return multiples[1:]


def forecast(
    candidate: str,
    rows: pd.DataFrame,
    corrections: Mapping[str, np.ndarray],
    multiples: list[float],
) -> pd.DataFrame:
    """A row for each of `rows` and each horizon."""
    base, learners, _ = CANDIDATES[candidate]
    point = rows[[base] * len(HORIZONS)].to_numpy() if base in rows else ahead(rows, base)
    point = np.clip(point + sum(corrections[name] / len(learners) for name in learners), 0, 100)
    spread = ahead(rows, "spread")
    margin = np.maximum.accumulate(spread * multiples, axis=1)  # never surer of a later year
    repeated = rows[[*SERIES, "year"]].iloc[np.arange(len(rows)).repeat(len(HORIZONS))]
    horizon = np.tile(HORIZONS, len(rows))
    return repeated.reset_index(drop=True).assign(
        year=repeated["year"].to_numpy() + horizon - 1,
        horizon=horizon,
        forecast=point.ravel(),
        low=(point - margin).clip(0).ravel(),
        high=(point + margin).clip(max=100).ravel(),
        spread=spread.ravel(),
    )
