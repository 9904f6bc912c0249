"""From feature rows to forecasts; the backtest, the study and the served model share this."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from data_contracts.obesity import HORIZONS, SERIES
from phmodels.obesity.candidates import Candidate
from phmodels.obesity.healthnet_learner import HealthNetLearner
from phmodels.obesity.learners import GradientBoosting, Learner
from phmodels.obesity.network_learner import NetworkLearner
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.windows import Lessons, Windows, ahead
from phmodels.sequence.catalogue import ENCODERS
from phmodels.training import OnEpoch

_LEARNERS: dict[str, Callable[[ObesitySettings], Learner]] = {
    "boosting": GradientBoosting,
    "network": NetworkLearner,
    "healthnet": HealthNetLearner,
    **{name: partial(NetworkLearner, encoder=name) for name in ENCODERS},
}


def new_learner(name: str, settings: ObesitySettings) -> Learner:
    """One of the built-in learners, or any class named as `module:Class`."""
    return (_LEARNERS.get(name) or pkgutil.resolve_name(name))(settings)


@dataclass
class Forecasters:
    """Candidates as one `Forecaster`. A learner that several need is fitted once."""

    candidates: Mapping[str, Candidate]
    features: pd.DataFrame
    values: pd.DataFrame
    """The observed rows that the learners may learn from."""
    settings: ObesitySettings
    on_fit: Callable[[str], OnEpoch | None] = lambda fit: None
    """Is told which fit starts, and gives what to tell of its epochs."""
    learners: dict[str, Learner] = field(default_factory=dict)

    def fit(self, until: int) -> dict[str, Learner]:
        names = sorted({name for own in self.candidates.values() for name in own.learners})
        if names:
            known = self.values[self.values["year"] <= until]
            lessons = Lessons.of(self.features, known, self.settings.network.window)
            for name in names:
                fit = f"{until + 1}" if name == "network" else f"{until + 1}/{name.split(':')[-1]}"
                self.learners[name] = new_learner(name, self.settings).fit(
                    lessons, self.on_fit(fit)
                )
        return self.learners

    def forecast(self, origins: Sequence[int]) -> pd.DataFrame:
        rows = self.features[(self.features["year"] - 1).isin(origins)]
        windows = Windows.of(rows, self.features, self.settings.network.window)
        corrections = {name: learner.predict(windows) for name, learner in self.learners.items()}
        frames = (
            by_horizon(rows, corrected(candidate, rows, corrections)).assign(candidate=name)
            for name, candidate in self.candidates.items()
        )
        return pd.concat(frames, ignore_index=True)


def corrected(
    candidate: Candidate, rows: pd.DataFrame, corrections: Mapping[str, np.ndarray]
) -> np.ndarray:
    """The candidate's forecasts, [rows, horizons]."""
    base, learners, _ = candidate
    return ahead(rows, base) + sum(corrections[name] / len(learners) for name in learners)


def by_horizon(rows: pd.DataFrame, forecasts: np.ndarray) -> pd.DataFrame:
    """A row for each of these feature rows and each horizon."""
    repeated = rows[[*SERIES, "year"]].iloc[np.arange(len(rows)).repeat(len(HORIZONS))]
    horizon = np.tile(HORIZONS, len(rows))
    return repeated.reset_index(drop=True).assign(
        year=repeated["year"].to_numpy() + horizon - 1,
        horizon=horizon,
        forecast=forecasts.ravel(),
        spread=ahead(rows, "spread").ravel(),
    )
