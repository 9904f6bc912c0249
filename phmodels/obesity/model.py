"""The registered `obesity-forecast` model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
from pydantic import BaseModel
from safetensors.torch import load_file, save_file

from data_contracts.brfss import OBESITY, TOTAL
from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.forecasts import EXPLAINED
from data_contracts.obesity import FORECAST, HISTORY, HORIZONS, INDICATORS, ROTATING, SERIES
from phmodels.forecasting.intervals import Intervals
from phmodels.obesity.backtest import other_questions
from phmodels.obesity.candidates import CANDIDATES, POOLED, TASK, Candidate
from phmodels.obesity.features import build_features, fit_priors
from phmodels.obesity.forecasting import Forecasters, by_horizon, corrected, new_learner
from phmodels.obesity.learners import Learner
from phmodels.obesity.pooling import Priors
from phmodels.obesity.reasons import explain
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.windows import Windows
from phmodels.obesity.years import observed, origins, scored, surveyed

_UNEXPLAINED = {column.name: None for column in EXPLAINED}


class Facts(BaseModel):
    candidate: str
    settings: ObesitySettings
    intervals: dict[str, Intervals]
    """By question."""


@dataclass
class ObesityModel:
    """A fitted candidate, and the public estimates it pools each series with.

    A request's rows are laid over that pool for the one call. So a series sent alone gets the same
    forecast as it does among all others, and newer years count without retraining. The survey's
    other questions are forecast by the multilevel model.
    """

    request: ClassVar[Contract] = HISTORY
    reply: ClassVar[Contract] = FORECAST
    params: ClassVar[dict[str, Any]] = {
        "horizon": max(HORIZONS),
        "question": OBESITY,
        "reasons": True,
    }
    requirements: ClassVar[tuple[str, ...]] = ("lightgbm", "safetensors", "shap", "torch")

    facts: Facts
    priors: dict[str, Priors]
    """By question. Those of the other questions are learned from the pool when first needed."""
    pool: pd.DataFrame
    learners: dict[str, Learner]
    answers: pd.DataFrame = field(default_factory=FORECAST.empty)
    """The pool's own obesity forecasts: most requests bring nothing new, and SHAP takes seconds."""

    @classmethod
    def fit(
        cls,
        candidates: list[str],
        features: pd.DataFrame,
        history: pd.DataFrame,
        backtest: pd.DataFrame,
        settings: ObesitySettings,
    ) -> dict[str, Self]:
        """Fit the candidates on all years, with intervals set by all their backtest errors."""
        pool, values = history[HISTORY.names], scored(history)
        chosen = {name: CANDIDATES[name] for name in candidates}
        learners = Forecasters(chosen, features, values, settings).fit(values["year"].max())
        questions = [OBESITY, *other_questions(pool)]
        priors = {OBESITY: fit_priors(surveyed(observed(pool)))}
        errors, models = dict(list(backtest.groupby(["question_id", "candidate"]))), {}
        for name, candidate in chosen.items():
            own = {q: errors.get((q, name if q == OBESITY else POOLED)) for q in questions}
            intervals = {
                question: Intervals() if rows is None else Intervals.calibrate(TASK, rows)
                for question, rows in own.items()
            }
            facts = Facts(candidate=name, settings=settings, intervals=intervals)
            used = {learner: learners[learner] for learner in candidate.learners}
            models[name] = model = cls(facts, priors, pool, used)
            series = observed(pool)[[*SERIES]].drop_duplicates()
            model.answers = model._forecast(pool, series, OBESITY, reasons=True)
        return models

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        question = params["question"].strip().upper()
        if params["horizon"] not in HORIZONS:
            raise InputError(f"horizon must be from {min(HORIZONS)} to {max(HORIZONS)} years.")
        if question not in self.facts.intervals:
            raise InputError(f"question must be one of {', '.join(self.facts.intervals)}.")
        series = observed(rows, question)[[*SERIES]].drop_duplicates()
        if series.empty:
            raise InputError(f"Too little history: no row has a value for question_id {question}.")
        read = self._questions_read(question)
        pool, rows = (table[table["question_id"].isin(read)] for table in (self.pool, rows))
        both = pd.concat([pool, rows], ignore_index=True)
        last = rows.loc[rows["question_id"] == question, "year"].max()
        whole = question == OBESITY and last >= observed(pool)["year"].max()
        if whole and both.duplicated().iloc[len(pool) :].all():
            made = self.answers.merge(series)
        else:
            history = both[both["year"] <= last].drop_duplicates(list(HISTORY.key), keep="last")
            made = self._forecast(history, series, question, params["reasons"])
        made = made[made["horizon"] <= params["horizon"]].round(3)
        return made if params["reasons"] else made.assign(**_UNEXPLAINED)

    def _candidate(self, question: str) -> Candidate:
        return CANDIDATES[self.facts.candidate if question == OBESITY else POOLED]

    def _questions_read(self, question: str) -> list[str]:
        learners = self._candidate(question).learners
        indicators = INDICATORS | ROTATING if "healthnet" in learners else INDICATORS
        return [question, *(indicators.values() if learners else ())]

    def _forecast(
        self, history: pd.DataFrame, series: pd.DataFrame, question: str, reasons: bool
    ) -> pd.DataFrame:
        history = history[history["question_id"].isin(self._questions_read(question))]
        if question not in self.priors:
            self.priors[question] = fit_priors(surveyed(observed(self.pool, question)), question)
        starts = origins(observed(history, question)).merge(series)
        frames = [
            self._from_origin(history, own, question, reasons).merge(own[[*SERIES]])
            for _, own in starts.groupby("year")
        ]
        made = pd.concat(frames).reindex(columns=FORECAST.names)
        return made.sort_values(list(FORECAST.key), ignore_index=True)

    def _from_origin(
        self, history: pd.DataFrame, series: pd.DataFrame, question: str, reasons: bool
    ) -> pd.DataFrame:
        """For these series' strata in every location, since HealthNet reads neighbours."""
        candidate, year = self._candidate(question), series["year"].iloc[0] + 1
        window = self.facts.settings.network.window if candidate.learners else 1
        first = max(observed(history, question)["year"].min(), year - window) + 1
        features = build_features(history, range(first, year + 1), self.priors[question], question)
        everyone = Windows.of(features[features["year"] == year], features, window)
        chosen = everyone.rows["stratum_id"].isin(series["stratum_id"]).to_numpy()
        windows = everyone[chosen]
        corrections = {name: self.learners[name].predict(windows) for name in candidate.learners}
        made = by_horizon(windows.rows, corrected(candidate, windows.rows, corrections))
        made = self.facts.intervals[question].around(TASK, made)
        if reasons:
            return made.assign(**explain(candidate, self.learners, everyone, chosen).columns())
        return made

    def example(self) -> pd.DataFrame:
        last = int(surveyed(observed(self.pool))["year"].max())
        made_up = [(last - 1, 31.0, 29.2, 32.8, 5000), (last, 31.5, 29.7, 33.3, 5200)]
        return pd.DataFrame(
            [("OH", OBESITY, TOTAL, *row) for row in made_up], columns=HISTORY.names
        )

    def save(self, folder: Path) -> None:
        (folder / "model.json").write_text(self.facts.model_dump_json(indent=2))
        save_file(self.priors[OBESITY], folder / "priors.safetensors")
        self.pool.to_parquet(folder / "pool.parquet", index=False)
        self.answers.to_parquet(folder / "answers.parquet", index=False)
        for learner in self.learners.values():
            learner.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = Facts.model_validate_json((folder / "model.json").read_text())
        learners = CANDIDATES[facts.candidate].learners
        return cls(
            facts,
            {OBESITY: load_file(folder / "priors.safetensors")},
            pd.read_parquet(folder / "pool.parquet"),
            {name: new_learner(name, facts.settings).load(folder) for name in learners},
            pd.read_parquet(folder / "answers.parquet"),
        )
