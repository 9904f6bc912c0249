"""The training loop against a plain float32 DataLoader loop on the same network, on the CPU."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.measure import REAL_DATA, Figure, seconds
from phmodels.emotion.network import PhClipText
from phmodels.emotion.settings import FineTuning, Learning
from phmodels.obesity.jth_sta import JthSta
from phmodels.obesity.settings import Network
from phmodels.settings import Training
from phmodels.text.encoder import load_pretrained
from phmodels.text.tower import NO_TOKEN, Tower
from phmodels.training import Batch, InMemory, Loss, seeded, train

ENCODERS = {"sentence-transformers/all-MiniLM-L6-v2": 3257, "FacebookAI/roberta-base": 320}
"""Each with the number of tweets that it is trained on, for one epoch."""


def run(scratch: Path) -> Iterator[Figure]:
    for rows in (3000, 30_000):
        yield from jth_sta(rows)
    for encoder, rows in ENCODERS.items():
        yield from ph_clip(encoder, rows)


def plain_loop(network: nn.Module, loss: Loss, examples: Batch, settings: Training) -> None:
    """The loop of PyTorch's tutorials, with the same schedule and clipping."""
    loader = DataLoader(TensorDataset(*examples.values()), settings.batch_size, shuffle=True)
    optimizer = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, settings.epochs * len(loader))
    network.train()
    with seeded(settings.seed):
        for _ in range(settings.epochs):
            for tensors in loader:
                optimizer.zero_grad()
                loss(dict(zip(examples, tensors, strict=True))).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
                schedule.step()
    network.eval()


def jth_sta(rows: int, features: int = 12) -> Iterator[Figure]:
    """At obesity's default size, on generated rows with a known signal."""
    with seeded(0):
        ours = JthSta(features, 4, 28, 3, Network())
        x = torch.randn(rows + 1000, Network().window, features)
        signal = x[:, -1, :3] + x[:, :, 3:6].mean(1).tanh()
        tensors = InMemory({"x": x, "target": signal + 0.5 * torch.randn_like(signal)})

    def loss(network: JthSta, batch: Batch) -> Tensor:
        outputs = network(batch["x"], batch["x"][:, 0, :4], (batch["x"][:, 0, 0] > 0).long())
        return network.loss(outputs, batch["target"], torch.ones_like(batch["target"]))

    examples, held_out = (tensors[part] for part in torch.arange(len(x)).split([rows, 1000]))
    networks, settings = (ours, copy.deepcopy(ours)), Training(device="cpu")
    losses = [partial(loss, network) for network in networks]
    yield from _race(f"JTH + STA, {rows:,} rows", networks, losses, examples, held_out, settings)


class PaddedTower(nn.Module):
    """The encoder as Hugging Face gives it, padded to each batch's longest text."""

    def __init__(self, encoder: str, like: Tower) -> None:
        super().__init__()
        self.model = load_pretrained(encoder).model
        for name, weights in self.model.named_parameters():
            weights.requires_grad_(like.model.get_parameter(name).requires_grad)

    def forward(self, ids: Tensor) -> Tensor:
        ids = ids[:, (ids != NO_TOKEN).any(0)].long()
        real = (ids != NO_TOKEN)[..., None]
        states: Tensor = self.model(ids.clamp(min=0), real[..., 0].long()).last_hidden_state
        return (states * real).sum(1) / real.sum(1)


def ph_clip(encoder: str, rows: int) -> Iterator[Figure]:
    """Both sides have the same layers frozen."""
    tweets = pd.read_csv(REAL_DATA / "texts/tweeteval_emotion.csv.gz").query("split != 'test'")
    codes, labels = tweets["label"].factorize(sort=True)
    learning = Learning()
    tower = Tower(load_pretrained(encoder), learning.frozen, learning.chunk)
    tensors = InMemory({"text": tower.tokens(list(tweets["text"])), "label": torch.tensor(codes)})
    examples, held_out = (
        tensors[torch.tensor((tweets["split"] == part).to_numpy()).nonzero()[:rows, 0]]
        for part in ("train", "val")
    )
    prompts, prior = tower.tokens(list(labels)), torch.zeros(len(labels))
    networks = []
    for own in (tower, PaddedTower(encoder, tower)):
        with seeded(0):
            networks.append(PhClipText(own, tower.width, prompts, prior, learning))
    what, losses = f"{encoder.rpartition('/')[2]}, {rows:,} tweets", [n.loss for n in networks]
    yield from _race(what, networks, losses, examples, held_out, FineTuning(epochs=1, device="cpu"))


def _race(
    what: str,
    networks: Sequence[nn.Module],
    losses: Sequence[Loss],
    examples: Batch,
    held_out: Batch,
    settings: Training,
) -> Iterator[Figure]:
    """The first network is trained by phflow, and the second by the plain loop."""
    torch.optim.AdamW(networks[0].parameters())  # the first optimizer spends seconds on imports
    ours = seconds(partial(train, networks[0], losses[0], InMemory(examples), None, settings))
    theirs = seconds(partial(plain_loop, networks[1], losses[1], examples, settings))
    yield Figure(what, ours, "plain loop", theirs)
    with torch.no_grad():
        ours, theirs = (loss(held_out).item() for loss in losses)
    yield Figure(f"{what}: held-out loss", ours, "plain loop", theirs, unit="")
