"""The registered `event-forecast` model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from safetensors.torch import load_file, save_file

from data_contracts.contract import Contract
from data_contracts.disaster import FORECAST, FORECAST_REQUEST, MONTHS_AHEAD
from data_contracts.errors import InputError
from phmodels.disaster.counts import Asks, Counts, countable
from phmodels.disaster.features import Vocabulary
from phmodels.disaster.forecast_network import ForecastNetwork
from phmodels.disaster.forecaster import INTERVAL, Forecaster, month_names
from phmodels.disaster.requests import by_source, made_up
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import DisasterSettings

LEAST_HISTORY = 3
"""Months that a request must span."""


@dataclass
class ForecastModel:
    """It holds weights only. The rates come from the history in each request."""

    request: ClassVar[Contract] = FORECAST_REQUEST
    reply: ClassVar[Contract] = FORECAST
    params: ClassVar[dict[str, Any]] = {"horizon": 3}
    requirements: ClassVar[tuple[str, ...]] = ("safetensors", "scipy", "torch")

    candidate: str
    settings: DisasterSettings
    forecasters: dict[str, Forecaster]

    @classmethod
    def fit(
        cls, candidates: list[str], counts: Mapping[str, Counts], settings: DisasterSettings
    ) -> dict[str, Self]:
        fitted = {name: Forecaster.fit(own, own.complete, settings) for name, own in counts.items()}
        return {name: cls(name, settings, fitted) for name in candidates}

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        if not 1 <= params["horizon"] <= MONTHS_AHEAD:
            raise InputError(f"horizon must be from 1 to {MONTHS_AHEAD} months.")
        sources = by_source(rows, self.forecasters)
        return pd.concat([self._forecast(*source, params["horizon"]) for source in sources])

    def _forecast(self, source: str, events: pd.DataFrame, horizon: int) -> pd.DataFrame:
        """The months after the newest event's. If that month has only begun, it is not counted."""
        events = events[~events["event_type"].isin(self.settings.excluded_types)]
        events, neighbours = countable(events), self.settings.network.neighbours
        counts = Counts(Scene(events, neighbours)) if len(events) else None
        if not counts or counts.complete + 1 - counts.first < LEAST_HISTORY:
            raise InputError(
                f"Too little history: {source}'s events must span {LEAST_HISTORY} months, "
                "since their last break of over a year."
            )
        steps = np.arange(1, horizon + 1)
        asks = Asks(np.full(horizon, counts.complete + 1), steps + counts.last - counts.complete)
        futures = self.forecasters[source].futures(self.candidate, counts, asks)
        axes: list[Any] = [counts.scene.areas, month_names(asks.target), counts.types]
        cells = pd.MultiIndex.from_product(axes, names=["area", "period", "event_type"])
        low, high = (futures.quantile(share).ravel() for share in INTERVAL)
        return (
            cells.to_frame(index=False)
            .assign(source=source, expected=futures.rate.mean(0, float).ravel().round(6))
            .assign(low=low, high=high, horizon=steps[cells.codes[1]])
            .sort_values(list(FORECAST.key))
        )

    def example(self) -> pd.DataFrame:
        return made_up(self.request, next(iter(self.forecasters)), "2030-01-15", "2030-06-28")

    def save(self, folder: Path) -> None:
        facts = {
            "candidate": self.candidate,
            "settings": self.settings.model_dump(),
            "sources": {
                source: {"shape": own.shape, "vocabulary": own.vocabulary.model_dump()}
                for source, own in self.forecasters.items()
            },
        }
        (folder / "model.json").write_text(json.dumps(facts))
        for source, own in self.forecasters.items():
            save_file(own.network.state_dict(), folder / f"{source}.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / "model.json").read_text())
        settings, forecasters = DisasterSettings.model_validate(facts["settings"]), {}
        for source, own in facts["sources"].items():
            vocabulary = Vocabulary.model_validate(own["vocabulary"])
            network = ForecastNetwork(vocabulary, settings.network)
            network.load_state_dict(load_file(folder / f"{source}.safetensors"))
            forecasters[source] = Forecaster(vocabulary, own["shape"], network)
        return cls(facts["candidate"], settings, forecasters)
