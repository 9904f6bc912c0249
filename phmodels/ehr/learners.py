"""The baselines. Like the network, each gives log-odds, and each column's part in them."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import lightgbm
import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from phmodels.ehr.design import Design
from phmodels.ehr.settings import MIN_PATIENTS, Learning
from phmodels.ehr.text_features import Arrays


@dataclass(frozen=True)
class Labelled:
    design: Design
    label: np.ndarray
    target: np.ndarray
    """What is learned: the label, or a soft form of it."""
    weight: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.design[rows], self.label[rows], self.target[rows], self.weight[rows])


class Parts(NamedTuple):
    """How far each feature moves a patient's log-odds from the average patient's."""

    table: np.ndarray  # [patients, columns]
    words: Any = 0  # sparse [patients, terms]
    notes: Any = 0  # [patients]: what no single word accounts for


class Learner(Protocol):
    @classmethod
    def fit(cls, train: Labelled, held_out: Labelled, settings: Learning, /) -> Self: ...

    def log_odds(self, design: Design) -> np.ndarray: ...

    def explain(self, design: Design) -> Parts: ...

    def state(self) -> Arrays: ...

    @classmethod
    def restore(cls, state: Arrays, settings: Learning) -> Self: ...


@dataclass
class Logistic:
    weights: np.ndarray
    intercept: np.ndarray

    @staticmethod
    def inputs(design: Design) -> np.ndarray:
        return design.table

    @classmethod
    def fit(cls, train: Labelled, held_out: Labelled, settings: Learning) -> Self:
        """A soft target is a positive row and a negative row that share its weight."""
        x, x_held = cls.inputs(train.design), cls.inputs(held_out.design)
        both = np.vstack([x, x])
        weight = np.concatenate([1 - train.target, train.target]) * np.tile(train.weight, 2)
        model, best = LogisticRegression(warm_start=True, tol=1e-3, max_iter=300), None
        for strength in (0.01, 0.03, 0.1, 0.3, 1.0, 3.0):
            model.set_params(C=strength).fit(both, np.repeat([0, 1], len(train.target)), weight)
            loss = cross_entropy(model.decision_function(x_held), held_out.target)
            if best and loss > best[0]:
                break
            best = loss, cls(model.coef_[0].copy(), model.intercept_.copy())
        assert best
        return best[1]

    def log_odds(self, design: Design) -> np.ndarray:
        return np.asarray(self.inputs(design) @ self.weights + self.intercept)

    def explain(self, design: Design) -> Parts:
        return Parts(design.table * self.weights)

    def state(self) -> Arrays:
        return {"weights": self.weights, "intercept": self.intercept}

    @classmethod
    def restore(cls, state: Arrays, settings: Learning) -> Self:
        return cls(**state)


class LogisticTfidf(Logistic):
    _WORD_SCALE = 2.0  # a row of TF-IDF has length 1, so its words would be penalised more

    @staticmethod
    def inputs(design: Design) -> np.ndarray:
        return np.hstack([design.table, design.tfidf.toarray() * LogisticTfidf._WORD_SCALE])

    def explain(self, design: Design) -> Parts:
        table, words = np.split(self.weights, [design.table.shape[1]])
        return Parts(design.table * table, design.tfidf * (words * self._WORD_SCALE))


@dataclass
class Boosting:
    booster: lightgbm.Booster

    @classmethod
    def fit(cls, train: Labelled, held_out: Labelled, settings: Learning) -> Self:
        shape = {"num_leaves": 6, "learning_rate": 0.04, "feature_fraction": 0.3, "lambda_l2": 10}
        return cls(_grow(train, held_out, settings, 600, objective="cross_entropy", **shape))

    def log_odds(self, design: Design) -> np.ndarray:
        return np.asarray(self.booster.predict(design.table, raw_score=True))

    def explain(self, design: Design) -> Parts:
        return Parts(np.asarray(self.booster.predict(design.table, pred_contrib=True))[:, :-1])

    def state(self) -> Arrays:
        # LightGBM notes each column's extremes, which are single patients' values.
        text = re.sub(r"\[\S+:\S+\](?= |\n)", "[-9:9]", self.booster.model_to_string(), flags=re.A)
        return {"trees": np.frombuffer(text.encode(), np.uint8)}

    @classmethod
    def restore(cls, state: Arrays, settings: Learning) -> Self:
        return cls(lightgbm.Booster(model_str=state["trees"].tobytes().decode()))


class Tree(Boosting):
    """One regression tree at full step, whose leaves are their patients' mean target."""

    @classmethod
    def fit(cls, train: Labelled, held_out: Labelled, settings: Learning) -> Self:
        return cls(_grow(train, held_out, settings, 1, num_leaves=24, learning_rate=1))

    def log_odds(self, design: Design) -> np.ndarray:
        return np.asarray(logit(super().log_odds(design).clip(0.005, 0.995)))


def _grow(
    train: Labelled, held_out: Labelled, settings: Learning, rounds: int, **parameters: Any
) -> lightgbm.Booster:
    parameters |= {
        "min_data_in_leaf": int(np.clip(len(train.label) // 100, MIN_PATIENTS, 60)),
        "max_bin": 63,
        "min_data_in_bin": MIN_PATIENTS,
        "seed": settings.training.seed,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(train.design.table, train.target, weight=train.weight)
    watched = data.create_valid(held_out.design.table, held_out.target)
    stop = lightgbm.early_stopping(40, verbose=False)
    return lightgbm.train(parameters, data, rounds, [watched], callbacks=[stop])


def cross_entropy(log_odds: np.ndarray, target: np.ndarray) -> float:
    return float(np.mean(np.logaddexp(0, log_odds) - target * log_odds))
