"""What is known of a stream just before each of its readings. All of it is free of units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phmodels.anomaly.series import DAY, WEEK, Flags, Floats, Series, past, past_mean

SPAN = 750
"""Readings that set the usual level and scale."""
REACH = 6100
"""Readings that a season may lie back: three weeks of five-minute readings."""
TRACK_RECORD = 256
LOOKBACK = max(4 * SPAN, REACH) + TRACK_RECORD + 1
"""No feature depends on a reading further back than this."""

SEASONS = (DAY * np.arange(1.0, 6), WEEK * np.arange(1.0, 4), 52 * WEEK * np.arange(1.0, 4))
REFERENCES, TOKEN_SIZE, STEP_SIZE, FACTS = 5 + len(SEASONS), 5, 3, 4
SHAPE_SIZE = 4 + REFERENCES
_LIMIT = 1e4


@dataclass(eq=False)
class Context:
    """Every array has a row per reading, made from the earlier readings alone."""

    series: Series
    window: int

    def __len__(self) -> int:
        return len(self.series.values)

    @cached_property
    def step(self) -> Floats:
        """The usual seconds between readings."""
        return np.asarray(past(np.diff(self.series.times, prepend=np.nan), 15, gap=0).median())

    @cached_property
    def whole(self) -> Flags:
        return np.asarray(past(self.series.values % 1, SPAN).max() == 0)

    @cached_property
    def unsigned(self) -> Flags:
        return np.asarray(past(self.series.values, SPAN).min() >= 0)

    @cached_property
    def median(self) -> Floats:
        return np.asarray(past(self.series.values, SPAN).median())

    @cached_property
    def resolution(self) -> Floats:
        """The least spread believed: one more case in a run of zeros is no great surprise."""
        return np.where(self.whole, 0.5, 1e-7 * np.abs(self.median) + 1e-12)

    @cached_property
    def _tamed(self) -> Floats:
        """The readings with extremes pulled in, so that an anomaly does not become the norm."""
        values = self.series.values
        reach = 4 * np.hypot(past_mean(np.abs(values - self.median), SPAN), self.resolution)
        pulled_in = np.clip(values, self.median - reach, self.median + reach)
        return np.where(np.arange(len(self)) < 8, values, pulled_in)

    @cached_property
    def level(self) -> Floats:
        return past_mean(self._tamed, SPAN)

    @cached_property
    def scale(self) -> Floats:
        """The usual distance from the level, as a standard deviation."""
        distance = np.nan_to_num(past_mean(np.abs(self._tamed - self.level), SPAN))
        return np.hypot(1.25 * distance, self.resolution)

    @cached_property
    def references(self) -> Floats:
        """Simple forecasts (readings, REFERENCES); NaN for a season that the past lacks."""
        values = self.series.values
        recent = [np.asarray(past(values, length).median()) for length in (1, 7, 48)]
        seasonal = [self._same_time(lags) for lags in SEASONS]
        return np.column_stack([*recent, self.median, self.level, *seasonal])

    def _same_time(self, lags: Floats) -> Floats:
        """The median of the readings these many seconds ago."""
        times, values = self.series
        wanted, slack = times[:, None] - lags, np.nan_to_num(self.step)[:, None] / 2
        found = np.searchsorted(times, wanted - slack)
        back = np.arange(len(self))[:, None] - found
        usable = (times[found] <= wanted + slack) & (back > 5) & (back < REACH)
        ordered, count = np.sort(np.where(usable, values[found], np.nan)), usable.sum(1)
        rows = np.arange(len(self))
        return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2

    def scaled(self, values: Floats) -> Floats:
        """As distances from each reading's level."""
        return self._in_scales((values.T - self.level).T)

    def _in_scales(self, amounts: Floats) -> Floats:
        return np.nan_to_num((amounts.T / self.scale).T).clip(-_LIMIT, _LIMIT)

    def _newest(self, count: int, gap: int) -> Floats:
        padded = np.concatenate([np.full(count - 1 + gap, np.nan), self.series.values])
        return sliding_window_view(padded, count)[: len(self)]

    @cached_property
    def inputs(self) -> dict[str, Floats]:
        """The network's inputs."""
        errors = self.series.values[:, None] - self.references
        usual = past_mean(np.abs(errors), TRACK_RECORD)
        miss = self._in_scales(np.where(np.isnan(usual), self.scale[:, None], usual)) + 1e-3
        tokens = (
            np.arcsinh(self.scaled(self.references)),
            np.log(miss),
            np.log(self._in_scales(past_mean(np.abs(errors), 12)) / miss + 0.1),
            np.arcsinh(self._in_scales(past_mean(errors, 4)) / miss),
            np.arcsinh(self._in_scales(past_mean(errors, 1)) / miss),
        )
        newest = self._newest(self.window + 1, gap=1)
        steps = (
            np.arcsinh(self.scaled(newest[:, 1:])),
            np.arcsinh(self._in_scales(np.diff(newest)) / miss[:, :1]),
            np.isfinite(newest[:, 1:]),
        )
        floor = self._in_scales(self.resolution)
        seen = np.log10(np.arange(len(self)).clip(1, SPAN)) - 2
        facts = (seen, floor, self.whole, np.arcsinh(self._in_scales(self.level)) * self.whole)
        arrays = {
            "steps": np.stack(steps, -1),
            "tokens": np.stack(tokens, -1),
            "facts": np.stack(facts, -1),
            "references": self.scaled(self.references),
            "absent": np.isnan(self.references) & (np.arange(REFERENCES) > 0),
            "miss": miss,
            "floor": floor,
        }
        return {name: array.astype(np.float32) for name, array in arrays.items()}

    @cached_property
    def shape(self) -> Floats:
        """The learned baselines' inputs: the reading, those before it, and its departures."""
        departures = self._in_scales(self.series.values[:, None] - self.references)
        return np.arcsinh(np.hstack([self.scaled(self._newest(4, gap=0)), departures]))
