"""One candidate's forecasts from a panel's newest period, and their SHAP values."""

from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from phmodels.forecasting.explanation import Explanation
from phmodels.healthnet.graph import over_neighbours
from phmodels.surveillance.candidates import CANDIDATES, LAST_YEAR, NAIVE
from phmodels.surveillance.fitted import Fitted
from phmodels.surveillance.forecaster import forecast_keys, method_forecast
from phmodels.surveillance.seasons import from_scale
from phmodels.surveillance.windows import Cutter, Windows

SEASON, LEVEL, ELSEWHERE = "season", "recent level", "other locations"


class Outlook:
    """`keys` names each forecast. A series with no value at all has none."""

    def __init__(
        self, candidate: str, fitted: Fitted, cutter: Cutter, adjacency: Tensor, horizon: int
    ) -> None:
        self.methods, self.fitted = CANDIDATES[candidate].methods, fitted
        self.cutter, self.adjacency = cutter, adjacency
        self.origin = torch.tensor([len(cutter.panel.dates) - 1])
        self.windows = cutter.at(self.origin)
        started = ~cutter.last_value(self.origin).isnan()
        self.keys, self.at = forecast_keys(cutter.panel, self.origin, started, horizon)
        unit = cutter.panel.cadence.unit
        self.lags = {
            f"last {unit}": slice(-1, None),
            f"3 {unit}s before it": slice(-4, -1),
            f"earlier {unit}s": slice(None, -4),
        }

    @cached_property
    def point(self) -> Tensor:
        return self._without(frozenset())

    def rows(self) -> pd.DataFrame:
        """The keys with `forecast`, `spread`, and how long each series has been silent."""
        panel = self.cutter.panel
        newest = panel.last_reported[:, -1][self.at[1:3]].numpy()
        return self.keys.assign(
            forecast=self._flat(self.point),
            spread=self._flat(self.fitted.spread(self.point, self.windows)),
            last_reported=panel.dates[newest],
            stopped=len(panel.dates) - 1 - newest >= self.fitted.settings.stopped_after,
        )

    def explanation(self) -> Explanation:
        """The reference is a series alone, at its usual level, with no season and no departure.

        The inputs are on the working scale; that of the other locations is the neighbours' last.
        """
        windows = self.windows
        departures = windows.departures.mT * windows.unit
        inputs = {
            SEASON: windows.season_ahead * windows.unit,
            LEVEL: windows.level - self._usual,
            **{name: departures[..., at].nanmean(-1, True) for name, at in self.lags.items()},
            ELSEWHERE: over_neighbours(self.adjacency, departures[..., -1:].nan_to_num()),
        }
        table = pd.DataFrame({name: self._flat(values) for name, values in inputs.items()})
        return Explanation.of(lambda hidden: self._flat(self._without(hidden)), table)

    @property
    def _usual(self) -> Tensor:
        return self.cutter.seasons.usual[None, ..., None]

    def _flat(self, values: Tensor) -> np.ndarray:
        return values.expand_as(self.windows.season_ahead)[self.at].double().numpy()

    def _without(self, hidden: frozenset[str]) -> Tensor:
        """[1, N, M, H], with these inputs at their reference."""
        windows, graph, made = self._masked(hidden), self.adjacency, []
        if ELSEWHERE in hidden:
            windows, graph = windows.alone(), torch.zeros(1, 1)
        last, _, earlier = self.lags
        for method in self.methods:
            if {NAIVE: last, LAST_YEAR: earlier}.get(method) in hidden:
                usual = from_scale(self._usual, windows.logged) * self.windows.size
                made.append(usual.expand_as(self.windows.season_ahead))
            else:
                given = self.windows if method in (NAIVE, LAST_YEAR) else windows
                own = method_forecast(self.fitted, method, self.cutter, self.origin, given, graph)
                made.append(own.reshape_as(self.windows.season_ahead))
        return torch.stack(made).mean(0)

    def _masked(self, hidden: frozenset[str]) -> Windows:
        windows = self.windows._replace(departures=self.windows.departures.clone())
        for name in self.lags.keys() & hidden:
            windows.departures[:, :, self.lags[name]] = 0
        if LEVEL in hidden:
            windows = windows._replace(level=self._usual)
        if SEASON in hidden:
            parts = ("season", "season_ahead", "phase")
            windows = windows._replace(**{part: 0 * getattr(windows, part) for part in parts})
        return windows
