"""PH-CLIP's head: items and their descriptions meet in one space, and prompts classify.

An item is whatever a tower has turned into a vector: a window of EEG, or a text.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

_COLDEST = 0.01
"""CLIP's floor on the temperature, which would otherwise fall until training is unstable."""


class Projection(nn.Linear):
    """[n, tower's width] → unit vectors [n, shared width]."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.normalize(super().forward(input).float(), dim=-1)


def info_nce(similarity: Tensor, described_by: Tensor) -> Tensor:
    """Symmetric InfoNCE, in which items with the same description are all positives.

    `similarity` is [items, distinct descriptions], and `described_by` [items] gives each item's
    column. This is the loss over the batch's item-by-item matrix, less its floor, the log of the
    number of positives: a perfect match scores 0, and so does a batch with one description.
    """
    positives = torch.bincount(described_by, minlength=similarity.shape[1]).log()
    to_description = functional.cross_entropy(similarity + positives, described_by)
    to_items = functional.nll_loss(similarity.log_softmax(0) + positives, described_by)
    return (to_description + to_items) / 2


class ContrastiveHead(nn.Module):
    def __init__(
        self, item_width: int, text_width: int, width: int = 128, temperature: float = 0.07
    ) -> None:
        super().__init__()
        self.project_items = Projection(item_width, width, bias=False)
        self.project_texts = Projection(text_width, width, bias=False)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(temperature)))

    def similarity(self, items: Tensor, texts: Tensor) -> Tensor:
        """[n, item width] and [m, text width] → cosines over the temperature, [n, m]."""
        return self._compare(self.project_items(items), self.project_texts(texts))

    def loss(self, items: Tensor, descriptions: Tensor, described_by: Tensor) -> Tensor:
        """Item i is described by `descriptions[described_by[i]]`."""
        return info_nce(self.similarity(items, descriptions), described_by)

    def classify(self, items: Tensor, prompts: Tensor, label_of_prompt: Tensor) -> Tensor:
        """Log-probabilities [n, labels]. A label stands at the mean direction of its prompts.

        InfoNCE learns likelihood ratios, so these take every label to be equally common.
        """
        directions = self.project_texts(prompts)
        sums = directions.new_zeros(int(label_of_prompt.max()) + 1, directions.shape[1])
        labels = functional.normalize(sums.index_add(0, label_of_prompt, directions), dim=-1)
        return self._compare(self.project_items(items), labels).log_softmax(-1)

    def _compare(self, items: Tensor, texts: Tensor) -> Tensor:
        # Dividing by the temperature would magnify a 16-bit cosine's rounding.
        with torch.autocast(items.device.type, enabled=False):
            return items @ texts.T / self.log_temperature.exp().clamp(min=_COLDEST)
