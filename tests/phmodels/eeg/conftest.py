import hashlib

import numpy as np
import pandas as pd
import pytest
import torch

from phmodels.eeg.cleaning import Channel, windows
from phmodels.eeg.cohort import assign_folds
from phmodels.eeg.electrodes import SITES
from phmodels.eeg.settings import Cleaning
from phmodels.eeg.text_tower import TextTower
from phmodels.eeg.windows import Windows, in_order
from pipelines.eeg.sample import LABELS, made_up

OWN_SITES = ("F7", "Fz", "F8", "T7", "Cz", "T8", "O1", "O2")


class BagOfWords(TextTower):
    """Stands in for the encoder: each word has a random vector."""

    def embed(self, texts):
        def vector(word):
            return np.random.default_rng(list(hashlib.md5(word.encode()).digest())).normal(size=32)

        sums = np.array([sum(map(vector, text.replace(",", "").split())) for text in texts])
        return torch.nn.functional.normalize(torch.tensor(sums, dtype=torch.float32))


@pytest.fixture(scope="session")
def words():
    return BagOfWords("")


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Ten made-up subjects in both states, four windows of each."""
    file, rows = tmp_path_factory.mktemp("eeg") / "windows", []
    with file.open("wb") as stream:
        for subject in range(10):
            for label in LABELS:
                sites = made_up(subject, label != "rest", 20, 128)
                cut = windows({s: Channel(sites[s], 128) for s in OWN_SITES}, Cleaning())
                stream.write(cut[:, [list(SITES).index(s) for s in OWN_SITES]].tobytes())
                rows += [(f"{subject} {label}", 5 * at, subject, label) for at in range(len(cut))]
    rows = pd.DataFrame(rows, columns=["signal", "start", "group", "label"])
    rows = rows.assign(context="", sites=" ".join(OWN_SITES), fold=assign_folds(rows, 2))
    return Windows(file, OWN_SITES, tuple(sorted(LABELS)), in_order(rows))
