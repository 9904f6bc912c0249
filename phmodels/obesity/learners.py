"""The two learned corrections to the multilevel forecast: gradient boosting and JTH + STA.

Both take feature rows and return points to add, [rows, horizons]. A year's nationwide surprise
cannot be foreseen, so it is taken out of their targets; left in, they would memorise years.
"""

from pathlib import Path
from typing import Protocol, Self

import lightgbm
import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from data_contracts.brfss import STRATUM_IDS
from data_contracts.obesity import HORIZONS, INDICATORS, SERIES
from data_contracts.places import NATION
from phmodels.obesity.features import observed
from phmodels.obesity.jth_sta import JthSta, Sta
from phmodels.obesity.settings import ObesitySettings
from phmodels.training import Batch, InMemory, OnEpoch, seeded, train

LEVELS = ["lag_1", "lag_2", "mean_3", "mean_5"]
YEARLY = [*LEVELS, "diff_1", "diff_2", "sample_size", "interval_width"]
YEARLY += [f"{name}_surprise" for name in INDICATORS]
CONTEXT = ["multilevel_1", "spread_1", *(f"{name}_excess" for name in INDICATORS)]


class Learner(Protocol):
    def __init__(self, settings: ObesitySettings) -> None: ...

    def fit(
        self, features: pd.DataFrame, history: pd.DataFrame, on_epoch: OnEpoch | None
    ) -> Self: ...

    def predict(self, rows: pd.DataFrame, features: pd.DataFrame) -> np.ndarray:
        """Corrections for `rows`; `features` also holds their series' earlier rows."""

    def save(self, folder: Path) -> None: ...

    def load(self, folder: Path) -> Self: ...


def ahead(rows: pd.DataFrame, name: str) -> np.ndarray:
    """[rows, horizons] of a feature that has a column per horizon."""
    return rows[[f"{name}_{horizon}" for horizon in HORIZONS]].to_numpy()


def shifted(table: pd.DataFrame, rows: pd.DataFrame, years: int) -> pd.DataFrame:
    """For each of `rows`, its series' row in `table` so many years later; NaN if there is none."""
    wanted = rows[[*SERIES]].assign(year=rows["year"] + years)
    return wanted.merge(table, how="left", on=[*SERIES, "year"])


