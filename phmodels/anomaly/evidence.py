"""How extreme a run of readings is, measured against the stream's own past departures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phmodels.anomaly.features import Context
from phmodels.anomaly.series import Floats, past, past_mean
from phmodels.anomaly.settings import Evidence

GUARD = 24
"""The newest readings stay out of the past, so that a slow rise cannot excuse itself."""
PRIOR_READINGS = 100
"""The stream's own 99th percentile counts as much as the assumed one after this many readings."""
PRIOR_GROWTH, PRIOR_DECADES = 0.35, 0.5
"""The log of the factor by which a ten times rarer departure is assumed larger, and its weight."""
SIDES = {"both": (1, -1), "up": (1,), "down": (-1,)}


class Finding(NamedTuple):
    """A detector's account of each reading."""

    strength: Floats
    """Higher is stranger, on the detector's own scale."""
    expected: Floats
    margin: Floats
    """Half the width of the range of about 90% of normal readings."""
    run: Floats
    """The number of readings, ending with this one, whose mean was judged."""
    norm: Floats
    """What that mean was set against."""

    @classmethod
    def of_points(cls, strength: Floats, expected: Floats, margin: Floats) -> "Finding":
        return cls(strength, expected, margin, np.ones(len(strength)), expected)


class _View(NamedTuple):
    run: int
    norm: Floats
    measure: Floats
    middle: Floats
    """The measure's normal value."""
    assumed: Floats
    """The distance from it that 1 run in 100 would pass, for want of a past."""


def weigh(
    context: Context, expected: Floats, spread: Floats, settings: Evidence, direction: str
) -> tuple[Floats, Floats, Floats]:
    """Each reading's strength, with the run and the norm of its strongest view."""
    views = list(_views(context, expected, spread, settings))
    strengths = np.array(
        [
            np.max([_extremity(view, side, settings) for side in SIDES[direction]], axis=0)
            for view in views
        ]
    )
    best, readings = strengths.argmax(0), np.arange(len(context))
    runs, norms = np.array([view.run for view in views]), np.array([view.norm for view in views])
    return _pool(strengths), runs[best].astype(float), norms[best, readings]


def _pool(strengths: Floats) -> Floats:
    """A real anomaly shows in several views, and a fluke more often in one."""
    return np.sort(strengths, axis=0)[-2:].mean(0)


def _views(
    context: Context, expected: Floats, spread: Floats, settings: Evidence
) -> Iterator[_View]:
    values = context.series.values
    for run in settings.runs:
        seen = past_mean(values, run, gap=0)
        # The powers are above -1/2 because neighbouring departures are seldom independent.
        length = np.arange(1, len(context) + 1).clip(max=run)
        if settings.forecast:
            error = past_mean(values - expected, run, gap=0)
            assumed = 3.4 * past_mean(spread, run, gap=0) * length**-0.35
            yield _View(run, seen - error, error, np.zeros(len(context)), assumed)
        if settings.level:
            yield _View(run, context.level, seen, context.level, 2.8 * context.scale * length**-0.3)


def _extremity(view: _View, side: int, settings: Evidence) -> Floats:
    """About -log10 of the chance of such a departure, under a Pareto tail past the 99th
    percentile. The tail passes through the stream's own largest departures, so a bursty stream
    needs a far larger burst than a steady one.
    """
    measure, middle = side * view.measure, side * view.middle
    start, growth = view.assumed, np.full(len(measure), PRIOR_GROWTH)
    if settings.own_tails:
        earlier = past(measure, settings.memory, GUARD + view.run)
        count = np.nan_to_num(np.asarray(earlier.count()))
        high, rare, record = (
            np.fmax(np.asarray(value) - middle, view.assumed / 4)
            for value in (earlier.quantile(0.99), earlier.quantile(0.999), earlier.max())
        )
        trust = count / (count + PRIOR_READINGS)
        start = trust * high + (1 - trust) * view.assumed
        record_decades = np.log10(count.clip(100) / 100)
        decades = (record_decades + record_decades.clip(max=1)) / 2
        rise = np.log(np.sqrt(rare * record) / high)
        growth = (rise + PRIOR_GROWTH * PRIOR_DECADES) / (decades + PRIOR_DECADES)
    ratio = np.nan_to_num((measure - middle) / start).clip(0)
    return np.where(ratio < 1, 2 * ratio, 2 + np.log(ratio.clip(1)) / growth)
