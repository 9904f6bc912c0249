"""PH-CLIP with text on both sides: one encoder reads the texts and the labels' prompts."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from phmodels.contrastive import ContrastiveHead, info_nce
from phmodels.emotion.settings import Learning
from phmodels.training import Batch


def midpoint(vectors: Tensor, labels: Tensor) -> Tensor:
    """The mean of the labels' mean vectors, so that a rare label weighs as much as any."""
    weights = 1 / torch.bincount(labels)[labels]
    return (weights[:, None] * vectors).sum(0) / weights.sum()


class PromptHead(nn.Module):
    """The contrastive head, on vectors from which what they all share has been taken.

    A pretrained encoder's vectors all point nearly the same way, which leaves cosines little to
    tell apart. Both projections start equal, so a text starts closest to the prompt most like it.
    """

    centre: Tensor
    """The training texts' `midpoint`, once the encoder has stopped learning."""

    def __init__(self, vector_width: int, width: int) -> None:
        super().__init__()
        self.head = ContrastiveHead(vector_width, vector_width, width, temperature=0.2)
        self.head.project_texts.load_state_dict(self.head.project_items.state_dict())
        self.register_buffer("centre", torch.zeros(vector_width))

    def forward(self, texts: Tensor, prompts: Tensor, centre: Tensor | None = None) -> Tensor:
        """[n, vector width] and a prompt for each label, [labels, vector width] → [n, labels]."""
        centre = self.centre if centre is None else centre
        return self.head.similarity(texts - centre, prompts - prompts.mean(0))


class PhClipText(nn.Module):
    """`tower` turns texts and `prompts` into vectors. If they are vectors, it is the identity."""

    prompts: Tensor
    log_prior: Tensor

    def __init__(
        self, tower: nn.Module, width: int, prompts: Tensor, log_prior: Tensor, settings: Learning
    ) -> None:
        super().__init__()
        self.tower, self.head = tower, PromptHead(width, settings.width)
        self.contrastive = settings.loss == "infonce"
        self.register_buffer("prompts", prompts)
        self.register_buffer("log_prior", log_prior)

    def loss(self, batch: Batch) -> Tensor:
        texts, labels = self.tower(batch["text"]), batch["label"]
        similarity = self.head(texts, self._prompt_vectors(), midpoint(texts, labels))
        logits = similarity + self.log_prior
        if not self.training:
            # The expected error. The log loss would keep an early epoch, for its modesty.
            return 1 - logits.softmax(1).gather(1, labels[:, None]).mean()
        if self.contrastive:
            return info_nce(similarity, labels)
        return functional.cross_entropy(logits, labels)

    @torch.no_grad()
    def _prompt_vectors(self) -> Tensor:
        """Without dropout, whose noise in one prompt would mislead about every text at once."""
        vectors: Tensor = self.tower.eval()(self.prompts)
        self.tower.train(self.training)
        return vectors
