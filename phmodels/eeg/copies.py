"""Finding one signal in two files, even if it was scaled, resampled or cut on the way.

The times between a recording's peaks survive all three, and a run of them is no coincidence.
"""

from collections.abc import Sequence

import numpy as np
from scipy import signal
from scipy.spatial import KDTree

from data_contracts.eeg import RATE
from phmodels.eeg.cleaning import Channel, filtered
from phmodels.eeg.settings import Cleaning

_FIRST_SECONDS = 600
_RUN, _TOLERANCE, _SHARED_RUNS = 8, 1.5 / RATE, 0.2
_RHYTHMS = signal.butter(2, (3, 20), "bandpass", fs=RATE, output="sos")


def landmarks(channel: Channel) -> np.ndarray:
    """The seconds between the highest peaks."""
    start = channel._replace(samples=channel.samples[: int(_FIRST_SECONDS * channel.rate)])
    if not np.isfinite(start.samples).any():
        return np.zeros(0, np.float32)
    x = signal.sosfiltfilt(_RHYTHMS, filtered(start, Cleaning()))
    peaks = signal.argrelmax(x, order=RATE // 3)[0]
    return np.asarray(np.diff(peaks) / RATE, np.float32)


def copies(marks: Sequence[np.ndarray], digests: Sequence[str]) -> np.ndarray:
    """Pairs of positions, [pairs, 2], of recordings that hold the same signal."""
    _, first, same = np.unique(digests, return_index=True, return_inverse=True)
    pairs = [(first[own], at) for at, own in enumerate(same) if first[own] != at]
    # A test tone or a pacemaker repeats its intervals, and so says nothing of whose it is.
    runs = {
        at: own[np.ptp(own, axis=1) > 8 * _TOLERANCE]
        for at in first
        if len(marks[at]) >= _RUN
        for own in [np.lib.stride_tricks.sliding_window_view(marks[at], _RUN)]
    }
    if runs:
        owner = np.repeat(list(runs), [len(own) for own in runs.values()])
        tree = KDTree(np.concatenate(list(runs.values())))
        near = owner[tree.query_pairs(_TOLERANCE, p=np.inf, output_type="ndarray")]
        found, shared = np.unique(np.sort(near), axis=0, return_counts=True)
        for (a, b), count in zip(found, shared, strict=True):
            if a != b and count >= max(3, _SHARED_RUNS * min(len(runs[a]), len(runs[b]))):
                pairs.append((a, b))
    return np.array(pairs, int).reshape(-1, 2)
