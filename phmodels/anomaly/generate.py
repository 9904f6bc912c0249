"""Made-up normal streams, and anomalies to inject into any stream."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from phmodels.anomaly.series import DAY, HOUR, WEEK, YEAR, Floats, Series

CADENCES = ((300, 8000), (WEEK, 210), (1800, 3500), (WEEK, 210), (HOUR, 2500), (DAY, 500))
"""Seconds between readings, and the number of readings."""
KINDS = {"spike": 0.4, "shift": 0.2, "outbreak": 0.25, "stall": 0.15}


class Anomaly(NamedTuple):
    kind: str
    start: int
    stop: int


def normal_streams(count: int, random: Generator) -> list[Series]:
    return [normal_stream(*CADENCES[at % len(CADENCES)], random) for at in range(count)]


def normal_stream(step: int, length: int, random: Generator) -> Series:
    """Counts or a sensor's readings, with seasons, slow drift, and noise that may be bursty."""
    times = step * (np.arange(length) + random.integers(10_000)).astype(float)
    season = _season(times, step, random) * random.choice([0, 0.3, 1]) * random.uniform(0.3, 1)
    drift = _wander(length, 10 ** random.uniform(0.3, 2.3), random)
    if random.random() < (0.8 if step >= DAY else 0.45):
        rate = 10 ** (random.uniform(-1, 1.3) if step == WEEK else random.uniform(-0.5, 3))
        log_rate = 0.7 * season + drift * random.uniform(0, 0.3)
        if step < DAY and random.random() < 0.5:
            # Everyday bursts have a limit: one of a hundred times the usual is normal to nobody.
            bursts = random.exponential(1.2, length) * (random.random(length) < 0.02)
            log_rate += np.log1p(lfilter([1], [1, -random.uniform(0, 0.85)], bursts))
        clumping = 10 ** random.uniform(0.3, 2.5)
        rates = rate * np.exp(log_rate) * random.gamma(clumping, 1 / clumping, length)
        return Series(times, random.poisson(rates).astype(float))
    noise = random.standard_t(random.choice([3, 6, 30]), length) * 10 ** random.uniform(-1.5, 0)
    return Series(times, 20 + season + drift * 10 ** random.uniform(-1.3, 0) + noise)


def _season(times: Floats, step: int, random: Generator) -> Floats:
    def cycle(period: int, harmonics: int) -> Floats:
        orders = np.arange(1, harmonics + 1)
        angles = 2 * np.pi * (times[:, None] * orders / period + random.random(harmonics))
        return np.sin(angles) @ (random.uniform(0.3, 1, harmonics) / orders)

    weekend = times // DAY % 7 < 2
    if step >= DAY:
        return 0.6 * cycle(YEAR, 2) + (step == DAY) * weekend * random.normal(0, 0.7)
    weekday = cycle(DAY, 4)
    return weekday + weekend * random.choice([0, 0.7]) * (cycle(DAY, 3) - weekday - 0.5)


def _wander(length: int, persistence: float, random: Generator) -> Floats:
    keep = np.exp(-1 / persistence)
    shocks = random.normal(size=length)
    shocks[1:] *= np.sqrt(1 - keep**2)
    return np.asarray(lfilter([1], [1, -keep], shocks))


def inject(
    series: Series, first: int, spacing: int, random: Generator
) -> tuple[Series, list[Anomaly]]:
    """Add an anomaly to each stretch of about `spacing` readings from `first` on."""
    values, count = series.values.copy(), len(series.values)
    edges = np.linspace(first, count, max(1, round((count - first) / spacing)) + 1).astype(int)
    anomalies = []
    for low, high in pairwise(edges):
        kind = str(random.choice(list(KINDS), p=list(KINDS.values())))
        longest = 3 if kind == "spike" else int(np.clip(count // 10, 4, 80))
        length = min(int(random.integers(longest // 4, longest)) + 1, high - low)
        start = int(random.integers(low, high - length + 1))
        kind, changed = _distort(series.values, slice(start, start + length), kind, random)
        values[start : start + length] = changed
        anomalies.append(Anomaly(kind, start, start + length))
    return Series(series.times, values), anomalies


def _distort(values: Floats, span: slice, kind: str, random: Generator) -> tuple[str, Floats]:
    """A spike is sized by the stream's own largest, since a smaller one would be no anomaly."""
    counts, middle = bool((values % 1 == 0).all() and values.min() >= 0), np.median(values)
    least, distances = max(2.0 * counts, 1e-3 * abs(float(middle)), 1e-9), np.abs(values - middle)
    usual, largest = np.quantile(distances, [0.995, 1]).clip(least)
    if kind == "stall" and distances[span].mean() < max(usual / 3, 3 * counts):
        kind = "outbreak"  # a stream that is flat anyway cannot be seen to stall
    size = (1.5 * largest if kind == "spike" else usual) * random.uniform(0.6, 2)
    if kind != "outbreak" and random.random() < 0.4 and (not counts or middle > size / 2):
        size = -size
    within = (np.arange(span.stop - span.start) + 0.5) / (span.stop - span.start)
    change = {
        "spike": np.full(len(within), size),
        "shift": np.full(len(within), 0.7 * size),
        "outbreak": size * np.sin(np.pi * within),
        "stall": middle - values[span],
    }[kind]
    if counts:
        change = random.poisson(change.clip(0, 1e15)) + change.clip(-values[span], 0).round()
    return kind, values[span] + change
