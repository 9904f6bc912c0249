"""One file's EEG channels, by electrode. Nothing else of a file leaves this module."""

import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import mne
import numpy as np

from data_contracts.eeg import FEWEST_SITES, MOST_SAMPLES, RATES, WINDOW_SECONDS
from data_contracts.errors import InputError
from phmodels.eeg.cleaning import Channel
from phmodels.eeg.electrodes import electrodes, serving
from pipelines.eeg.sources.pauses import timeline

FORMATS = {".edf": "EDF", ".bdf": "BDF", ".vhdr": "BrainVision", ".set": "EEGLAB"}
_BLOCK = 2**18


def read_with_mne(path: Path, left_out: Collection[str] = ()) -> dict[str, Channel]:
    """MNE's messages quote names and headers, so none is passed on."""
    try:
        with warnings.catch_warnings(action="ignore"), mne.use_log_level("CRITICAL"):
            return _read(path, left_out)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError("the file of samples or markers that it names is not beside it") from None
    except Exception:
        kind = FORMATS[path.suffix.lower()]
        raise InputError(f"it is damaged, or is not a continuous {kind} recording") from None


def check_size(channels: int, samples: float, rate: float) -> None:
    if not RATES[0] <= rate <= RATES[1]:
        raise InputError(f"its sampling rate is outside {RATES[0]} to {RATES[1]:,} Hz")
    if (samples + 0.5) / rate < WINDOW_SECONDS:
        raise InputError(f"it is shorter than one window of {WINDOW_SECONDS} s")
    if channels * samples > MOST_SAMPLES:
        raise InputError(f"it is past the limit of {MOST_SAMPLES:,} samples; cut it into parts")


def _read(path: Path, left_out: Collection[str]) -> dict[str, Channel]:
    raw = _open(path)
    chosen = _choose(raw.ch_names, left_out)
    if path.suffix.lower() in (".edf", ".bdf"):  # or a faster channel would set the EEG's rate
        raw = _open(path, include=list(chosen.values()), exclude_after_unique=True)
    if any(Path(file).resolve().parent != path.resolve().parent for file in raw.filenames):
        raise FileNotFoundError
    rate, length = float(raw.info["sfreq"]), raw.n_times
    check_size(len(chosen), length, rate)
    if pauses := timeline(path):
        check_size(len(chosen), pauses.length(length, rate), rate)
        raw.set_annotations(None)  # their times count the pauses, and MNE's samples do not
    picks = [raw.ch_names.index(name) for name in chosen.values()]
    samples = np.empty((len(picks), length), np.float32)
    for start in range(0, length, _BLOCK):
        volts = raw.get_data(picks, start, min(length, start + _BLOCK), reject_by_annotation="NaN")
        samples[:, start : start + _BLOCK] = 1e6 * volts
    samples = pauses.spread(samples, rate) if pauses else samples
    return {name: Channel(own, rate) for name, own in zip(chosen, samples, strict=True)}


def _open(path: Path, **options: Any) -> Any:
    if path.suffix.lower() in (".edf", ".bdf"):
        options["encoding"] = "latin1"  # takes any annotation; only a leading BAD matters
    return mne.io.read_raw(path, **options)


def _choose(channels: Sequence[str], left_out: Collection[str]) -> dict[str, str]:
    """The file's name for each electrode that serves a site."""
    names = [name for name in channels if name not in left_out]
    found = electrodes(names)
    chosen = {own: names[found[own]] for own in serving(found).values()}
    if len(chosen) < FEWEST_SITES:
        raise InputError(
            f"fewer than {FEWEST_SITES} of its channels are named as 10-20 electrodes, such as Fp1 "
            "(numbered channels and bipolar pairs have no known place)"
        )
    return chosen
