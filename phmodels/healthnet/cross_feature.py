"""Attention across the indicators of one location."""

import torch
from torch import Tensor, nn

from phmodels.healthnet.temporal import AttentionPool


class CrossFeatureAttention(nn.Module):
    """[..., M, D] → [..., M, D]: each indicator's blend, plus a summary of all the blends."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.temperature = width**0.5
        self.balance = nn.Parameter(torch.zeros(()))
        self.refine = AttentionPool(width)

    def forward(self, h: Tensor) -> Tensor:
        context = (h @ h.mT / self.temperature).softmax(-1) @ h  # (13, 14)
        own = self.balance.sigmoid()
        blend = own * h + (1 - own) * context  # (15)
        summary: Tensor = self.refine(blend)  # (16)
        return blend + summary[..., None, :]
