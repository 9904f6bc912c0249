"""The registered `surveillance-forecast` model."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from data_contracts.cadence import CADENCES, Cadence
from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.surveillance import FORECAST, OBSERVATIONS
from phmodels.forecasting.explanation import Explanation
from phmodels.forecasting.intervals import Intervals
from phmodels.surveillance.candidates import CANDIDATES, TASK
from phmodels.surveillance.fitted import Fitted
from phmodels.surveillance.forecaster import PanelForecaster
from phmodels.surveillance.outlook import Outlook
from phmodels.surveillance.panel import Panel
from phmodels.surveillance.settings import SurveillanceSettings


@dataclass
class SurveillanceModel:
    """A fitted candidate, with the size and season of each location it knows, and their graph.

    It holds no history: a forecast reads the request alone, its neighbours' rows included.
    """

    request: ClassVar[Contract] = OBSERVATIONS
    reply: ClassVar[Contract] = FORECAST
    requirements: ClassVar[tuple[str, ...]] = ("lightgbm", "safetensors", "shap", "torch")

    candidate: str
    fitted: Fitted
    intervals: Intervals
    cadence: Cadence
    locations: pd.Index
    edges: pd.DataFrame

    @classmethod
    def fit(
        cls, forecaster: PanelForecaster, edges: pd.DataFrame, backtest: pd.DataFrame
    ) -> dict[str, Self]:
        """Fit the candidates on all periods, with intervals set by all their backtest errors."""
        panel = forecaster.panel
        forecaster.fit(panel.dates[-1])
        return {
            name: cls(
                name,
                forecaster.fitted,
                Intervals.calibrate(TASK, backtest[backtest["candidate"] == name]),
                panel.cadence,
                panel.locations,
                edges,
            )
            for name in forecaster.candidates
        }

    @property
    def params(self) -> dict[str, Any]:
        return {"horizon": self.fitted.settings.horizon, "reasons": True}

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        settings, horizon = self.fitted.settings, params["horizon"]
        if not 1 <= horizon <= settings.horizon:
            raise InputError(f"horizon must be from 1 to {settings.horizon} {self.cadence.unit}s.")
        panel = Panel.of(rows, settings.indicators, self.cadence)
        cutter = self.fitted.cutter(panel, self.locations.get_indexer(panel.locations))
        outlook = Outlook(self.candidate, self.fitted, cutter, panel.adjacency(self.edges), horizon)
        reply = self.intervals.around(TASK, outlook.rows()).assign(reasons="", explanation="")
        explanation = outlook.explanation() if params["reasons"] else None
        for at, indicator in enumerate(panel.indicators):
            own, digits = (reply["indicator"] == indicator).to_numpy(), self._digits(at)
            numbers = reply.loc[own, ["forecast", "low", "high"]].round(digits + 2)
            floor = 0 if cutter.seasons.logged[at] else None
            reply.loc[own, numbers.columns] = numbers.clip(floor, settings.ceiling(indicator))
            if explanation and own.any():
                part = Explanation(*(field[own] for field in vars(explanation).values()))
                reply.loc[own, ["reasons", "explanation"]] = list(
                    zip(*part.columns(digits).values(), strict=True)
                )
        return reply

    def _digits(self, indicator: int) -> int:
        """Decimals that show three figures of a middling series."""
        size = self.fitted.seasons.size[:, indicator].nanmedian().nan_to_num(1).item()
        return min(12, max(0, 2 - math.floor(math.log10(size))))

    def example(self) -> pd.DataFrame:
        step = pd.DateOffset(months=12 // self.cadence.per_year, weeks=self.cadence.per_year // 52)
        return pd.DataFrame(
            {
                "location": self.locations[0],
                "indicator": self.fitted.settings.indicators[0],
                "date": [pd.Timestamp("2022-01-01") + step * n for n in range(3)],
                "value": [20.0, 24.0, 31.0],
            }
        )

    def save(self, folder: Path) -> None:
        facts = {
            "candidate": self.candidate,
            "settings": self.fitted.settings.model_dump(),
            "intervals": self.intervals.model_dump(),
            "unit": self.cadence.unit,
            "locations": list(self.locations),
        }
        (folder / "model.json").write_text(json.dumps(facts, indent=2))
        self.edges.to_parquet(folder / "edges.parquet", index=False)
        self.fitted.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / "model.json").read_text())
        settings = SurveillanceSettings.model_validate(facts["settings"])
        return cls(
            facts["candidate"],
            Fitted.load(folder, CANDIDATES[facts["candidate"]].methods, settings),
            Intervals.model_validate(facts["intervals"]),
            CADENCES[facts["unit"]],
            pd.Index(facts["locations"]),
            pd.read_parquet(folder / "edges.parquet"),
        )