def residuals(features: pd.DataFrame, history: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows to learn from, and the multilevel model's errors on them, [rows, horizons]."""
    rows, known = features[features["location"] != NATION], observed(history)
    actual = np.column_stack([shifted(known, rows, h - 1)["value"] for h in HORIZONS])
    error = pd.DataFrame(actual - ahead(rows, "multilevel"))
    error -= error.groupby(rows["year"].to_numpy()).transform("median")
    labelled = error.notna().any(axis=1).to_numpy()
    return rows[labelled], error.to_numpy()[labelled]


def yearly(rows: pd.DataFrame, anchor: np.ndarray) -> np.ndarray:
    """[rows, YEARLY], with levels taken relative to the forecast that is being corrected."""
    values = rows[YEARLY].to_numpy(float, copy=True)
    values[:, : len(LEVELS)] -= anchor[:, None]
    size = YEARLY.index("sample_size")
    values[:, size] = np.log1p(values[:, size])
    return values


def stratum_codes(rows: pd.DataFrame) -> np.ndarray:
    return pd.Index(STRATUM_IDS).get_indexer(pd.Index(rows["stratum_id"]))


class GradientBoosting:
    """LightGBM on the newest feature row, with the horizon as one more input."""

    booster: lightgbm.Booster

    def __init__(self, settings: ObesitySettings) -> None:
        self.settings = settings

    def fit(self, features: pd.DataFrame, history: pd.DataFrame, on_epoch: OnEpoch | None) -> Self:
        rows, error = residuals(features, history)
        known = np.isfinite(error).ravel()
        data = lightgbm.Dataset(
            self._inputs(rows)[known],
            error.ravel()[known],
            weight=1 / ahead(rows, "spread").ravel()[known],
        )
        parameters = {
            "objective": "l2",
            "num_leaves": self.settings.boosting.leaves,
            "learning_rate": self.settings.boosting.learning_rate,
            "min_data_in_leaf": 200,
            "feature_fraction": 0.5,
            "boost_from_average": False,
            "seed": self.settings.training.seed,
            "deterministic": True,
            "force_row_wise": True,
            "verbosity": -1,
        }
        self.booster = lightgbm.train(parameters, data, self.settings.boosting.trees)
        return self

    def predict(self, rows: pd.DataFrame, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.booster.predict(self._inputs(rows))).reshape(len(rows), -1)

    def save(self, folder: Path) -> None:
        self.booster.save_model(folder / "boosting.txt")

    def load(self, folder: Path) -> Self:
        self.booster = lightgbm.Booster(model_file=folder / "boosting.txt")
        return self

    @staticmethod
    def _inputs(rows: pd.DataFrame) -> np.ndarray:
        anchor, context = rows["multilevel_1"].to_numpy(), rows[CONTEXT].to_numpy()
        own = [yearly(rows, anchor), context, stratum_codes(rows)]
        repeated = np.column_stack(own).repeat(len(HORIZONS), axis=0)
        return np.column_stack([repeated, np.tile(HORIZONS, len(rows))])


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


class NetworkLearner(nn.Module):
    """JTH + STA on each series' last `window` feature rows."""

    def __init__(self, settings: ObesitySettings) -> None:
        super().__init__()
        self.settings = settings
        self.scale_yearly, self.scale_context = Standardize(len(YEARLY)), Standardize(len(CONTEXT))
        sizes = len(YEARLY), len(CONTEXT), len(STRATUM_IDS), len(HORIZONS)
        with seeded(settings.training.seed):
            self.network = JthSta(*sizes, settings.network)

    def forward(self, batch: Batch) -> Tensor:
        x, context = self.scale_yearly(batch["yearly"]), self.scale_context(batch["context"])
        return self.network(x, context, batch["stratum"])

    def fit(self, features: pd.DataFrame, history: pd.DataFrame, on_epoch: OnEpoch | None) -> Self:
        rows, error = residuals(features, history)
        tensors = self._inputs(rows, features)
        tensors["target"] = torch.tensor(np.nan_to_num(error)).float()
        tensors["weight"] = torch.tensor(np.isfinite(error) / ahead(rows, "spread")).float()
        # Early stopping watches whole locations, since one location's strata share respondents.
        location = pd.factorize(rows["location"], sort=True)[0]
        watched = torch.tensor(
            location % 6 == 0 if location.any() else np.arange(len(rows)) % 2 > 0
        )
        examples, held_out = InMemory(tensors)[~watched], InMemory(tensors)[watched]
        self.scale_yearly.fit(examples["yearly"])
        self.scale_context.fit(examples["context"])
        for branch in self.network.branches.values():
            if isinstance(branch, Sta):
                branch.start_from(self.scale_yearly(examples["yearly"]))

        def loss(batch: Batch) -> Tensor:
            return self.network.loss(self(batch), batch["target"], batch["weight"])

        train(self, loss, InMemory(examples), InMemory(held_out), self.settings.training, on_epoch)
        return self

    @torch.no_grad()
    def predict(self, rows: pd.DataFrame, features: pd.DataFrame) -> np.ndarray:
        inputs = InMemory(self._inputs(rows, features))
        batches = torch.arange(len(rows)).split(512)
        return torch.cat([self(inputs[batch]).mean(1) for batch in batches]).numpy()

    def save(self, folder: Path) -> None:
        weights = {name: tensor.contiguous() for name, tensor in self.state_dict().items()}
        save_file(weights, folder / "network.safetensors")

    def load(self, folder: Path) -> Self:
        self.load_state_dict(load_file(folder / "network.safetensors"))
        return self.eval()

    def _inputs(self, rows: pd.DataFrame, features: pd.DataFrame) -> Batch:
        anchor = rows["multilevel_1"].to_numpy()
        steps = range(1 - self.settings.network.window, 1)
        sequence = [yearly(shifted(features, rows, step), anchor) for step in steps]
        return {
            "yearly": torch.tensor(np.stack(sequence, axis=1)).float(),
            "context": torch.tensor(rows[CONTEXT].to_numpy(float)).float(),
            "stratum": torch.tensor(stratum_codes(rows)),
        }
