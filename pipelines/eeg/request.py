"""A request for `eeg-state`: a row of samples for each channel of each recording."""

from collections.abc import Iterable

import pandas as pd

from data_contracts.eeg import FEWEST_SITES, RECORDINGS, REQUEST, SIGNALS
from data_contracts.errors import InputError
from phmodels.eeg.electrodes import serving
from pipelines.ask import Ask
from pipelines.eeg.signals import joined
from pipelines.progress import log


def build_request(ask: Ask) -> pd.DataFrame:
    """New files go by their own names. The home has only hashes, so it adds the subject's id."""
    rows, sites = ask.read(RECORDINGS), ask.tags["sites"].split()
    if ask.files is None:
        rows["file"] = (rows["subject"] + "/" + rows["file"]).mask(
            rows["subject"] == rows["file"], rows["file"]
        )
    able = covering(rows, sites)
    lacking = f"{len(rows) - len(able)} recording(s) lack the model's sites: {' '.join(sites)}."
    if len(able) < len(rows):
        if able.empty:
            raise InputError(lacking)
        log.warning("%s They are left out.", lacking)
    return request_of(able.sort_values("file"), ask.read(SIGNALS))


def covering(recordings: pd.DataFrame, sites: Iterable[str]) -> pd.DataFrame:
    """The recordings that have enough of these sites to be scored."""
    shared = [len(serving(own.split()).keys() & sites) for own in recordings["electrodes"]]
    return recordings[pd.Series(shared, recordings.index) >= FEWEST_SITES]


def request_of(recordings: pd.DataFrame, signals: pd.DataFrame) -> pd.DataFrame:
    parts = signals.groupby("signal")
    rows = [
        (file, name, channel.rate, channel.samples)
        for file, signal in zip(recordings["file"], recordings["signal"], strict=True)
        for name, channel in joined(parts.get_group(signal)).items()
    ]
    return pd.DataFrame(rows, columns=REQUEST.names)
