"""The study's experiments. Each gives a row of scores, one year ahead, per method and `scope`.

A scope is a location, `all`, or the paper's `ten` or `six` states.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from data_contracts.obesity import SERIES
from phmodels.forecasting.backtest import Fold, backtest
from phmodels.forecasting.scores import judged, scores_by
from phmodels.obesity.candidates import CANDIDATES, NAIVE, PAPER, POOLED, TASK, Candidate
from phmodels.obesity.features import build_features, fit_priors
from phmodels.obesity.forecasting import Forecasters
from phmodels.obesity.panel import standard_error
from phmodels.obesity.paper import SIX, TEN, cleaned, fit_and_forecast, paper_features
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.years import feature_years, scored, split_years

SCORES = ["mae", "rmse", "smape", "r2", "mase"]
NOISE = "sampling noise"


class Variant(NamedTuple):
    """A network: one of the shared encoders, or else JTH + STA with these settings changed."""

    name: str
    encoder: str = ""
    changes: Mapping[str, Any] = {}

    def applied(self, settings: ObesitySettings) -> ObesitySettings:
        network = settings.network.model_dump() | {"jth": True, "sta": True} | dict(self.changes)
        return ObesitySettings.model_validate(settings.model_dump() | {"network": network})

    @property
    def candidates(self) -> dict[str, Candidate]:
        return {self.name: Candidate(POOLED, (self.encoder or "network",), "")}


@dataclass
class Experiments:
    history: pd.DataFrame
    features: pd.DataFrame
    settings: ObesitySettings

    def __post_init__(self) -> None:
        self.values, self.parts = scored(self.history), split_years(self.history, self.settings)
        self.until = min(year for year, part in self.parts.items() if part == "test") - 1
        last_value = Forecasters(
            {NAIVE: CANDIDATES[NAIVE]}, self.features, self.values, self.settings
        )
        self.targets = self._backtest(last_value, "test", refit=False).drop(columns="forecast")
        """The values that every method is tested on."""

    def candidates(self, settings: ObesitySettings) -> pd.DataFrame:
        """What a refresh compares, fitted anew for each test year."""
        forecasters = Forecasters(CANDIDATES, self.features, self.values, settings)
        return _scores(self._backtest(forecasters, "test", refit=True))

    def correction(
        self, variant: Variant, settings: ObesitySettings, part: str = "test", refit: bool = True
    ) -> pd.DataFrame:
        """A network that corrects the multilevel forecast."""
        own = Forecasters(variant.candidates, self.features, self.values, variant.applied(settings))
        return _scores(self._backtest(own, part, refit))

    def transfer(self, settings: ObesitySettings) -> pd.DataFrame:
        """Priors and network learned on the ten states. Only the sixteen are pooled."""
        history = self.history[self.history["location"].isin(TEN + SIX)]
        ten = self.values[self.values["location"].isin(TEN)]
        priors = fit_priors(ten[ten["year"] <= self.until])
        features = build_features(history, feature_years(history), priors)
        candidates = {name: CANDIDATES[name] for name in (POOLED, PAPER)}
        forecasters = Forecasters(candidates, features, ten, settings)
        return _scores(self._backtest(forecasters, "test", refit=False))

    def direct(self, variant: Variant, settings: ObesitySettings, leak: bool) -> pd.DataFrame:
        """One model of the paper's features, fitted on the ten states and tested on all sixteen."""
        table = paper_features(self.values[self.values["location"].isin(TEN + SIX)], leak)
        later = table["year"] > self.until
        train = table["location"].isin(TEN) & ~later
        made = fit_and_forecast(table, train, later, variant.encoder, variant.applied(settings))
        return _scores(self._beside_targets(made).assign(candidate=variant.name))

    def preset(self, settings: ObesitySettings, leak: bool) -> pd.DataFrame:
        """A JTH + STA for each of the ten states, scored on published and on cleaned values."""
        frames = []
        for _, values in self.values[self.values["location"].isin(TEN)].groupby("location"):
            if values["year"].min() < self.until < values["year"].max():
                table = paper_features(cleaned(values, self.until), leak)
                later = table["year"] > self.until
                frames.append(fit_and_forecast(table, ~later, later, "", settings))
        made = pd.concat(frames).dropna(subset="value")
        scale = self.targets.groupby("year")["naive_error"].first()
        on_cleaned = made.assign(actual=made["value"], naive_error=made["year"].map(scale))
        rows = {"published": self._beside_targets(made), "cleaned": on_cleaned}
        return _scores(pd.concat(rows, names=["candidate"]).reset_index(level=0))

    def noise(self) -> pd.DataFrame:
        """What a forecast of each group's true share would still miss by, on average."""
        rows = self.targets.merge(self.values.assign(error=standard_error(self.values)))
        scopes = _in_scopes(rows.assign(variance=rows["error"] ** 2)).groupby("scope")
        scores = {
            "mae": np.sqrt(2 / np.pi) * scopes["error"].mean(),
            "rmse": scopes["variance"].mean() ** 0.5,
            "r2": 1 - scopes["variance"].mean() / scopes["actual"].var(ddof=0),
            "n": scopes.size(),
        }
        return pd.DataFrame(scores).reset_index().assign(method=NOISE)

    def _backtest(self, forecasters: Forecasters, part: str, refit: bool) -> pd.DataFrame:
        parts = {year: own for year, own in self.parts.items() if own == part}
        folds = [Fold([year - 1], refit or year == min(parts)) for year in parts]
        return judged(TASK, backtest(TASK, forecasters, self.values, parts, folds))

    def _beside_targets(self, made: pd.DataFrame) -> pd.DataFrame:
        return made[[*SERIES, "year", "forecast"]].merge(self.targets.drop(columns="candidate"))


def _in_scopes(rows: pd.DataFrame) -> pd.DataFrame:
    groups = {"ten": rows[rows["location"].isin(TEN)], "six": rows[rows["location"].isin(SIX)]}
    wider = (own.assign(scope=name) for name, own in {"all": rows, **groups}.items())
    return pd.concat([rows.assign(scope=rows["location"]), *wider], ignore_index=True)


def _scores(rows: pd.DataFrame) -> pd.DataFrame:
    """The study compares point forecasts; a refresh scores the intervals."""
    scores = scores_by(_in_scopes(rows.assign(low=np.nan, high=np.nan)), "candidate", "scope")
    return scores[[*SCORES, "n"]].rename_axis(["method", "scope"]).reset_index()
