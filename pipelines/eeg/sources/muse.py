"""A Muse headband's CSV file, as muse-lsl writes it."""

from pathlib import Path

import numpy as np

from data_contracts.contract import Column, Contract
from data_contracts.eeg import WINDOW_SECONDS
from data_contracts.errors import InputError
from phmodels.eeg.cleaning import Channel
from pipelines.eeg.sources.formats import check_size
from pipelines.eeg.sources.listing import read_rows
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Reading

ELECTRODES = ("TP9", "AF7", "AF8", "TP10")
_COLUMNS = tuple(Column(name, "number", "", sensitive=True) for name in ("time", *ELECTRODES))
_LAYOUT = Layout(Contract("muse", "", _COLUMNS, ("time",)), {"time": ["timestamps", "timestamp"]})
_JITTER = 0.1
"""Seconds. Samples come in packets, so only a longer wait is a gap."""
_SPAN = 256
_IN_MILLISECONDS = 1e11


def read_muse(reading: Reading, path: Path) -> dict[str, Channel]:
    rows = read_rows(reading, path, _LAYOUT).dropna(subset="time")
    time = rows["time"].to_numpy()
    time = np.where(time > _IN_MILLISECONDS, time / 1000, time)
    if len(time) <= _SPAN:
        raise InputError(f"it is shorter than one window of {WINDOW_SECONDS} s")
    if (span := np.median(time[_SPAN:] - time[:-_SPAN])) <= 0:
        raise InputError("its timestamps do not advance; a spreadsheet may have rounded them")
    rate, waits = float(round(_SPAN / span)), np.diff(np.maximum.accumulate(time), prepend=time[0])
    places = np.where(waits > _JITTER, np.round(waits * rate), 1).cumsum() - 1
    check_size(len(ELECTRODES), places[-1] + 1, rate)
    samples = np.full((len(ELECTRODES), int(places[-1]) + 1), np.nan, np.float32)
    samples[:, places.astype(int)] = rows[list(ELECTRODES)].to_numpy().T
    return {name: Channel(own, rate) for name, own in zip(ELECTRODES, samples, strict=True)}
