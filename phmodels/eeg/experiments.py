"""The study's trials: every baseline, PH-CLIP without each part, and labels shuffled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phmodels.eeg.cohort import assign_folds
from phmodels.eeg.scores import measure, with_intervals
from phmodels.eeg.settings import PAPER, Augmentation
from phmodels.eeg.validation import Validation
from phmodels.eeg.windows import Windows
from phmodels.healthnet.settings import NO_ACAM

SHUFFLED, POOLED = "labels shuffled", -1
ABLATIONS: dict[str, dict[str, Any]] = {
    "no temporal encoding": {"tower": {"temporal": False}},
    "no cross-feature attention": {"tower": {"cross_feature": False}},
    "no graph": {"tower": {"hops": 0}},
    "no ACAM": {"tower": {"acam": NO_ACAM.model_dump()}},
    "no covariances": {"tower": {"connectivity": False}},
    "no augmentation": {"augmentation": dict.fromkeys(Augmentation.model_fields, 0)},
}


def trial(validation: Validation, method: str) -> pd.DataFrame:
    """Scores under each condition, of each fold and `POOLED`. No row is about a person."""
    if method == SHUFFLED:
        seed = validation.settings.training.seed
        validation = replace(validation, windows=shuffled(validation.windows, seed))
    scored = validation.run(PAPER if method == SHUFFLED or method in ABLATIONS else method)
    labels, rows = validation.windows.labels, []
    for condition, own in scored.groupby("condition"):
        rows.append({"condition": condition, "fold": POOLED, **with_intervals(own, labels)})
        for fold, part in own.groupby("fold"):
            rows.append({"condition": condition, "fold": fold, **measure(part, labels)})
    return pd.DataFrame(rows)


def shuffled(windows: Windows, seed: int) -> Windows:
    """Labels move between subjects; or, where subjects have several, among a subject's own."""
    rows, random = windows.rows, np.random.default_rng(seed)
    if rows.groupby("group")["label"].nunique().median() > 1:
        recordings = rows.groupby("signal")[["group", "label"]].first()
        labels = rows["signal"].map(
            recordings.groupby("group")["label"].transform(random.permutation)
        )
    else:
        subjects = rows.groupby("group")["label"].first()
        labels = rows["group"].map(pd.Series(random.permutation(subjects), subjects.index))
    rows = rows.assign(label=labels)
    return replace(windows, rows=rows.assign(fold=assign_folds(rows, rows["fold"].nunique())))
