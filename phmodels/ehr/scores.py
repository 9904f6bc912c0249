"""Scores of out-of-fold predictions, overall and by group. Importing this loads no network."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn import metrics

from phmodels.ehr.settings import MIN_PATIENTS


def placements(label: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DeLong's: the share of the other class that each positive, and each negative, outranks."""
    ranks, positives, negatives = rankdata(score), score[label], score[~label]
    above = (ranks[label] - rankdata(positives)) / len(negatives)
    return above, 1 - (ranks[~label] - rankdata(negatives)) / len(positives)


def auroc(
    label: np.ndarray, score: np.ndarray, less: np.ndarray | None = None
) -> tuple[float, float]:
    """The AUROC and half the width of its 95% interval; with `less`, those of the paired gain."""
    parts = placements(label, score)
    if less is not None:
        theirs = placements(label, less)
        parts = parts[0] - theirs[0], parts[1] - theirs[1]
    variance = sum(part.var(ddof=1) / len(part) for part in parts)
    return float(parts[0].mean()), float(1.96 * np.sqrt(variance))


def calibration_bins(rows: pd.DataFrame) -> pd.DataFrame:
    """Ten bins of equal count, or fewer where one would be too small to show."""
    bins = min(10, len(rows) // MIN_PATIENTS)
    order = rows["probability"].rank(method="first").to_numpy()
    return rows.groupby((order - 1) * bins // len(rows))[["probability", "label"]].mean()


def classification_scores(rows: pd.DataFrame) -> dict[str, float]:
    """Score rows of `label, probability, flag`."""
    label, probability, flag = (rows[name].to_numpy() for name in ("label", "probability", "flag"))
    area, margin = auroc(label, probability)
    bins = calibration_bins(rows)
    return {
        "auroc": area,
        "auroc_margin": margin,
        "ap": metrics.average_precision_score(label, probability),
        "ece": float((bins["probability"] - bins["label"]).abs().mean()),
        "accuracy": metrics.accuracy_score(label, flag),
        "precision": metrics.precision_score(label, flag, zero_division=0),
        "recall": metrics.recall_score(label, flag),
        "f1": metrics.f1_score(label, flag, zero_division=0),
        "n": len(rows),
        "prevalence": float(label.mean()),
        "predicted": float(probability.mean()),
        "flagged": float(flag.mean()),
    }


def is_reportable(rows: pd.DataFrame) -> bool:
    return bool(min(rows["label"].sum(), (~rows["label"]).sum()) >= MIN_PATIENTS)


def scores_by(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Scores of each group that has enough patients of both outcomes."""
    groups = rows.groupby(column, observed=True)
    scores = {name: classification_scores(own) for name, own in groups if is_reportable(own)}
    return pd.DataFrame.from_dict(scores, "index").rename_axis(column)
