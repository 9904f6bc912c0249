"""Fitting each candidate on the training texts, and calibrating it on the validation texts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from data_contracts.errors import InputError
from data_contracts.text import SPLITS
from phmodels.emotion.baselines import Baseline, Majority, TfIdf
from phmodels.emotion.candidates import CHOSEN_BY, FROZEN, NAIVE, PAPER
from phmodels.emotion.model import TextModel, mean_vectors
from phmodels.emotion.network import PhClipText, PromptHead, midpoint
from phmodels.emotion.scores import label_scores
from phmodels.emotion.settings import Learning
from phmodels.text.encoder import Encoder, Pretrained, load_pretrained
from phmodels.text.tower import Tower
from phmodels.training import Batch, InMemory, OnEpoch, seeded, train

_HEAD_RATE, _WARMUP = 5e-4, 0.08
_HEAD_ALONE = {"epochs": 40, "patience": 40, "batch_size": 128, "learning_rate": 1e-3}
_TEXTS_FOR_CENTRE = 512
_SHARPNESS = np.geomspace(0.1, 4, 100)


class Fitted(NamedTuple):
    model: TextModel | Baseline
    validation: pd.DataFrame
    """Each validation text's probabilities."""


@dataclass
class Fitting:
    """`corpus` has `text, label, split`. Only `test_scores` reads its test rows."""

    corpus: pd.DataFrame
    settings: Learning
    on_epoch: OnEpoch | None = None
    advance: Callable[[float], None] = lambda share: None
    """Told of each further share of the fine-tuning that is done."""

    def __post_init__(self) -> None:
        self.train, self.validation, self._test = (
            self.corpus[self.corpus["split"] == split] for split in SPLITS
        )
        shares = self.train["label"].value_counts(normalize=True).sort_index()
        self.labels, self.log_prior = shares.index, [math.log(share) for share in shares]
        self.prompts = _prompts(list(self.labels), self.settings.prompts)

    def fit(self, candidate: str) -> Fitted:
        if candidate in (PAPER, FROZEN):
            with seeded(self.settings.training.seed):
                return self._fine_tuned() if candidate == PAPER else self._frozen()
        model = Majority(self.train) if candidate == NAIVE else TfIdf(self.train, self.validation)
        return Fitted(model, model.probabilities(list(self.validation["text"])))

    def validation_f1(self, fitted: Fitted) -> float:
        return label_scores(self.validation["label"], fitted.validation)["macro_f1"]

    def test_scores(self, fitted: Fitted) -> dict[str, float]:
        """With the validation score that chooses among candidates."""
        found = fitted.model.probabilities(list(self._test["text"]))
        return {CHOSEN_BY: self.validation_f1(fitted)} | label_scores(self._test["label"], found)

    def _fine_tuned(self) -> Fitted:
        tower = Tower(self._load(), self.settings.frozen, self.settings.chunk)
        fitting, held_out = (
            self._examples(rows, tower.tokens(list(rows["text"])))
            for rows in (self.train, self.validation)
        )
        network = self._network(tower, tower.width, tower.tokens(list(self.prompts.values())))
        training = self.settings.training.for_corpus(len(fitting))
        work = training.epochs * (len(fitting) + len(held_out))

        def loss(batch: Batch) -> Tensor:
            self.advance(len(batch["label"]) / work)
            return network.loss(batch)

        rates: dict[nn.Module, float] = {network.head: _HEAD_RATE}
        train(
            network, loss, fitting, held_out, training, self.on_epoch, rates=rates, warmup=_WARMUP
        )
        encoder = Encoder(tower.release(), training, self.settings.chunk)
        some = self.train.groupby("label").head(_TEXTS_FOR_CENTRE // len(self.labels))
        network.head.centre = midpoint(mean_vectors(encoder, list(some["text"])), self._codes(some))
        vectors = mean_vectors(encoder, list(self.validation["text"]))
        return self._calibrated(encoder, network.head, vectors)

    def _frozen(self) -> Fitted:
        encoder = Encoder(self._load(), self.settings.training, self.settings.chunk)
        texts, checked, prompts = (
            mean_vectors(encoder, list(texts))
            for texts in (self.train["text"], self.validation["text"], self.prompts.values())
        )
        network = self._network(nn.Identity(), encoder.width, prompts)
        examples = self._examples(self.train, texts), self._examples(self.validation, checked)
        training = self.settings.training.model_copy(update=_HEAD_ALONE)
        train(network, network.loss, *examples, training)
        network.head.centre = midpoint(texts, self._codes(self.train))
        return self._calibrated(encoder, network.head, checked)

    def _calibrated(self, encoder: Encoder, head: PromptHead, validation: Tensor) -> Fitted:
        """Temperature scaling: the sharpness with the least log loss on the validation texts."""
        model = TextModel(encoder, head, self.prompts, self.log_prior)
        similarity, actual = model.similarity(validation), self._codes(self.validation)
        prior = torch.tensor(self.log_prior)
        # Smoothing keeps a validation part without one mistake from giving certainty.
        smoothing = 1 / (len(actual) + 1)
        sharpness = min(
            _SHARPNESS,
            key=lambda by: torch.nn.functional.cross_entropy(
                by * similarity + prior, actual, label_smoothing=smoothing
            ).item(),
        )
        model = replace(model, sharpness=float(sharpness))
        return Fitted(model, model.judge(similarity))

    def _load(self) -> Pretrained:
        return load_pretrained(Path(self.settings.encoder).expanduser())

    def _network(self, tower: nn.Module, width: int, prompts: Tensor) -> PhClipText:
        return PhClipText(tower, width, prompts, torch.tensor(self.log_prior), self.settings)

    def _examples(self, rows: pd.DataFrame, texts: Tensor) -> InMemory:
        return InMemory({"text": texts, "label": self._codes(rows)})

    def _codes(self, rows: pd.DataFrame) -> Tensor:
        return torch.tensor(self.labels.get_indexer(pd.Index(rows["label"])))


def _prompts(labels: list[str], given: dict[str, str]) -> dict[str, str]:
    """Letter case is ignored, since the environment's settings lose theirs."""
    given = {label.lower(): words.strip() for label, words in given.items()}
    if unknown := given.keys() - {label.lower() for label in labels}:
        raise InputError(f"text.learning.prompts describes {min(unknown)!r}, which labels no text.")
    prompts = {label: given.get(label.lower()) or label for label in labels}
    if len(set(prompts.values())) < len(prompts):
        raise InputError("text.learning.prompts gives two labels the same words.")
    return prompts
