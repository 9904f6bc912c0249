"""From raw samples to windows. The feature assets and the registered model both call `windows`.

Each channel is cleaned by itself and each window scaled by itself, so neither the other channels
nor the recording's length shape a window.
"""

from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import signal

from data_contracts.eeg import RATE, WINDOW_SECONDS
from phmodels.eeg.electrodes import SITES, serving
from phmodels.eeg.settings import Cleaning

SAMPLES = RATE * WINDOW_SECONDS
_MOSTLY = 0.1
"""The share of a second's samples that makes it a gap, or clipped."""
_MAD_TO_SD = 1.4826


class Channel(NamedTuple):
    samples: np.ndarray
    """In any unit, and NaN where lost."""
    rate: float

    @property
    def seconds(self) -> int:
        return int((len(self.samples) + 0.5) / self.rate)


class Faults(NamedTuple):
    """Each is true or false for every second of a channel."""

    gap: np.ndarray
    flat: np.ndarray
    clipped: np.ndarray


def faults(channel: Channel) -> Faults:
    """No limit is in microvolts, as amplitudes differ thirty-fold between sites."""
    edges = np.round(np.arange(channel.seconds + 1) * channel.rate).astype(int)
    x, starts, sizes = channel.samples[: edges[-1]], edges[:-1], np.diff(edges)
    highest, lowest = np.fmax.reduceat(x, starts), np.fmin.reduceat(x, starts)
    at_limit = (x == np.fmax.reduce(highest)) | (x == np.fmin.reduce(lowest))
    pinned = at_limit & (x == np.roll(x, 1))
    gap, clipped = (
        np.add.reduceat(marked, starts, dtype=int) > _MOSTLY * sizes
        for marked in (~np.isfinite(x), pinned)
    )
    flat = (highest == lowest) & ~gap
    return Faults(gap, flat, clipped & ~flat & ~gap)


def sound_windows(found: Faults) -> np.ndarray:
    """True for each window of a channel in which no second is at fault."""
    count = len(found.gap) // WINDOW_SECONDS
    by_window = np.any(found, axis=0)[: count * WINDOW_SECONDS].reshape(count, WINDOW_SECONDS)
    return np.asarray(~by_window.any(1))


def windows(channels: Mapping[str, Channel], settings: Cleaning) -> np.ndarray:
    """Channels by electrode → [windows, 19 sites, SAMPLES], NaN for a site that is not sound."""
    served = {site: channels[name] for site, name in serving(channels).items()}
    count = max((channel.seconds for channel in served.values()), default=0) // WINDOW_SECONDS
    cut = np.full((count, len(SITES), SAMPLES), np.nan, np.float32)
    for position, site in enumerate(SITES):
        if site in served and served[site].seconds >= WINDOW_SECONDS:
            sound = np.flatnonzero(sound_windows(faults(served[site])))
            if sound.size:
                x = filtered(served[site], settings)
                x = x[: len(x) // SAMPLES * SAMPLES].reshape(-1, SAMPLES)[sound]
                cut[sound, position] = _suppressed(x - x.mean(1, keepdims=True), settings)
    return cut


def filtered(channel: Channel, settings: Cleaning) -> np.ndarray:
    """At `RATE`, band-passed and notched. Resampling comes first, so one filter fits all rates."""
    x, known = channel.samples.astype(float), np.isfinite(channel.samples)
    if not known.all():
        x = np.interp(np.arange(len(x)), np.flatnonzero(known), x[known])
    ratio = Fraction(RATE / channel.rate).limit_denominator(max(2000, round(channel.rate)))
    up, down = ratio.as_integer_ratio()
    if up != down:
        x = signal.resample_poly(x - x.mean(), up, down, window=_taps(up, down), padtype="line")
    x = np.pad(x, (0, max(0, channel.seconds * RATE - len(x))), "edge")
    return np.asarray(signal.sosfiltfilt(_filter(settings), x, padtype="even", padlen=2 * RATE))


@cache
def _taps(up: int, down: int) -> np.ndarray:
    """SciPy's own low-pass filter, which it would design anew for every channel."""
    most = max(up, down)
    return np.asarray(signal.firwin(20 * most + 1, 1 / most, window=("kaiser", 5.0)))


@cache
def _filter(settings: Cleaning) -> np.ndarray:
    band = signal.butter(4, (settings.low_hz, settings.high_hz), "bandpass", fs=RATE, output="sos")
    notches = [signal.tf2sos(*signal.iirnotch(hz, 15, fs=RATE)) for hz in settings.mains_hz]
    return np.vstack([band, *notches])


def _suppressed(x: np.ndarray, settings: Cleaning) -> np.ndarray:
    """Blinks and jolts are held to a limit in each window's own robust deviations. [..., T]."""
    limit = settings.artifact_sd * _MAD_TO_SD * np.median(np.abs(x), axis=-1, keepdims=True)
    return np.asarray(np.clip(x, -limit, limit))
