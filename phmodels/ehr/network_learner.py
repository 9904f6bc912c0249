"""Training and explaining the fusion network."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from phmodels.ehr.design import DENSE_TEXT, Design
from phmodels.ehr.fusion import Fusion
from phmodels.ehr.learners import Labelled, Parts
from phmodels.ehr.settings import Learning, Network
from phmodels.ehr.text_features import Arrays
from phmodels.training import Batch, seeded, train

_STEPS_AN_EPOCH = 20
_TFIDF_SCALE = 4.0


@dataclass
class Inputs:
    """Batches for the training loop. TF-IDF is made dense a batch at a time."""

    design: Design
    settings: Network
    mean: np.ndarray
    scale: np.ndarray
    labelled: Labelled | None = None

    def __post_init__(self) -> None:
        self.dense = (_dense_text(self.design, self.settings) - self.mean) / self.scale

    def __len__(self) -> int:
        return len(self.design)

    def __getitem__(self, positions: Tensor) -> Batch:
        rows = positions.numpy()
        words = [self.design.tfidf[rows].toarray() * _TFIDF_SCALE] if self.settings.tfidf else []
        arrays = {
            "table": self.design.table[rows],
            "text": np.hstack([self.dense[rows], *words]),
            "has_text": self.design.has_text[rows],
        }
        if self.labelled:
            arrays |= {"target": self.labelled.target[rows], "weight": self.labelled.weight[rows]}
        return {name: torch.from_numpy(array).float() for name, array in arrays.items()}


@dataclass
class NetworkLearner:
    network: Fusion
    settings: Network
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, examples: Labelled, held_out: Labelled, settings: Learning) -> Self:
        design, own = examples.design, settings.network
        written = _dense_text(design, own)[design.has_text | ~design.has_text.any()]
        # Dividing by the root of their number keeps these from outweighing the table.
        scale = written.std(0).clip(1e-6) * max(1, written.shape[1]) ** 0.5 / 3
        size = written.shape[1] + design.tfidf.shape[1] * own.tfidf
        with seeded(settings.training.seed):
            network = Fusion(torch.tensor(design.owners), size, own)
        network.offset.data.fill_(logit(examples.target.mean()))
        fitted = cls(network, own, written.mean(0), scale)

        def loss(batch: Batch) -> Tensor:
            log_odds = network(batch["table"], batch["text"], batch["has_text"])
            return functional.binary_cross_entropy_with_logits(
                log_odds, batch["target"], batch["weight"]
            )

        # A small cohort gets smaller batches, so that an epoch is still enough steps.
        batch_size = min(settings.training.batch_size, max(8, len(design) // _STEPS_AN_EPOCH))
        training = settings.training.model_copy(update={"batch_size": batch_size})
        parts = (fitted._inputs(part.design, part) for part in (examples, held_out))
        train(network, loss, next(parts), next(parts), training)
        return fitted

    @torch.no_grad()
    def log_odds(self, design: Design) -> np.ndarray:
        inputs = self._inputs(design)
        return torch.cat([self.network(**inputs[rows]) for rows in _batches(design)]).numpy()

    def explain(self, design: Design) -> Parts:
        """Each input times the gradient halfway to the average patient, whose inputs are 0."""
        inputs, tables, texts = self._inputs(design), [], []
        for rows in _batches(design):
            batch = inputs[rows]
            table, text = ((batch[name] / 2).requires_grad_() for name in ("table", "text"))
            slopes = torch.autograd.grad(
                self.network(table, text, batch["has_text"]).sum(), [table, text]
            )
            tables.append((slopes[0] * batch["table"]).numpy())
            texts.append((slopes[1] * batch["text"]).numpy())
        notes, words = np.split(np.vstack(texts), [len(self.mean)], axis=1)
        return Parts(
            np.vstack(tables),
            (design.tfidf > 0) * words if self.settings.tfidf else 0,
            notes.sum(1),
        )

    def state(self) -> Arrays:
        weights = {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        return weights | {"mean": self.mean, "scale": self.scale}

    @classmethod
    def restore(cls, state: Arrays, settings: Learning) -> Self:
        weights = {
            n: torch.tensor(array) for n, array in state.items() if n not in ("mean", "scale")
        }
        network = Fusion(weights["structured.owners"], len(weights["text"]), settings.network)
        network.load_state_dict(weights)
        return cls(network.eval(), settings.network, state["mean"], state["scale"])

    def _inputs(self, design: Design, labelled: Labelled | None = None) -> Inputs:
        return Inputs(design, self.settings, self.mean, self.scale, labelled)


def _dense_text(design: Design, settings: Network) -> np.ndarray:
    used = [getattr(design, name) for name in DENSE_TEXT if getattr(settings, name)]
    return np.hstack([np.zeros((len(design), 0), np.float32), *used])


def _batches(design: Design) -> tuple[Tensor, ...]:
    return torch.arange(len(design)).split(1024)
