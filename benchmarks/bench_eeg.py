"""Cleaning against MNE, raw signal to score against real time, and memory as a cohort grows."""

from collections.abc import Iterator
from pathlib import Path

import mne
import numpy as np

from benchmarks.measure import Figure, phflow, seconds
from data_contracts.eeg import RATE, WINDOW_SECONDS
from phmodels.eeg.cleaning import Channel, windows
from phmodels.eeg.settings import Cleaning
from pipelines.eeg.sample import made_up, write_cohort
from pipelines.home import Home
from pipelines.prediction import predict

SUBJECTS, SECONDS, RECORDED_AT = 25, 60, 256
_QUICK = "[eeg]\nfolds = 2\nbaselines = []\nlearning.training.epochs = 1\n"


def run(scratch: Path) -> Iterator[Figure]:
    sites = made_up(0, False, SECONDS, RECORDED_AT)
    channels = {site: Channel(x, RECORDED_AT) for site, x in sites.items()}
    ours = seconds(lambda: windows(channels, Cleaning()), 5)
    yield Figure("cleaning a minute of 19 channels", ours, "MNE", seconds(lambda: _mne(sites), 5))

    peaks = {}
    for subjects in (SUBJECTS, 10 * SUBJECTS):
        home = Home(scratch / f"home-{subjects}").create()
        home.settings_file.write_text(_QUICK)
        cohort = write_cohort(scratch / f"cohort-{subjects}", subjects, SECONDS, RECORDED_AT)
        load = ("refresh", "--offline", "--source", f"eeg={cohort}")
        cleaning, training = phflow(home.root, *load, "--no-train"), phflow(home.root, *load)
        yield Figure(f"{2 * subjects} one-minute files, to windows", cleaning.seconds)
        peaks[subjects] = {"to windows": cleaning.peak_gb, "training": training.peak_gb}
    for stage, peak in peaks[10 * SUBJECTS].items():
        yield Figure(f"peak memory, {stage}", peak, "a tenth", peaks[SUBJECTS][stage], "GB")

    files, recorded = scratch / f"cohort-{SUBJECTS}", 2 * SUBJECTS * SECONDS
    command = phflow(home.root, "predict", "eeg-state", "--source", f"eeg={files}")
    yield Figure("EDF files to scores, by command", command.seconds, "real time", recorded)
    warm = seconds(lambda: predict(home, "eeg-state", {"eeg": str(files)}), 2)
    yield Figure("the same, in a running Python", warm, "real time", recorded)


def _mne(sites: dict[str, np.ndarray]) -> np.ndarray:
    """The same steps with the same kind of filters, less the checks and the artifacts."""
    with mne.use_log_level("ERROR"):
        info = mne.create_info(list(sites), RECORDED_AT, "eeg")
        raw = mne.io.RawArray(np.array(list(sites.values())), info).resample(RATE)
        raw.filter(0.5, 45, method="iir")
        for mains in (50, 60):
            raw.notch_filter(mains, method="iir")
        return np.asarray(mne.make_fixed_length_epochs(raw, WINDOW_SECONDS).get_data())
