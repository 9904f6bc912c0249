"""Fitting JTH + STA, or a baseline encoder in its place, on each series' window."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from data_contracts.brfss import STRATUM_IDS
from data_contracts.obesity import HORIZONS
from phmodels.obesity.jth_sta import JthSta, Sta
from phmodels.obesity.settings import Network, ObesitySettings
from phmodels.obesity.windows import CONTEXT, YEARLY, Lessons, Windows
from phmodels.sequence.catalogue import ENCODERS
from phmodels.sequence.encoder import Size
from phmodels.training import Batch, InMemory, OnEpoch, seeded, train

_STRATUM_WIDTH = 4


class Shape(NamedTuple):
    features: int
    context: int
    strata: int
    horizons: int


CORRECTION = Shape(len(YEARLY), len(CONTEXT), len(STRATUM_IDS), len(HORIZONS))


class Standardize(nn.Module):
    """Z-scores by the training rows' statistics. A missing value becomes the mean."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))

    def fit(self, x: Tensor) -> None:
        x = x.flatten(0, -2)
        self.mean = x.nanmean(0).nan_to_num()
        deviation = (x - self.mean).square().nanmean(0).sqrt()
        self.deviation = torch.where(deviation > 1e-6, deviation, torch.inf)

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) / self.deviation).nan_to_num().clamp(-5, 5)


class Stored(nn.Module):
    """A learner whose whole state is its tensors."""

    file: str

    def save(self, folder: Path) -> None:
        weights = {name: tensor.contiguous() for name, tensor in self.state_dict().items()}
        save_file(weights, folder / self.file)

    def load(self, folder: Path) -> Self:
        self.load_state_dict(load_file(folder / self.file))
        return self.eval()


class Baseline(nn.Module):
    """One of the shared encoders, with the inputs, head and loss of a JTH + STA branch."""

    def __init__(self, encoder: str, shape: Shape, settings: Network) -> None:
        super().__init__()
        channels = shape.features + shape.context + _STRATUM_WIDTH
        sizes = settings.model_dump(include={"width", "layers", "heads", "dropout"})
        self.stratum = nn.Embedding.from_pretrained(
            torch.randn(shape.strata, _STRATUM_WIDTH) / 10, freeze=False
        )
        self.encoder = ENCODERS[encoder](Size(channels, settings.window, **sizes))
        self.head = nn.Linear(settings.width, shape.horizons, bias=False)
        nn.init.zeros_(self.head.weight)

    def forward(self, x: Tensor, context: Tensor, stratum: Tensor) -> Tensor:
        fixed = torch.cat([context, self.stratum(stratum)], -1)[:, None].expand(-1, x.shape[1], -1)
        return self.head(self.encoder(torch.cat([x, fixed], -1)))[:, None].float()

    def loss(self, outputs: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        return (weight * (outputs[:, 0] - target).square()).mean()


class NetworkLearner(Stored):
    file = "network.safetensors"

    def __init__(
        self, settings: ObesitySettings, encoder: str = "", shape: Shape = CORRECTION
    ) -> None:
        super().__init__()
        self.settings, self.shape, size = settings, shape, settings.network
        self.scale_yearly = Standardize(shape.features)
        self.scale_context = Standardize(shape.context)
        with seeded(settings.training.seed):
            self.network = Baseline(encoder, shape, size) if encoder else JthSta(*shape, size)

    def forward(self, batch: Batch) -> Tensor:
        x, context = self.scale_yearly(batch["yearly"]), self.scale_context(batch["context"])
        return self.network(x, context, batch["stratum"])

    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> Self:
        tensors = self._inputs(lessons.windows)
        tensors["target"] = torch.tensor(np.nan_to_num(lessons.target)).float()
        tensors["weight"] = torch.tensor(lessons.weight).float()
        # Early stopping watches whole locations, since one location's strata share respondents.
        location = pd.factorize(lessons.windows.rows["location"], sort=True)[0]
        watched = torch.tensor((location if location.any() else np.arange(len(location))) % 6 == 0)
        examples, held_out = InMemory(tensors)[~watched], InMemory(tensors)[watched]
        self.scale_yearly.fit(examples["yearly"])
        self.scale_context.fit(examples["context"])
        for branch in self.network.modules():
            if isinstance(branch, Sta):
                branch.start_from(self.scale_yearly(examples["yearly"]))

        def loss(batch: Batch) -> Tensor:
            return self.network.loss(self(batch), batch["target"], batch["weight"])

        train(self, loss, InMemory(examples), InMemory(held_out), self.settings.training, on_epoch)
        return self

    @torch.no_grad()
    def predict(self, windows: Windows) -> np.ndarray:
        inputs = InMemory(self._inputs(windows))
        batches = torch.arange(len(inputs)).split(256)
        return torch.cat([self(inputs[batch]).mean(1) for batch in batches]).numpy()

    def _inputs(self, windows: Windows) -> Batch:
        return {
            "yearly": torch.tensor(windows.yearly[..., : self.shape.features]).float(),
            "context": torch.tensor(windows.context).float(),
            "stratum": torch.tensor(windows.stratum),
        }
