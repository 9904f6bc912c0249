"""The trials of `phflow study surveillance`. Each gives scores by part, candidate and horizon."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd
import torch

from data_contracts.places import NATION, PLACES
from data_contracts.surveillance import ILI_VISITS
from phmodels.forecasting.scores import scores_by
from phmodels.healthnet.settings import NO_ACAM
from phmodels.surveillance.candidates import PAPER
from phmodels.surveillance.forecaster import PanelForecaster, suited_to
from phmodels.surveillance.panel import Panel, chosen_indicators, default_edges
from phmodels.surveillance.settings import Corruption, EncoderName, SurveillanceSettings
from phmodels.surveillance.windows import corrupted
from phmodels.training import seeded

PUBLISHED_WINDOW = 20
_WEEKS = pd.date_range("2010-10-09", "2017-08-26", freq="7D")  # 2010w40 to 2017w34
_STATES = sorted(PLACES.keys() - {NATION, "FL", "DC", "AS", "GU", "MP", "PR", "VI"})
_DRAWS = 5

WITHOUT_ACAM = {"network": {"acam": NO_ACAM.model_dump()}}
ABLATIONS: Mapping[str, dict[str, Any]] = {
    "no temporal attention": {"network": {"temporal_attention": False}},
    "no cross-feature attention": {"network": {"cross_feature": False}},
    "no graph convolution": {"network": {"hops": 0}},
    "one hop": {"network": {"hops": 1}},
    "no multi-scale fusion": {"network": {"fusion": False, "scales": [1]}},
    "no penalties": {"network": {"weight_penalty": 0, "smoothness": 0, "acam": {"balance": 0}}},
    "no confidence weights": {"network": {"acam": {"confidence": False}}},
    "no anomaly-aware attention": {"network": {"acam": {"anomalies": "off"}}},
    "equation 38 for 36": {"network": {"acam": {"anomalies": "scale"}}},
    "no imputation": {"network": {"acam": {"imputation": False}}},
    "no repair": {"network": {"acam": {"repair": False}}},
    "no ACAM": WITHOUT_ACAM,
}
ENCODERS = {name: {"encoder": name} for name in get_args(EncoderName)[1:]}
DAMAGE = {
    "20% removed, 2% spikes": Corruption(gaps=0.2, spikes=0.02),
    "20% removed, 5% spikes": Corruption(gaps=0.2, spikes=0.05),
}


class Experiments:
    """On the published US-states benchmark if the rows hold it, and else on all of them."""

    def __init__(self, rows: pd.DataFrame, edges: pd.DataFrame) -> None:
        self.all_rows, self.edges = rows, edges

    @cached_property
    def benchmark(self) -> pd.DataFrame | None:
        """49 states and 360 weeks. As published, a week with no providers counts as zero."""
        rows = self.all_rows
        rows = rows[rows["location"].isin(_STATES) & rows["date"].isin(_WEEKS)]
        is_whole = (rows["indicator"] == ILI_VISITS).sum() == len(_STATES) * len(_WEEKS)
        return rows.fillna({"value": 0}) if is_whole else None

    def forecaster(
        self, settings: SurveillanceSettings, candidates: Sequence[str]
    ) -> PanelForecaster:
        rows = self.all_rows if self.benchmark is None else self.benchmark
        panel = Panel.of(rows, chosen_indicators(rows, settings.indicators))
        edges = default_edges(panel.locations) if self.edges.empty else self.edges
        return PanelForecaster(
            panel, panel.adjacency(edges), suited_to(panel, settings), candidates
        )

    def scores(
        self, settings: SurveillanceSettings, candidates: Sequence[str], refit: bool = False
    ) -> pd.DataFrame:
        forecaster = self.forecaster(settings, candidates)
        rows = forecaster.leading(forecaster.backtest(refit))
        scores = scores_by(rows, "part", "candidate", "horizon")
        return scores[["rmse", "coverage"]].reset_index()

    def robustness(self, settings: SurveillanceSettings) -> pd.DataFrame:
        """HealthNet's test RMSE on intact inputs, and on inputs damaged as in its training.

        The targets stay intact, and networks with the same seed meet the same damage.
        """
        forecaster = self.forecaster(settings, [PAPER])
        panel, (validation, test) = forecaster.panel, forecaster.split()
        forecaster.fit(panel.dates[validation - 1])
        origins = list(panel.dates[max(validation - 1, test - forecaster.settings.horizon) : -1])
        actual = forecaster.leading(forecaster.actual())
        actual = actual[actual["date"] >= panel.dates[test]]

        def squared_error(values: torch.Tensor) -> pd.Series:
            forecaster.panel = replace(panel, values=values)
            rows = forecaster.forecast(origins).merge(actual)
            return ((rows["forecast"] - rows["value"]) ** 2).groupby(rows["horizon"]).mean()

        with seeded(settings.training.seed):
            draws = [corrupted(panel.values, settings.corruption) for _ in range(_DRAWS)]
        errors = {
            "intact": squared_error(panel.values),
            "damaged": pd.concat(map(squared_error, draws), axis=1).mean(axis=1),
        }
        return pd.DataFrame(errors).apply(np.sqrt).reset_index()
