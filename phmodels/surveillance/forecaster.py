"""All candidates as one `Forecaster`, and the periods on which they are judged."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from data_contracts.errors import InputError
from phmodels.forecasting.backtest import Fold, backtest
from phmodels.surveillance.candidates import CANDIDATES, LAST_YEAR, NAIVE, TASK, methods_of
from phmodels.surveillance.fitted import Fitted
from phmodels.surveillance.panel import Panel
from phmodels.surveillance.settings import SurveillanceSettings
from phmodels.surveillance.windows import Cutter, Windows
from phmodels.training import OnEpoch

MIN_PERIODS = 10
_AT_ONCE = 4000  # series in one pass through the network
_LEAST_ORIGINS = 60
_RECALIBRATIONS = 8
_PERCENTAGE = re.compile(r"(^|_)(per_?cent(age)?|pct|positivity)(_|$)|^percent")


def suited_to(panel: Panel, settings: SurveillanceSettings) -> SurveillanceSettings:
    """With the indicators named, and no longer a horizon or window than the history supports."""
    periods = len(panel.dates)
    if periods < MIN_PERIODS:
        raise InputError(
            f"Training needs at least {MIN_PERIODS} {panel.cadence.unit}s; the table has {periods}."
        )
    changes = {
        "indicators": list(panel.indicators),
        "percentages": _percentages(panel, settings.percentages),
        "horizon": min(settings.horizon, periods // 4),
        "window": min(settings.window, max(3, periods // 4)),
    }
    return settings.model_copy(update=changes)


def _percentages(panel: Panel, named: Sequence[str]) -> list[str]:
    """A name is not enough: a percent change can be negative, and occupancy can pass 100%."""
    leaves_range = ((panel.values < 0) | (panel.values > 100)).any(0).any(0)
    return [
        name
        for name, leaves in zip(panel.indicators, leaves_range, strict=True)
        if not leaves and (name in named or _PERCENTAGE.search(name))
    ]


@dataclass
class PanelForecaster:
    panel: Panel
    adjacency: Tensor
    settings: SurveillanceSettings
    candidates: Sequence[str] = tuple(CANDIDATES)
    on_fit: Callable[[pd.Timestamp], OnEpoch | None] = lambda until: None
    fitted: Fitted = field(init=False)
    _learned: Tensor = field(init=False)

    def fit(self, until: pd.Timestamp) -> None:
        methods, periods = methods_of(self.candidates), int((self.panel.dates <= until).sum())
        self._learned = self.panel.established(periods)
        self._learned[0] = True  # without the first indicator there would be no champion
        self.fitted = Fitted.fit(
            methods, self.panel, periods, self.adjacency, self.settings, self.on_fit(until)
        )

    def forecast(self, origins: Sequence[pd.Timestamp]) -> pd.DataFrame:
        cutter = self.fitted.cutter(self.panel, np.arange(len(self.panel.locations)))
        positions = torch.tensor(self.panel.dates.get_indexer(pd.DatetimeIndex([*origins])))
        chunks = positions.split(max(1, _AT_ONCE // cutter.seasons.size.numel()))
        return pd.concat([rows for chunk in chunks for rows in self._from(cutter, chunk)])

    def split(self) -> tuple[int, int]:
        """The first period of the validation part, and of the test part."""
        periods, settings = len(self.panel.dates), self.settings
        test = int(periods * (1 - settings.test_share))
        return min(
            round(periods * (1 - settings.test_share - settings.validation_share)), test - 1
        ), test

    def backtest(self, refit: bool = True) -> pd.DataFrame:
        """Fit on the oldest periods and forecast the validation part; then fit again for the test.

        Without `refit`, the first fit serves both.
        """
        dates, (validation, test) = self.panel.dates, self.split()
        parts = dict.fromkeys(dates[validation:test], "validation")
        parts |= dict.fromkeys(dates[test:], "test")
        # The second fit must precede the first origin from which a test period is forecast.
        second = max(validation, test - self.settings.horizon)
        folds = self._folds(range(validation - 1, second), True)
        folds += self._folds(range(second, len(dates) - 1), refit)
        rows = backtest(TASK, self, self.actual(), parts, folds)
        ceilings = {name: self.settings.ceiling(name) for name in self.panel.indicators}
        rows["high"] = np.minimum(rows["high"], rows["indicator"].map(ceilings))
        if lacking := set(parts.values()) - set(self.leading(rows)["part"].unique()):
            span = [date for date, part in parts.items() if part == max(lacking)]
            raise InputError(
                f"{self.panel.indicators[0]} has no value to score from {span[0]:%Y-%m-%d} to "
                f"{span[-1]:%Y-%m-%d}, or none before. Set surveillance.indicators."
            )
        return rows

    def leading(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows of the indicator that decides: errors in different units cannot be pooled."""
        return rows[rows["indicator"] == self.panel.indicators[0]]

    @property
    def scored(self) -> np.ndarray:
        """The locations that the backtest keeps: all, or an even sample of a large panel."""
        counted = np.flatnonzero(self.panel.counted)
        origins = min(_LEAST_ORIGINS, len(self.panel.dates))
        each = len(self.panel.indicators) * self.settings.horizon * origins
        return counted[:: math.ceil(len(counted) * each / self.settings.most_scored)]

    def actual(self) -> pd.DataFrame:
        """The values of the series that the backtest keeps."""
        rows = self.panel.rows(np.flatnonzero(self._scored_series.any(1)))
        locations = self.panel.locations.get_indexer(pd.Index(rows["location"]))
        indicators = self.panel.indicators.get_indexer(pd.Index(rows["indicator"]))
        return rows[self._scored_series.numpy()[locations, indicators]]

    @property
    def _scored_series(self) -> Tensor:
        """[N, M]: those of the scored locations, and any that only the nation reports."""
        places = np.isin(range(len(self.panel.locations)), self.scored) | ~self.panel.counted
        return self.panel.counted_series() & torch.tensor(places)[:, None]

    def _folds(self, origins: range, refit: bool) -> list[Fold]:
        settings = self.settings
        periods = len(self.panel.dates) * (settings.validation_share + settings.test_share)
        rows = len(self.scored) * len(self.panel.indicators) * settings.horizon * periods
        thinned = np.array(origins[:: math.ceil(rows / settings.most_scored)], int)
        groups = np.array_split(thinned, min(_RECALIBRATIONS, math.ceil(len(thinned) / 6)))
        return [
            Fold(list(self.panel.dates[group]), refit and not at) for at, group in enumerate(groups)
        ]

    def _from(self, cutter: Cutter, origins: Tensor) -> list[pd.DataFrame]:
        windows = cutter.at(origins)
        made = {
            method: method_forecast(self.fitted, method, cutter, origins, windows, self.adjacency)
            for method in methods_of(self.candidates)
        }
        kept = ~cutter.last_value(origins).isnan()
        # The errors of an indicator that this fit hardly saw would spoil its later intervals.
        kept &= (self._scored_series & self._learned)[..., None]
        keys, at = forecast_keys(self.panel, origins, kept, self.settings.horizon)
        frames = []
        for name in self.candidates:
            point = torch.stack([made[method] for method in CANDIDATES[name].methods]).mean(0)
            spread = self.fitted.spread(point, windows)
            columns = {
                "forecast": point[at].double().numpy(),
                "spread": spread[at].double().numpy(),
            }
            frames.append(keys.assign(candidate=name, **columns))
        return frames


def method_forecast(
    fitted: Fitted, method: str, cutter: Cutter, origins: Tensor, windows: Windows, graph: Tensor
) -> Tensor:
    """[B, N, M, H], in the data's units."""
    if method == NAIVE:
        return cutter.last_value(origins).expand_as(windows.season_ahead)
    if method == LAST_YEAR:
        return cutter.last_year(origins)
    return fitted.forecast(method, windows, graph)


def forecast_keys(
    panel: Panel, origins: Tensor, kept: Tensor, horizon: int
) -> tuple[pd.DataFrame, tuple[Tensor, ...]]:
    """A row for each horizon of the `kept` [B, N, M, 1] series, and the index of its forecast."""
    at = kept.expand(-1, -1, -1, horizon).nonzero(as_tuple=True)
    origin, location, indicator, step = (index.numpy() for index in at)
    keys = {
        "location": panel.locations[location],
        "indicator": panel.indicators[indicator],
        "date": panel.calendar[origins.numpy()[origin] + step + 1],
        "horizon": step + 1,
    }
    return pd.DataFrame(keys), at
