"""The study's variants on one split: ablations, plain baselines and remedies for an income gap."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from phmodels.ehr.candidates import CANDIDATES, PAPER
from phmodels.ehr.design import Featurizer
from phmodels.ehr.learners import Labelled
from phmodels.ehr.settings import MIN_PATIENTS, Learning
from pipelines.ehr.training import held_out_predictions

Predictions = Iterator[tuple[str, str, pd.DataFrame]]
"""The experiment, the variant, and its predictions for the held-out patients."""

QUICK = "logistic-tfidf"
"""The method on which remedies are tried: it is near the best, at a fraction of the time."""

_TEXT = ("bert", "topics", "word_vectors", "tfidf")
_ABLATIONS = {f"without {name}": {name: False} for name in _TEXT}
_ABLATIONS["without any text"] = dict.fromkeys(_TEXT, False)
_FROM_DRUGS = ("medications", "already_diagnosed")
_INCOMES = ("income", "income_ratio")


class Split:
    def __init__(
        self, data: Labelled, train: np.ndarray, featurizer: Featurizer, learning: Learning
    ) -> None:
        self.data, self.train, self.learning = data, train, learning
        self.inputs = np.array([*featurizer.tabular.numbers, *featurizer.tabular.categories])

    def methods(self) -> Predictions:
        made = held_out_predictions(
            CANDIDATES, self.data[self.train], self.data[~self.train], self.learning
        )
        return (("methods", name, rows) for name, rows in made.items())

    def ablations(self) -> Predictions:
        for name, switches in _ABLATIONS.items():
            network = self.learning.network.model_copy(update=switches)
            learning = self.learning.model_copy(update={"network": network})
            yield "ablations", name, self._one(PAPER, self.data, learning)

    def plain_baselines(self) -> Predictions:
        """The baselines as they are usually built: hard labels, and drugs known only as text."""
        data = replace(self._without(_FROM_DRUGS), target=self.data.label.astype(float))
        for name in ("decision-tree", "gbm", "logistic", QUICK):
            yield "plain", name, self._one(name, data)

    def shuffled(self) -> Predictions:
        """Labels dealt out at random must leave nothing to learn."""
        order = np.random.default_rng(0).permutation(len(self.data.label))
        data = replace(self.data, label=self.data.label[order], target=self.data.target[order])
        yield "shuffled", QUICK, self._one(QUICK, data)

    def remedies(self, low: np.ndarray) -> Predictions:
        label = self.data.label[low & self.train]
        if min(label.sum(), (~label).sum()) < MIN_PATIENTS:
            return
        variants = {
            "low-income patients weighted 3 times": replace(self.data, weight=1.0 + 2 * low),
            "trained on low-income patients alone": replace(self.data, weight=1.0 * low),
            "income not an input": self._without(_INCOMES),
            "hard labels": replace(self.data, target=self.data.label.astype(float)),
        }
        for name, data in variants.items():
            yield "remedies", name, self._one(QUICK, data)
        yield "remedies", "without the notes", self._one("logistic", self.data)

    def _without(self, inputs: tuple[str, ...]) -> Labelled:
        design = self.data.design
        kept = ~np.isin(self.inputs[design.owners], inputs)
        return replace(self.data, design=replace(design, table=design.table * kept))

    def _one(
        self, candidate: str, data: Labelled, learning: Learning | None = None
    ) -> pd.DataFrame:
        parts = data[self.train], data[~self.train]
        return held_out_predictions([candidate], *parts, learning or self.learning)[candidate]
