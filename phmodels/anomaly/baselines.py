"""The detectors that the LSTM + transformer must beat."""

from pathlib import Path
from typing import Any

import numpy as np
import skops.io
import torch
from safetensors.torch import load_file, save_file
from sklearn.ensemble import IsolationForest
from sklearn.svm import OneClassSVM
from torch import Tensor, nn

from phmodels.anomaly.detector import Detector, in_memory
from phmodels.anomaly.evidence import SIDES, Finding
from phmodels.anomaly.features import SHAPE_SIZE, Context
from phmodels.anomaly.lessons import Lessons
from phmodels.anomaly.series import Floats, past, past_mean
from phmodels.anomaly.settings import AnomalySettings
from phmodels.training import Batch, OnEpoch, seeded, train

_NORMAL_90 = 1.645


def _z_score(context: Context, mean: Floats, deviation: Floats, direction: str) -> Finding:
    z = np.nan_to_num((context.series.values - mean) / deviation)
    strength = np.max([side * z for side in SIDES[direction]], axis=0)
    return Finding.of_points(strength, mean, _NORMAL_90 * deviation)


def _least_deviation(context: Context) -> Floats:
    """Half a case for counts, which these methods were made for; else a part of the scale."""
    return np.where(context.whole, 0.5, 0.1 * context.scale)


class Ears(Detector):
    """C2 of CDC's Early Aberration Reporting System."""

    def judge(self, context: Context, direction: str) -> Finding:
        baseline = past(context.series.values, 7, gap=3)
        deviation = np.fmax(np.asarray(baseline.std()), _least_deviation(context))
        return _z_score(context, np.asarray(baseline.mean()), deviation, direction)


class Poisson(Detector):
    def judge(self, context: Context, direction: str) -> Finding:
        mean = past_mean(context.series.values, self.settings.evidence.memory)
        deviation = np.fmax(np.sqrt(np.abs(mean)), _least_deviation(context))
        return _z_score(context, mean, deviation, direction)


class _OnShapes(Detector):
    """These forecast nothing, so their alerts quote the usual level."""

    def strangeness(self, shapes: Floats) -> Floats:
        raise NotImplementedError

    def judge(self, context: Context, direction: str) -> Finding:
        side = np.where(context.series.values >= context.level, 1, -1)
        strength = self.strangeness(context.shape) * np.isin(side, SIDES[direction])
        return Finding.of_points(strength, context.level, _NORMAL_90 * context.scale)


class _Estimator(_OnShapes):
    estimator: Any

    def save(self, folder: Path) -> None:
        skops.io.dump(self.estimator, folder / "estimator.skops")

    def load(self, folder: Path) -> None:
        trusted = ["sklearn.tree._tree.Tree"]
        self.estimator = skops.io.load(folder / "estimator.skops", trusted=trusted)


class Forest(_Estimator):
    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> None:
        forest = IsolationForest(max_samples=2048, random_state=self.settings.training.seed)
        self.estimator = forest.fit(lessons.shapes)

    def strangeness(self, shapes: Floats) -> Floats:
        return np.asarray(-self.estimator.score_samples(shapes))


class Svm(_Estimator):
    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> None:
        # A wide kernel keeps far readings in order, where a narrow one gives them all zero.
        self.estimator = OneClassSVM(nu=0.02, gamma=0.02).fit(lessons.shapes[:5000])

    def strangeness(self, shapes: Floats) -> Floats:
        likeness = self.estimator.score_samples(shapes) / self.estimator.dual_coef_.sum()
        return np.asarray(-np.log(likeness + 1e-300))


class Autoencoder(_OnShapes):
    def __init__(self, settings: AnomalySettings) -> None:
        super().__init__(settings)
        with seeded(settings.training.seed):
            encoder = (nn.Linear(SHAPE_SIZE, 24), nn.Tanh(), nn.Linear(24, 3))
            decoder = (nn.Linear(3, 24), nn.Tanh(), nn.Linear(24, SHAPE_SIZE))
            self.network = nn.Sequential(*encoder, *decoder)

    def _error(self, batch: Batch) -> Tensor:
        return ((self.network(batch["shape"]) - batch["shape"]) ** 2).mean(-1)

    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> None:
        shapes = lessons.shapes.astype(np.float32)
        held_out, examples = (
            in_memory({"shape": s}) for s in np.split(shapes, [len(shapes) // 10])
        )
        training = self.settings.training
        train(self.network, lambda b: self._error(b).mean(), examples, held_out, training, on_epoch)

    def strangeness(self, shapes: Floats) -> Floats:
        with torch.inference_mode():
            return self._error({"shape": torch.from_numpy(shapes).float()}).sqrt().double().numpy()

    def save(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / "autoencoder.safetensors")

    def load(self, folder: Path) -> None:
        self.network.load_state_dict(load_file(folder / "autoencoder.safetensors"))


BASELINES: dict[str, type[Detector]] = {
    "ears": Ears,
    "poisson": Poisson,
    "isolation-forest": Forest,
    "one-class-svm": Svm,
    "autoencoder": Autoencoder,
}
