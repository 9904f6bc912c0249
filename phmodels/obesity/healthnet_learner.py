"""HealthNet on the survey: states are the nodes, and the nine questions the indicators.

Each indicator is given as its departure from the pooled model, which is what is left to learn.
"""

from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from data_contracts.borders import BORDERS
from data_contracts.brfss import STRATUM_IDS
from data_contracts.obesity import HORIZONS
from phmodels.healthnet.graph import normalised
from phmodels.healthnet.network import HealthNet, Output
from phmodels.obesity.network_learner import Standardize, Stored
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.windows import CONTEXT, OWN, SPARSE, YEARLY, Lessons, Windows
from phmodels.training import Batch, InMemory, OnEpoch, seeded, train

_INDICATORS = [OWN.index("lag_1"), *range(len(OWN), len(YEARLY) + len(SPARSE))]


class Maps:
    """Rows laid out as maps: one for each stratum and year, with a node for each location."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.map = rows.groupby(["year", "stratum_id"]).ngroup().to_numpy()
        self.node, locations = pd.factorize(rows["location"], sort=True)
        self.shape = self.map.max() + 1, len(locations)
        ends = locations.get_indexer(pd.Index(np.ravel(BORDERS))).reshape(-1, 2)
        one, other = ends[(ends >= 0).all(1)].T
        borders = torch.zeros(len(locations), len(locations))
        borders[one, other] = borders[other, one] = 1
        self.adjacency = normalised(borders)

    def spread(self, values: np.ndarray, absent: float) -> Tensor:
        """[rows, ...] → [maps, nodes, ...]."""
        maps = np.full((*self.shape, *values.shape[1:]), absent, np.float32)
        maps[self.map, self.node] = values
        return torch.from_numpy(maps)

    def inputs(self, windows: Windows) -> Batch:
        return {
            "x": self.spread(windows.yearly[..., _INDICATORS], np.nan),
            "context": self.spread(windows.context, np.nan),
            "stratum": self.spread(windows.stratum, 0).amax(1, keepdim=True).long(),
        }


class HealthNetLearner(Stored):
    """The first indicator is obesity, and its output is the correction."""

    file = "healthnet.safetensors"

    def __init__(self, settings: ObesitySettings) -> None:
        super().__init__()
        self.settings, context = settings, len(CONTEXT) + len(STRATUM_IDS)
        self.scale, self.scale_context = Standardize(len(_INDICATORS)), Standardize(len(CONTEXT))
        with seeded(settings.training.seed):
            self.network = HealthNet(
                len(_INDICATORS), len(HORIZONS), settings.healthnet, 0, context
            )

    def forward(self, batch: Batch, adjacency: Tensor) -> Output:
        context = self.scale_context(batch["context"])
        stratum = functional.one_hot(batch["stratum"], len(STRATUM_IDS))
        context = torch.cat([context, stratum.expand(-1, context.shape[1], -1)], -1)
        x = self._scaled(batch["x"])
        return self.network(x, adjacency.to(x.device), context=context[:, :, None])

    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> Self:
        maps = Maps(lessons.windows.rows)
        tensors = maps.inputs(lessons.windows)
        tensors["target"] = maps.spread(np.nan_to_num(lessons.target), 0)
        tensors["weight"] = maps.spread(lessons.weight, 0)
        watched = torch.arange(maps.shape[0]) % 6 == 0
        examples, held_out = InMemory(tensors)[~watched], InMemory(tensors)[watched]
        self.scale.fit(examples["x"])
        self.scale_context.fit(examples["context"])
        self.network.start_from(self._scaled(examples["x"]))

        def loss(batch: Batch) -> Tensor:
            output = self(batch, maps.adjacency)
            error = batch["weight"] * (output.forecast[:, :, 0] - batch["target"]).square()
            return error.mean() + self.network.penalty(output)

        in_maps = {"batch_size": max(1, self.settings.training.batch_size // maps.shape[1])}
        training = self.settings.training.model_copy(update=in_maps)
        train(self, loss, InMemory(examples), InMemory(held_out), training, on_epoch)
        return self

    @torch.no_grad()
    def predict(self, windows: Windows) -> np.ndarray:
        maps = Maps(windows.rows)
        output = self(maps.inputs(windows), maps.adjacency)
        return output.forecast[:, :, 0].numpy()[maps.map, maps.node]

    def _scaled(self, x: Tensor) -> Tensor:
        """Gaps stay, for ACAM to fill."""
        return self.scale(x).masked_fill(x.isnan(), torch.nan)
