"""Scores by window, with intervals from resampling subjects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

MEASURES = ("balanced_accuracy", "f1", "auroc", "mrr")
_RESAMPLES = 500


class Scored:
    """Windows' `label` and `scores`, ready to be measured under any weights."""

    def __init__(self, rows: pd.DataFrame, labels: Sequence[str]) -> None:
        self.scores, self.count = np.stack(list(rows["scores"])).astype(float), len(labels)
        self.truth = pd.Index(labels).get_indexer(pd.Index(rows["label"]))
        own = self.scores[np.arange(len(rows)), self.truth]
        self.reciprocal_rank = 1 / (self.scores >= own[:, None]).sum(1)
        self.cell = self.truth * self.count + self.scores.argmax(1)
        self.levels = [np.unique(column, return_inverse=True)[1] for column in self.scores.T]

    def measures(self, weights: np.ndarray) -> np.ndarray:
        """`MEASURES`; all but MRR are means over labels. NaN if a label has no window."""
        confusion = np.bincount(self.cell, weights, self.count**2).reshape(self.count, -1)
        right, actual, said = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        if not actual.all():
            return np.full(len(MEASURES), np.nan)
        areas = [self._auroc(label, weights) for label in range(self.count)]
        means = np.mean([right / actual, 2 * right / (actual + said), areas], axis=1)
        return np.append(means, np.average(self.reciprocal_rank, weights=weights))

    def _auroc(self, label: int, weights: np.ndarray) -> float:
        own = self.truth == label
        positive, negative = (np.bincount(self.levels[label], weights * is_) for is_ in (own, ~own))
        below = negative.cumsum() - negative / 2
        return float(positive @ below / positive.sum() / negative.sum())


def measure(rows: pd.DataFrame, labels: Sequence[str]) -> dict[str, float]:
    return dict(zip(MEASURES, Scored(rows, labels).measures(np.ones(len(rows))), strict=True))


def with_intervals(rows: pd.DataFrame, labels: Sequence[str]) -> dict[str, float]:
    """Each measure, and the ends of its 95% interval as `<measure>_low` and `<measure>_high`."""
    scored, (group, names) = Scored(rows, labels), pd.factorize(rows["group"], sort=True)
    size = len(names)
    draws = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), _RESAMPLES)
    ends = np.nanquantile([scored.measures(draw[group]) for draw in draws], (0.025, 0.975), axis=0)
    return measure(rows, labels) | {
        f"{name}_{end}": float(value)
        for end, values in zip(("low", "high"), ends, strict=True)
        for name, value in zip(MEASURES, values, strict=True)
    }


def leaderboard(validation: pd.DataFrame, condition: str) -> pd.DataFrame:
    """A row for each candidate under one condition, best first."""
    labels = sorted(validation["label"].unique())
    by_method = validation[validation["condition"] == condition].groupby("candidate")
    scores = {name: with_intervals(rows, labels) for name, rows in by_method}
    board = pd.DataFrame.from_dict(scores, orient="index")
    return board.sort_values("auroc", ascending=False, kind="stable")


def by_condition(validation: pd.DataFrame, candidate: str) -> dict[str, dict[str, float]]:
    labels = sorted(validation["label"].unique())
    own = validation[validation["candidate"] == candidate].groupby("condition")
    return {str(condition): with_intervals(rows, labels) for condition, rows in own}


def by_recording(rows: pd.DataFrame) -> pd.DataFrame:
    """As the registered model joins windows: by the mean of their log-probabilities."""
    each = rows.groupby("signal")
    means = [log_softmax(np.mean(list(scores), axis=0)) for _, scores in each["scores"]]
    return each[["label", "group"]].first().assign(scores=means)


def best_sharpness(rows: pd.DataFrame) -> float:
    """The factor on log-probabilities that calibrates them for unseen subjects."""
    scored = Scored(rows, sorted(rows["label"].unique()))
    weights = 1 / np.bincount(scored.truth)[scored.truth]

    def loss(factor: float) -> float:
        own = log_softmax(factor * scored.scores, axis=1)[np.arange(len(rows)), scored.truth]
        return float(-own @ weights)

    return float(minimize_scalar(loss, bounds=(0.05, 2), method="bounded").x)
