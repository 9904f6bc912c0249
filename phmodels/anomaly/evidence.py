"""How extreme a run of readings is, measured against the stream's own past departures."""

from typing import NamedTuple

import numpy as np

from phmodels.anomaly.features import Context
from phmodels.anomaly.series import Floats, past, past_mean
from phmodels.anomaly.settings import Evidence

GUARD = 24
"""The newest readings stay out of the past, so that a slow rise cannot excuse itself."""
PRIOR_READINGS = 100
"""The stream's own 99th percentile counts as much as the assumed one after this many readings."""
PRIOR_GROWTH, PRIOR_DECADES = 0.6, 0.5
"""The log of the factor by which a ten times rarer departure is assumed larger, and its weight."""
OVERLAP = 0.03
"""Long runs overlap, so their past holds fewer cases than it seems to; this discounts them."""
TREND_READINGS = 300
"""A stream is trending if 70% of this many readings lie on one side of its usual level."""
FORESEEN = 0.5
"""In a trend, how much stranger a run may look against the level than against the forecast."""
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
    scales = [_level_views(context, settings.runs)] if settings.level else []
    if settings.forecast:
        scales.insert(0, _forecast_views(context, expected, spread, settings.runs))
    strengths = np.vstack(
        [
            np.max([_sustained(views, side, settings) for side in SIDES[direction]], axis=0)
            for views in scales
        ]
    )
    if settings.forecast and settings.level:
        # A trend is always off its usual level, so there only what the forecast missed is news.
        side = np.nan_to_num(np.sign(context.series.values - context.level))
        trending = np.abs(past_mean(side, min(TREND_READINGS, settings.memory), gap=0)) > 0.4
        forecast, level = np.split(strengths, 2)
        np.minimum(level, forecast.max(0) + FORESEEN, out=level, where=trending)
    views, best = [view for views in scales for view in views], strengths.argmax(0)
    runs, norms = np.array([view.run for view in views]), np.array([view.norm for view in views])
    return _pool(strengths), runs[best].astype(float), norms[best, np.arange(len(context))]


def _pool(strengths: Floats) -> Floats:
    """The strongest four, weighted by rank: an anomaly shows in several views, a fluke in one."""
    strongest = np.sort(strengths, axis=0)[-4:]
    return np.average(strongest, axis=0, weights=np.arange(1, 5)[-len(strongest) :])


def _forecast_views(
    context: Context, expected: Floats, spread: Floats, runs: list[int]
) -> list[_View]:
    views, values = [], context.series.values
    for run in sorted(runs):
        error, norm, width = (
            past_mean(x, run, gap=0) for x in (values - expected, expected, spread)
        )
        assumed = 3.4 * width * _lengths(context, run) ** -0.35
        views.append(_View(run, norm, error, np.zeros(len(context)), assumed))
    return views


def _level_views(context: Context, runs: list[int]) -> list[_View]:
    views, level = [], context.level
    for run in sorted(runs):
        assumed = 2.8 * context.scale * _lengths(context, run) ** -0.3
        views.append(
            _View(run, level, past_mean(context.series.values, run, gap=0), level, assumed)
        )
    return views


def _lengths(context: Context, run: int) -> Floats:
    """Their powers above are weaker than -1/2, as neighbouring departures go together."""
    return np.arange(1.0, len(context) + 1).clip(max=run)


def _sustained(views: list[_View], side: int, settings: Evidence) -> Floats:
    """A run departs no further than the shorter runs that end it, so it is over once they are."""
    departures = np.minimum.accumulate([side * (view.measure - view.middle) for view in views])
    pairs = zip(views, departures, strict=True)
    return np.array([_extremity(view, side, departure, settings) for view, departure in pairs])


def _extremity(view: _View, side: int, departure: Floats, settings: Evidence) -> Floats:
    """About -log10 of the chance of such a departure, under a Pareto tail past the 99th
    percentile. The tail passes through the stream's own largest departures, so a bursty stream
    needs a far larger burst than a steady one.
    """
    measure, middle = side * view.measure, side * view.middle
    start, growth = view.assumed, np.full(len(measure), PRIOR_GROWTH)
    if settings.own_tails:
        # Half of the tail comes from the newest quarter, so that an old incident fades.
        earlier, lately = (past(measure, settings.memory // n, GUARD + view.run) for n in (1, 4))
        count, late_count = (np.nan_to_num(np.asarray(w.count())) for w in (earlier, lately))
        high = np.fmax(np.asarray(earlier.quantile(0.99)) - middle, view.assumed / 4)
        record, late_record = (
            np.fmax(np.asarray(w.max()) - middle, high) for w in (earlier, lately)
        )
        trust = count / (count + PRIOR_READINGS)
        start = trust * high + (1 - trust) * view.assumed
        decades = np.log10(np.sqrt(count * late_count).clip(100) / 100)
        rise = np.log(np.sqrt(record * late_record) / high)
        growth = (rise + PRIOR_GROWTH * PRIOR_DECADES) / (decades + PRIOR_DECADES)
    ratio = np.nan_to_num(departure / start).clip(0)
    return np.where(ratio < 1, 2 * ratio, 2 + np.log(ratio.clip(1)) / growth) * view.run**-OVERLAP
