"""Training PH-CLIP: a start in closed form, then the contrastive loss on augmented windows."""

import pandas as pd
import torch
from torch import Tensor

from phmodels.eeg.augmentation import augmented
from phmodels.eeg.descriptions import descriptions, label_prompts
from phmodels.eeg.ph_clip import PhClip, electrode_graph
from phmodels.eeg.settings import Learning
from phmodels.eeg.start import start
from phmodels.eeg.text_tower import TextTower
from phmodels.eeg.windows import Windows
from phmodels.training import Batch, OnEpoch, seeded, train

_LONGEST_EPOCH = 8192
"""Windows. A larger cohort is sampled afresh for each epoch."""
_FEWEST_FOR_CONTEXT = 3
_GENTLY = 0.01
"""The share of the learning rate for weights that start from a fit, or from the text encoder."""


class Pairs:
    """Batches of augmented windows with their descriptions, drawn by `Windows.weights`."""

    def __init__(self, windows: Windows, text: TextTower, settings: Learning) -> None:
        self.windows, self.settings, rows = windows, settings, windows.rows
        shared = rows.groupby(["label", "context"])["group"].transform("nunique")
        context = rows["context"].where(shared >= _FEWEST_FOR_CONTEXT, "")
        bare, told = (
            [(label, "") for label in windows.labels],
            zip(rows["label"], context, strict=True),
        )
        codes, meanings = pd.factorize(pd.Series([*bare, *told]))
        self.meaning = torch.tensor(codes[len(bare) :])
        words = label_prompts(windows.labels, settings.wordings)
        # The first meanings are the labels alone. Each has a vector for every wording.
        self.texts = [text.embed(descriptions(words[label], own)) for label, own in meanings]
        self.graph = electrode_graph(windows.sites)

    def __len__(self) -> int:
        return min(len(self.windows), _LONGEST_EPOCH)

    def __getitem__(self, positions: Tensor) -> Batch:
        windows = self.windows
        drawn = torch.multinomial(windows.weights, len(positions), replacement=True)
        both = windows.read(drawn), windows.read(drawn, "next")
        x, graphs = augmented(*both, self.graph, windows.sites, self.settings.augmentation)
        # One wording of each meaning to a batch, so that windows that mean the same are positives.
        texts = torch.stack([own[torch.randint(len(own), ())] for own in self.texts])
        meaning = self.meaning if torch.rand(()) < 0.5 else windows.targets
        return {"x": x, "graphs": graphs, "descriptions": texts, "described_by": meaning[drawn]}


def fit_ph_clip(
    windows: Windows, text: TextTower, settings: Learning, on_epoch: OnEpoch | None = None
) -> PhClip:
    pairs, training = Pairs(windows, text, settings), settings.training
    label_texts = torch.stack([own.mean(0) for own in pairs.texts[: len(windows.labels)]])
    with seeded(training.seed):
        network = PhClip(windows.sites, len(label_texts), label_texts.shape[1], settings.tower)
        network.aim(label_texts)
        start(network, windows, settings.tower.ridge)
    started = (network.tower.connectivity, network.head.project_texts)
    rates = dict.fromkeys(started, _GENTLY * training.learning_rate)
    train(
        network,
        lambda batch: network.loss(**batch),
        pairs,
        None,
        training,
        on_epoch,
        rates=rates,
        warmup=0.1,
    )
    return network
