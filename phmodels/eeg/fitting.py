"""Training PH-CLIP: a start in closed form, then the contrastive loss on augmented windows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from phmodels.eeg.augmentation import augmented, thinned
from phmodels.eeg.descriptions import descriptions, label_prompts
from phmodels.eeg.ph_clip import PhClip, electrode_graph
from phmodels.eeg.settings import Learning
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
        network = PhClip(windows.sites, *label_texts.shape, settings.tower)
        network.aim(label_texts)
        _start(network, windows, settings.tower.ridge)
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


@torch.no_grad()
def _start(network: PhClip, windows: Windows, penalty: float) -> None:
    """A few dozen subjects cannot teach thousands of weights by gradient, so those that read
    covariances start from a ridge regression."""
    if len(windows) > _LONGEST_EPOCH:
        windows = windows.where(np.asarray(torch.randperm(len(windows)) < _LONGEST_EPOCH))
    network.front.start_from(x for _, x in windows.batches())
    network.tower.acam.start_from(
        network.front(windows.read(torch.randperm(len(windows))[:256])).power
    )
    full, sparse = network.tower.connectivity.filters
    full.copy_(_ridge(windows, lambda x: network.front(x).links, penalty))
    sparse.copy_(
        _ridge(windows, lambda x: network.front(thinned(x, windows.sites, 1)).links, penalty)
    )


def _ridge(windows: Windows, links_of: Callable[[Tensor], Tensor], penalty: float) -> Tensor:
    """Weights [N, M, N, L] that predict the labels, from sums gathered batch by batch."""
    sites, labels = len(windows.sites), len(windows.labels)
    row, column = torch.triu_indices(sites, sites)
    counts = torch.where(row == column, 1.0, 2.0).sqrt()[:, None]  # a pair stands twice in a matrix
    targets = functional.one_hot(windows.targets, labels) - 1 / labels
    gram, moments = torch.zeros(()), torch.zeros(())
    for positions, x in windows.batches():
        z = (links_of(x).mT[:, row, column] * counts).flatten(1)
        weighed = z.T * windows.weights[positions]
        gram, moments = gram + weighed @ z, moments + weighed @ targets[positions]
    gram.diagonal().add_(penalty * gram.trace() + 1e-6)
    upper = torch.cholesky_solve(moments, torch.linalg.cholesky(gram)).view(len(row), -1, labels)
    weights = upper.new_zeros(sites, sites, *upper.shape[1:])
    weights[row, column] = weights[column, row] = upper / counts[..., None]
    return weights.transpose(1, 2)
