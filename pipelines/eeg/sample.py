"""Made-up recordings in the layout of PhysioNet's `eegmat`."""

import csv
from collections.abc import Mapping
from pathlib import Path

import edfio
import numpy as np

from phmodels.eeg.electrodes import SITES, direction

LABELS = ("rest", "mental arithmetic")
_AS_PUBLISHED = {"T7": "T3", "T8": "T4", "P7": "T5", "P8": "T6"}


def write_samples(folder: Path) -> dict[str, Path]:
    return {"eeg": write_cohort(folder / "recordings", subjects=12, seconds=15)}


def write_cohort(
    folder: Path, subjects: int, seconds: int, rate: int = 128, first: int = 0
) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    rows = [("file", "subject", "label")]
    for subject in range(first, first + subjects):
        for state, label in enumerate(LABELS, 1):
            name = f"Subject{subject:02}"
            rows.append((f"{name}_{state}.edf", name, label))
            sites = made_up(subject, label == LABELS[1], seconds, rate)
            channels = {f"EEG {_AS_PUBLISHED.get(site, site)}": x for site, x in sites.items()}
            pulse = 500 * np.sin(np.arange(seconds * rate) / rate * np.pi * 1.1) ** 40
            write_edf(folder / rows[-1][0], channels | {"ECG ECG": pulse}, rate)
    with (folder / "recordings.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


def made_up(subject: int, at_work: bool, seconds: int, rate: int) -> dict[str, np.ndarray]:
    """Microvolts at each site. Work quietens the alpha rhythm, and raises frontal theta."""
    person, random = np.random.default_rng(subject), np.random.default_rng([subject, 1 + at_work])
    hertz = np.fft.rfftfreq(seconds * rate, 1 / rate)
    places = np.array([direction(site) for site in SITES])
    nearness = np.exp(3 * (places @ places.T - 1))

    def noise(count: int, shape: np.ndarray) -> np.ndarray:
        white = np.fft.rfft(random.normal(size=(count, seconds * rate)))
        return np.fft.irfft(white * shape * np.sqrt(rate / 128), seconds * rate)

    def rhythm(site: str, peak: float, size: float) -> np.ndarray:
        wave = noise(1, np.exp(-((hertz - peak) ** 2) / 2)) * size * person.lognormal(0, 0.2)
        return np.asarray(nearness[list(SITES).index(site), :, None] * wave)

    alpha = person.normal(10, 0.6)
    x = (nearness + np.eye(len(SITES)) / 2) @ noise(len(SITES), 12 / np.sqrt(hertz + 1))
    x += sum(rhythm(site, alpha, 45 if at_work else 70) for site in ("O1", "O2"))
    x += rhythm("Fz", 6, 35 if at_work else 18)
    return dict(zip(SITES, x * person.lognormal(0, 0.3), strict=True))


def write_edf(path: Path, channels: Mapping[str, np.ndarray], rate: int, name: str = "X") -> Path:
    signals = [
        edfio.EdfSignal(samples, rate, label=label, physical_dimension="uV")
        for label, samples in channels.items()
    ]
    edfio.Edf(signals, patient=edfio.Patient(name=name)).write(path)
    return path
