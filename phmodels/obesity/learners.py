"""What a learned correction to the multilevel forecast offers, and the one by gradient boosting."""

from pathlib import Path
from typing import Protocol, Self

import lightgbm
import numpy as np

from data_contracts.obesity import HORIZONS
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.windows import YEARLY, Lessons, Windows
from phmodels.training import OnEpoch


class Learner(Protocol):
    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> Self: ...

    def predict(self, windows: Windows) -> np.ndarray:
        """Points to add, [rows, horizons]."""

    def save(self, folder: Path) -> None: ...

    def load(self, folder: Path) -> Self: ...


class GradientBoosting:
    """LightGBM on the newest feature row, with the horizon as one more input."""

    booster: lightgbm.Booster

    def __init__(self, settings: ObesitySettings) -> None:
        self.settings = settings

    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> Self:
        known = np.isfinite(lessons.target).ravel()
        data = lightgbm.Dataset(
            self._inputs(lessons.windows)[known],
            lessons.target.ravel()[known],
            weight=lessons.weight.ravel()[known],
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

    def predict(self, windows: Windows) -> np.ndarray:
        return np.asarray(self.booster.predict(self._inputs(windows))).reshape(-1, len(HORIZONS))

    def save(self, folder: Path) -> None:
        self.booster.save_model(folder / "boosting.txt")

    def load(self, folder: Path) -> Self:
        self.booster = lightgbm.Booster(model_file=folder / "boosting.txt")
        return self

    @staticmethod
    def _inputs(windows: Windows) -> np.ndarray:
        own = [windows.yearly[:, -1, : len(YEARLY)], windows.context, windows.stratum]
        repeated = np.column_stack(own).repeat(len(HORIZONS), axis=0)
        return np.column_stack([repeated, np.tile(HORIZONS, len(windows.rows))])
