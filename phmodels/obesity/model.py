"""The registered `obesity-forecast` model."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
from safetensors.torch import load_file, save_file

from data_contracts.brfss import OBESITY, TOTAL
from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.obesity import FORECAST, HISTORY, HORIZONS, SERIES
from phmodels.obesity.candidates import CANDIDATES
from phmodels.obesity.features import QUESTIONS, build_features, fit_priors, observed
from phmodels.obesity.forecasting import LEARNERS, calibrate, fit_learners, forecast
from phmodels.obesity.learners import Learner
from phmodels.obesity.pooling import Priors
from phmodels.obesity.settings import ObesitySettings
from phmodels.training import OnEpoch


@dataclass
class ObesityModel:
    """A fitted candidate, and the public estimates it pools each series with.

    A request's rows are laid over that pool for the one call. So a series sent alone gets the same
    forecast as it does among all others, and newer years count without retraining.
    """

    request: ClassVar[Contract] = HISTORY
    reply: ClassVar[Contract] = FORECAST
    params: ClassVar[dict[str, Any]] = {"horizon": max(HORIZONS)}
    requirements: ClassVar[tuple[str, ...]] = ("lightgbm", "safetensors", "torch")

    candidate: str
    settings: ObesitySettings
    multiples: list[float]
    priors: Priors
    pool: pd.DataFrame
    learners: dict[str, Learner]
    _pool_features: dict[int, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        candidates: list[str],
        features: pd.DataFrame,
        history: pd.DataFrame,
        backtest: pd.DataFrame,
        settings: ObesitySettings,
        on_epoch: OnEpoch | None = None,
    ) -> dict[str, Self]:
        """Fit the candidates on all years, with intervals set by all their backtest errors."""
        pool = history.loc[history["question_id"].isin(QUESTIONS), HISTORY.names]
        learners = fit_learners(candidates, features, pool, settings, on_epoch)
        priors = fit_priors(pool)
        return {
            name: cls(
                name,
                settings,
                calibrate(backtest[backtest["candidate"] == name]),
                priors,
                pool,
                {learner: learners[learner] for learner in CANDIDATES[name].learners},
            )
            for name in candidates
        }

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        if params["horizon"] not in HORIZONS:
            raise InputError(f"horizon must be from {min(HORIZONS)} to {max(HORIZONS)} years.")
        rows = rows[rows["question_id"].isin(QUESTIONS)]
        series = observed(rows)[[*SERIES]].drop_duplicates()
        if series.empty:
            raise InputError(f"Too little history: no row has a value for question_id {OBESITY}.")
        features = self._features(rows).merge(series)
        newest = features[features["year"] == features["year"].max()]
        corrections = {name: part.predict(newest, features) for name, part in self.learners.items()}
        made = forecast(self.candidate, newest, corrections, self.multiples)
        return made[made["horizon"] <= params["horizon"]].round(3)

    def _features(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The feature rows that lead up to the year after the request's last."""
        last = rows.loc[rows["question_id"] == OBESITY, "year"].max()
        both = pd.concat([self.pool, rows], ignore_index=True)
        news = not both.duplicated().iloc[len(self.pool) :].all()
        if not news and last in self._pool_features:
            return self._pool_features[last]
        history = both[both["year"] <= last].drop_duplicates(list(HISTORY.key), keep="last")
        years = observed(history)["year"]
        first = max(years.min() + 1, years.max() + 2 - self.settings.network.window)
        features = build_features(history, range(first, years.max() + 2), self.priors)
        if not news:
            self._pool_features[last] = features
        return features

    def example(self) -> pd.DataFrame:
        last = int(observed(self.pool)["year"].max())
        made_up = [(last - 1, 31.0, 29.2, 32.8, 5000), (last, 31.5, 29.7, 33.3, 5200)]
        return pd.DataFrame(
            [("OH", OBESITY, TOTAL, *row) for row in made_up], columns=HISTORY.names
        )

    def save(self, folder: Path) -> None:
        facts = {
            "candidate": self.candidate,
            "settings": self.settings.model_dump(),
            "multiples": self.multiples,
        }
        (folder / "model.json").write_text(json.dumps(facts, indent=2))
        save_file(self.priors, folder / "priors.safetensors")
        self.pool.to_parquet(folder / "pool.parquet", index=False)
        for learner in self.learners.values():
            learner.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / "model.json").read_text())
        settings = ObesitySettings.model_validate(facts["settings"])
        learners = CANDIDATES[facts["candidate"]].learners
        return cls(
            facts["candidate"],
            settings,
            facts["multiples"],
            load_file(folder / "priors.safetensors"),
            pd.read_parquet(folder / "pool.parquet"),
            {name: LEARNERS[name](settings).load(folder) for name in learners},
        )
