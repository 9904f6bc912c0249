"""The fitted learners of one source, and the outlier detectors that they are compared with."""

import json
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
from safetensors import numpy as array_files
from safetensors import torch as weight_files

from data_contracts.disaster_sources import FIRE
from phmodels.disaster.candidates import ENSEMBLE, PAPER, RISK_NAIVE
from phmodels.disaster.features import Vocabulary
from phmodels.disaster.geography import Floats, Positions
from phmodels.disaster.get import EventGraph
from phmodels.disaster.risk_network import Events, Reading, RiskNetwork, fit_network
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import DisasterSettings

# Whether an event cost a hundredth or a thousandth of the threshold says little of those near it.
IMPACT_RANGE = (-2.0, 1.0)
_HALF_LIFE_DAYS = 8 * 365
_DETECTOR_ROWS = 2_000


@dataclass
class Scorer:
    vocabulary: Vocabulary
    linear: dict[str, Floats]
    """Coefficients over the widened features, and last the intercept."""
    trees: lightgbm.Booster
    network: RiskNetwork
    unlikeliness: list[float] = field(default_factory=list)
    """Its percentiles among the training events."""

    @classmethod
    def fit(cls, scene: Scene, rows: Positions, settings: DisasterSettings) -> Self:
        from sklearn.linear_model import LogisticRegression, RidgeCV

        vocabulary = Vocabulary.fit(scene, rows)
        features = vocabulary.encode(scene)
        wide = vocabulary.widened(features[rows]).astype(float)
        impact = scene.events["impact"].to_numpy(float)[rows].clip(*IMPACT_RANGE)
        age = scene.points.days[rows].max() - scene.points.days[rows]
        weight = 0.5 ** (age / _HALF_LIFE_DAYS)
        weight /= weight.mean()
        ridge = RidgeCV([20.0], store_cv_results=True, scoring="neg_mean_squared_error")
        ridge.fit(wide, impact, weight)
        logistic = LogisticRegression(C=0.3, max_iter=500).fit(wide, impact >= 0, weight)
        linear = {
            name: np.append(fitted.coef_, fitted.intercept_)
            for name, fitted in (("ridge", ridge), ("logistic", logistic))
        }
        # Leave-one-out errors: a row's own fit would hide part of what there is left to learn.
        residual = impact - ridge.cv_results_[:, 0]
        network = fit_network(vocabulary, scene, features, rows, residual, settings)
        return cls(vocabulary, linear, _boost(features[rows], impact, weight, settings), network)

    def read(
        self, scene: Scene, rows: Positions, groups: tuple[str, ...] = ()
    ) -> tuple[dict[str, Floats], Reading]:
        """Each candidate's (rows, 1 + groups) scores: as they are, and with each group typical."""
        features = self.vocabulary.encode(scene)
        graph, parts = EventGraph(features, scene.links), []
        for chunk in np.split(rows, range(2048, len(rows), 2048)):
            versions = [self.vocabulary.without(features[chunk], group) for group in groups]
            own = np.stack([features[chunk], *versions], axis=1)
            reading = self.network.read(Events(self.vocabulary, scene, graph, chunk, own))
            parts.append((self._scores(own, reading), reading))
        scores = {name: np.concatenate([part[name] for part, _ in parts]) for name in parts[0][0]}
        readings = zip(*(reading for _, reading in parts), strict=True)
        return scores, Reading(*map(np.concatenate, readings))

    def _scores(self, own: Floats, reading: Reading) -> dict[str, Floats]:
        flat = own.reshape(-1, own.shape[-1])
        wide = self.vocabulary.widened(flat)
        scores = {name: wide @ weights[:-1] + weights[-1] for name, weights in self.linear.items()}
        scores[RISK_NAIVE] = np.zeros(len(flat))
        scores["gradient-boosting"] = np.asarray(self.trees.predict(self.vocabulary.rounded(flat)))
        scores[PAPER] = scores["ridge"] + reading.correction.ravel()
        scores["ensemble"] = np.mean([scores[name] for name in ENSEMBLE], axis=0)
        return {name: score.reshape(own.shape[:2]) for name, score in scores.items()}

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "vocabulary.json").write_text(self.vocabulary.model_dump_json())
        (folder / "unlikeliness.json").write_text(json.dumps(self.unlikeliness))
        (folder / "trees.txt").write_text(self.trees.model_to_string())
        array_files.save_file(self.linear, folder / "linear.safetensors")
        weight_files.save_file(self.network.state_dict(), folder / "get.safetensors")

    @classmethod
    def load(cls, folder: Path, settings: DisasterSettings) -> Self:
        vocabulary = Vocabulary.model_validate_json((folder / "vocabulary.json").read_bytes())
        network = RiskNetwork(vocabulary, settings.network)
        network.load_state_dict(weight_files.load_file(folder / "get.safetensors"))
        return cls(
            vocabulary,
            array_files.load_file(folder / "linear.safetensors"),
            lightgbm.Booster(model_str=(folder / "trees.txt").read_text()),
            network,
            json.loads((folder / "unlikeliness.json").read_text()),
        )


def _boost(
    features: Floats, impact: Floats, weight: Floats, settings: DisasterSettings
) -> lightgbm.Booster:
    parameters = {
        "learning_rate": 15 / max(settings.trees, 100),
        "num_leaves": 12,
        "min_data_in_leaf": max(5, len(impact) // 300),
        "feature_fraction": 0.4,
        "extra_trees": True,
        "seed": settings.training.seed,
        "num_threads": 1,
        "deterministic": True,
        "verbose": -1,
    }
    return lightgbm.train(
        parameters, lightgbm.Dataset(features, impact, weight=weight), settings.trees
    )


def outlier_scores(
    scene: Scene,
    vocabulary: Vocabulary,
    past: Positions,
    rows: Positions,
    settings: DisasterSettings,
) -> dict[str, Floats]:
    """How unlike the known events each new one is, by three detectors that see no outcome."""
    from sklearn.ensemble import IsolationForest
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor
    from sklearn.svm import OneClassSVM

    features, seed = vocabulary.encode(scene), settings.training.seed
    known, new = features[past[~scene.kinds[FIRE][past]][-_DETECTOR_ROWS:]], features[rows]
    autoencoder = MLPRegressor(
        hidden_layer_sizes=(32, 8, 32), learning_rate_init=5e-3, max_iter=30, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        autoencoder.fit(known, known)
    return {
        "isolation-forest": -IsolationForest(random_state=seed).fit(known).score_samples(new),
        "one-class-svm": -OneClassSVM(nu=0.2).fit(known).decision_function(new),
        "autoencoder": ((autoencoder.predict(new) - new) ** 2).mean(1),
    }
