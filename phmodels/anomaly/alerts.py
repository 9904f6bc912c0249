"""From a detector's strengths to scores that mean a false-alarm rate, and on to alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from phmodels.anomaly.features import Context
from phmodels.anomaly.lessons import WARM_UP
from phmodels.anomaly.series import HOUR, YEAR, Flags, Floats
from phmodels.anomaly.settings import Alerts

COOLDOWN_READINGS = 720
"""A cooldown also ends after this many readings, which bounds the history needed."""


class _Recent(pd.api.indexers.BaseIndexer):
    starts: Floats

    def get_window_bounds(
        self,
        num_values: int = 0,
        min_periods: int | None = None,
        center: bool | None = None,
        closed: str | None = None,
        step: int | None = None,
    ) -> tuple[Any, Any]:
        return self.starts, np.arange(num_values)


def recent_peak(times: Floats, values: Floats, hours: float) -> Floats:
    """The highest value in the cooldown before each reading; NaN if there is none."""
    positions = np.arange(len(times))
    starts = np.searchsorted(times, times - hours * HOUR, "right")
    window = _Recent(starts=starts.clip(positions - COOLDOWN_READINGS, positions))
    return np.asarray(pd.Series(values).rolling(window, min_periods=1).max())


def _is_fast(context: Context, hours: float) -> Flags:
    return context.step < hours * HOUR


@dataclass
class Rarity:
    """For streams faster and slower than the cooldown, the strengths that normal readings newly
    pass at known rates: a list of strengths, and a list of -log10(rate).
    """

    fast: list[list[float]]
    slow: list[list[float]]
    hours: float

    @classmethod
    def fit(cls, contexts: Sequence[Context], strengths: Sequence[Floats], hours: float) -> Self:
        parts = []
        for context, strength in zip(contexts, strengths, strict=True):
            repeat = strength <= recent_peak(context.series.times, strength, hours)
            parts.append(np.array([strength, repeat, _is_fast(context, hours)])[:, WARM_UP:])
        strength, repeat, fast = np.hstack(parts)
        # With a cooldown of nothing or of weeks, one of the groups is empty and takes the other's.
        groups = (fast == speed if (fast == speed).any() else fast >= 0 for speed in (1, 0))
        first, second = (_knots(strength[group], repeat[group] > 0) for group in groups)
        return cls(first, second, hours)

    def scores(self, context: Context, strength: Floats, threshold: Floats) -> tuple[Floats, Flags]:
        """Each reading's score, which is held down for a repeat, and whether it is an alert.

        Only a step up in order of magnitude is news. So a reading alerts if it is more whole
        points past the threshold than any in the cooldown before it, and its score stands if it
        alerts or reaches a higher whole number than they did.
        """
        fast, slow = (_through(strength, *knots) for knots in (self.fast, self.slow))
        score = np.where(_is_fast(context, self.hours), fast, slow)
        score[:WARM_UP] = 0
        peak = np.nan_to_num(recent_peak(context.series.times, score, self.hours), nan=-1)
        alert = np.floor(score - threshold) > np.floor(peak - threshold).clip(-1)
        repeat = ~alert & (np.floor(score) <= np.floor(peak))
        return np.where(repeat, np.minimum(score, 1 + score / 20), score), alert


def _knots(strength: Floats, repeat: Flags) -> list[list[float]]:
    fresh = np.sort(strength[~repeat])[::-1]
    ranks = np.unique(np.geomspace(min(16, len(fresh)), len(fresh), 12).astype(int))[::-1]
    levels, first = np.unique(np.r_[strength.min() - 1e-6, fresh[ranks - 1]], return_index=True)
    return [levels.tolist(), np.r_[0, np.log10(len(strength) / ranks)][first].tolist()]


def _through(strength: Floats, levels: list[float], scores: list[float]) -> Floats:
    """Past the last knot the score goes on at the slope of the last ones, ever more slowly."""
    back = max(0, len(levels) - 5)
    slope = (scores[-1] - scores[back]) / (levels[-1] - levels[back])
    beyond = np.log1p((strength - levels[-1]).clip(0) * slope)
    return np.asarray(np.interp(strength, levels, scores) + beyond)


def allowed_rate(context: Context, budget: Alerts) -> Floats:
    """False alarms per reading: the stricter of the budget's two limits."""
    return np.fmin(budget.false_alarms_per_year * context.step / YEAR, budget.false_alarm_share)
