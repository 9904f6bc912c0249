"""The registered `disaster-risk` model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from safetensors.torch import load_file, save_file
from scipy.special import expit

from data_contracts.contract import Contract
from data_contracts.disaster import RISK, RISK_REQUEST
from data_contracts.errors import InputError
from phmodels.disaster.features import GROUPS
from phmodels.disaster.graph import history_start
from phmodels.disaster.policy import Policy
from phmodels.disaster.reasons import explain
from phmodels.disaster.requests import by_source, made_up
from phmodels.disaster.risk_backtest import labelled, platt
from phmodels.disaster.risk_scorer import Scorer
from phmodels.disaster.salvage import Salvage, fit_salvage
from phmodels.disaster.scene import Scene, days_of, in_order
from phmodels.disaster.settings import DisasterSettings

_PERCENTILES = np.linspace(0, 1, 201)


@dataclass
class RiskModel:
    """The candidate gives the probability. Surprise, neighbours and priority are always GET's."""

    request: ClassVar[Contract] = RISK_REQUEST
    reply: ClassVar[Contract] = RISK
    params: ClassVar[dict[str, Any]] = {"policy": "", "since": ""}
    requirements: ClassVar[tuple[str, ...]] = (
        "lightgbm", "safetensors", "scikit-learn", "scipy", "shapely", "torch",
    )  # fmt: skip

    candidate: str
    settings: DisasterSettings
    calibration: dict[str, tuple[float, float]]
    scorers: dict[str, Scorer]
    salvage: Salvage

    @classmethod
    def fit(
        cls,
        candidates: list[str],
        scenes: Mapping[str, Scene],
        backtest: pd.DataFrame,
        settings: DisasterSettings,
    ) -> dict[str, Self]:
        """Fit on every settled outcome, and calibrate on all the backtest's unseen events."""
        scorers, latents = {}, []
        for source in backtest["source"].unique():
            scene, rows = scenes[source], labelled(scenes[source], settings)
            scorers[source] = scorer = Scorer.fit(scene, rows, settings)
            reading = scorer.read(scene, rows[-5000:])[1]
            scorer.unlikeliness = np.quantile(reading.unlikeliness, _PERCENTILES).tolist()
            latents.append(reading.latent)
        salvage = fit_salvage(np.concatenate(latents), settings)
        by_method = dict(list(backtest.groupby(["candidate", "source"])))
        return {
            name: cls(
                name, settings, {s: platt(by_method[name, s]) for s in scorers}, scorers, salvage
            )
            for name in candidates
        }

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        policy, since = Policy.parse(params["policy"]), _since(params["since"])
        replies = []
        for source, own in by_source(rows, self.scorers):
            events = in_order(own)
            events["wanted"] = ~events["is_history"].astype(bool) & (events["time"] >= since)
            if events["wanted"].any():
                days = days_of(events["time"])
                needed = events.iloc[history_start(days, days[events["wanted"]].min()) :]
                replies.append(self._score(source, needed.reset_index(drop=True), policy))
        if not replies:
            raise InputError("There is nothing to score: every row is history, or before `since`.")
        order = ["priority", "source", "event_id"]
        return pd.concat(replies).sort_values(order, ascending=[False, True, True])

    def _score(self, source: str, events: pd.DataFrame, policy: Policy) -> pd.DataFrame:
        scorer, (slope, intercept) = self.scorers[source], self.calibration[source]
        scene, rows = (
            Scene(events, self.settings.network.neighbours),
            np.flatnonzero(events["wanted"]),
        )
        scores, reading = scorer.read(scene, rows, GROUPS)
        log_odds = slope * scores[self.candidate] + intercept
        signals, applied = policy.signals(events.iloc[rows])
        probability, effects = expit(log_odds[:, 0]), log_odds[:, :1] - log_odds[:, 1:]
        numbers = {
            "probability": probability,
            "priority": probability * self.salvage.exposure(reading.latent, signals),
            "surprise": np.interp(reading.unlikeliness, scorer.unlikeliness, _PERCENTILES),
        }
        return events.iloc[rows].assign(
            **{
                name: values.round(6 if name != "surprise" else 3)
                for name, values in numbers.items()
            },
            reasons=explain(scene, scorer.vocabulary, rows, effects, reading.attention, applied),
        )

    def example(self) -> pd.DataFrame:
        return made_up(self.request, next(iter(self.scorers)), "2030-01-15")

    def save(self, folder: Path) -> None:
        facts = {
            "candidate": self.candidate,
            "settings": self.settings.model_dump(),
            "calibration": self.calibration,
        }
        (folder / "model.json").write_text(json.dumps(facts, indent=2))
        save_file(self.salvage.state_dict(), folder / "salvage.safetensors")
        for source, scorer in self.scorers.items():
            scorer.save(folder / source)

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / "model.json").read_text())
        settings = DisasterSettings.model_validate(facts["settings"])
        salvage = Salvage(settings).eval()
        salvage.load_state_dict(load_file(folder / "salvage.safetensors"))
        scorers = {
            source: Scorer.load(folder / source, settings) for source in facts["calibration"]
        }
        return cls(facts["candidate"], settings, facts["calibration"], scorers, salvage)


def _since(text: str) -> pd.Timestamp:
    try:
        return pd.to_datetime(text or "1700-01-01", utc=True, format="ISO8601").tz_localize(None)
    except ValueError:
        raise InputError("since must be a date such as 2024-01-31.") from None
