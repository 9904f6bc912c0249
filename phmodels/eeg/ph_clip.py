"""PH-CLIP: the EEG tower and the text tower's vectors, in one space."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from phmodels.contrastive import ContrastiveHead
from phmodels.eeg.electrodes import neighbours
from phmodels.eeg.settings import Tower
from phmodels.eeg.spectra import FrontEnd
from phmodels.eeg.text_tower import Asked
from phmodels.eeg.tower import EegTower, Scales
from phmodels.healthnet.graph import normalised

_TEMPERATURE = 0.3


def electrode_graph(sites: Sequence[str]) -> Tensor:
    return normalised(torch.tensor(neighbours(sites)).float())


class Counted(NamedTuple):
    """Each part's contribution to each label's log-odds, by gradient times input. [B, L, parts]"""

    sites: Tensor
    bands: Tensor
    scales: Tensor


class PhClip(nn.Module):
    """Windows are [B, sites, samples], NaN at a missing site."""

    graph: Tensor
    usual_text: Tensor

    def __init__(self, sites: Sequence[str], labels: int, text_width: int, settings: Tower) -> None:
        super().__init__()
        self.front = FrontEnd(len(sites), settings.shrinkage)
        self.tower = EegTower(len(sites), labels, settings)
        # Every window has a constant on an axis that no text has. A window with little evidence
        # is then far from all descriptions, where a bare unit vector would have to take sides.
        widths = (labels + settings.width + 1, text_width, text_width + 1)
        self.head = ContrastiveHead(*widths, temperature=_TEMPERATURE)
        self.register_buffer("graph", electrode_graph(sites))
        self.register_buffer("usual_text", torch.zeros(text_width))

    @torch.no_grad()
    def aim(self, label_texts: Tensor) -> None:
        """Start in the text encoder's own space, each label's evidence pointing at its words.

        Prompts that training never saw then keep their meaning. `label_texts` is [L, text width].
        """
        self.usual_text.copy_(label_texts.mean(0))
        nn.init.eye_(self.head.project_texts.weight)
        items = nn.init.zeros_(self.head.project_items.weight)
        items[:-1, : len(label_texts)] = functional.normalize(label_texts - self.usual_text).T
        items[-1, -1] = 1

    def loss(self, x: Tensor, graphs: Tensor, descriptions: Tensor, described_by: Tensor) -> Tensor:
        scales = self.tower.scales(self.front(x), graphs)
        texts = descriptions - self.usual_text
        contrast = self.head.loss(self._embed(scales, graphs), texts, described_by)
        return contrast + self.tower.acam.penalty(scales.quality[0][..., :1])  # (44)

    @torch.no_grad()
    def classify(self, x: Tensor, asked: Asked) -> Tensor:
        """Log-probabilities of the prompts' labels, [B, L]."""
        return self._classify(self.tower.scales(self.front(x), self.graph), asked)

    @torch.enable_grad()
    def explain(self, x: Tensor, asked: Asked) -> tuple[Tensor, Counted]:
        """`classify`, and what counted. A filled-in site is credited with nothing."""
        with torch.no_grad():
            scales = self.tower.scales(self.front(x), self.graph)
        inputs = [scale.requires_grad_() for scale in (*scales.series, scales.links)]
        scores, by_label = self._classify(scales, asked), []
        for margin in (scores - scores.mean(1, keepdim=True)).T:
            slopes = torch.autograd.grad(
                margin.sum(), inputs, retain_graph=True, materialize_grads=True
            )
            *series, links = (slope * x.detach() for slope, x in zip(slopes, inputs, strict=True))
            whole = (links.sum(3) + links.sum(1).mT) / 2  # a covariance belongs to both its sites
            by_label.append(torch.stack([*(steps.sum(2) for steps in series), whole], -1))
        parts = torch.stack(by_label, 1) * scales.present[:, None, :, None, None]  # [B, L, N, M, R]
        return scores.detach(), Counted(parts.sum((3, 4)), parts.sum((2, 4)), parts.sum((2, 3)))

    def _embed(self, scales: Scales, graph: Tensor) -> Tensor:
        return functional.pad(self.tower(scales, graph), (0, 1), value=1.0)

    def _classify(self, scales: Scales, asked: Asked) -> Tensor:
        texts = asked.vectors - self.usual_text
        return self.head.classify(self._embed(scales, self.graph), texts, asked.label_of_prompt)
