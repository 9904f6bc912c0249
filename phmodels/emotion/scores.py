"""How well texts were labelled."""

import numpy as np
import pandas as pd

_RESAMPLES = 1000


def label_scores(actual: pd.Series, probabilities: pd.DataFrame) -> dict[str, float]:
    """`probabilities` has a column for each label. MRR is the right one's mean reciprocal rank."""
    chances = probabilities.to_numpy()
    own = probabilities.columns.get_indexer(pd.Index(actual))
    order = np.argsort(-chances, axis=1, kind="stable")
    counts = confusion(actual, probabilities.idxmax(axis=1)).to_numpy()
    return {
        "accuracy": float(accuracy(counts)),
        "macro_f1": float(macro_f1(counts)),
        "mrr": float((1 / ((order == own[:, None]).argmax(1) + 1)).mean()),
        "log_loss": float(-np.log(chances[np.arange(len(own)), own].clip(1e-12)).mean()),
    }


def confusion(actual: pd.Series, predicted: pd.Series) -> pd.DataFrame:
    """Texts by actual label (rows) and predicted label (columns)."""
    labels = sorted({*actual, *predicted})
    counts = pd.crosstab(actual.to_numpy(), predicted.to_numpy())
    return counts.reindex(index=labels, columns=labels, fill_value=0)


def accuracy(counts: np.ndarray) -> np.ndarray:
    """Of confusion matrices, [..., labels, labels]."""
    return np.asarray(counts.diagonal(0, -2, -1).sum(-1) / counts.sum((-2, -1)))


def f1_by_label(counts: np.ndarray) -> np.ndarray:
    """NaN for a label that neither occurs nor was predicted."""
    with np.errstate(invalid="ignore"):
        return np.asarray(2 * counts.diagonal(0, -2, -1) / (counts.sum(-1) + counts.sum(-2)))


def macro_f1(counts: np.ndarray) -> np.ndarray:
    return np.asarray(np.nanmean(f1_by_label(counts), -1))


def intervals(counts: np.ndarray) -> dict[str, tuple[float, float]]:
    """95% bootstrap intervals. Resampling texts is drawing the confusion matrix's cells."""
    shares = counts.ravel() / counts.sum()
    drawn = np.random.default_rng(0).multinomial(counts.sum(), shares, _RESAMPLES)
    return {
        score.__name__: tuple(np.quantile(score(drawn.reshape(-1, *counts.shape)), [0.025, 0.975]))
        for score in (accuracy, macro_f1)
    }
