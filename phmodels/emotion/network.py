"""PH-CLIP with text on both sides: one encoder reads the texts and the labels' prompts."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from phmodels.contrastive import ContrastiveHead, info_nce
from phmodels.emotion.settings import Learning
from phmodels.text.tower import Tower
from phmodels.training import Batch


class PromptHead(nn.Module):
    """The contrastive head, on vectors from which what they all share has been taken.

    A pretrained encoder's vectors all point nearly the same way, which leaves cosines little to
    tell apart. Both projections start equal, so a text starts closest to the prompt most like it.
    """

    centre: Tensor

    def __init__(self, centre: Tensor, width: int) -> None:
        super().__init__()
        self.head = ContrastiveHead(len(centre), len(centre), width, temperature=0.1)
        self.head.project_texts.load_state_dict(self.head.project_items.state_dict())
        self.register_buffer("centre", centre)

    def forward(self, texts: Tensor, prompts: Tensor) -> Tensor:
        """[n, width] and a prompt for each label, [labels, width] → [n, labels]."""
        return self.head.similarity(texts - self.centre, prompts - prompts.mean(0))


class PhClipText(nn.Module):
    """Without a tower, the texts and `prompts` are vectors already; with one, they are tokens."""

    prompts: Tensor
    log_prior: Tensor

    def __init__(
        self,
        tower: Tower | None,
        centre: Tensor,
        prompts: Tensor,
        log_prior: Tensor,
        settings: Learning,
    ) -> None:
        super().__init__()
        self.tower, self.head = tower or nn.Identity(), PromptHead(centre, settings.width)
        self.contrastive = settings.loss == "infonce"
        self.register_buffer("prompts", prompts)
        self.register_buffer("log_prior", log_prior)

    def loss(self, batch: Batch) -> Tensor:
        labels = batch["label"]
        vectors = self.tower(torch.cat([batch["text"], self.prompts]))
        similarity = self.head(vectors[: len(labels)], vectors[len(labels) :])
        logits = similarity + self.log_prior
        if not self.training:
            # The expected error. The log loss would stop early, at the first overconfident epoch.
            return 1 - logits.softmax(1).gather(1, labels[:, None]).mean()
        if self.contrastive:
            return info_nce(similarity, labels)
        return functional.cross_entropy(logits, labels)
