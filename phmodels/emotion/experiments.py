"""The study's methods: every candidate, and PH-CLIP with one thing changed."""

from collections.abc import Iterator

import pandas as pd

from phmodels.emotion.candidates import CANDIDATES, PAPER
from phmodels.emotion.fitting import Fitting
from phmodels.emotion.settings import Learning


def methods(settings: Learning, labels: list[str]) -> Iterator[tuple[str, str, Learning]]:
    """Each method's name, its candidate and its settings."""
    for candidate in reversed(CANDIDATES):
        yield candidate, candidate, settings
    numbered = {label: f"label {number}" for number, label in enumerate(labels, 1)}
    changes: dict[str, dict[str, object]] = {
        "cross-entropy for InfoNCE": {"loss": "cross-entropy"},
        "numbers for prompts": {"prompts": numbered},
        "no layer frozen": {"frozen": 0.0},
    }
    for name, change in changes.items():
        yield name, PAPER, settings.model_copy(update=change)


def trial(corpus: pd.DataFrame, candidate: str, settings: Learning, seed: int) -> dict[str, float]:
    training = settings.training.model_copy(update={"seed": seed})
    fitting = Fitting(corpus, settings.model_copy(update={"training": training}))
    return fitting.test_scores(fitting.fit(candidate))
