"""The signature that every encoder has, and the parts that several share."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Size:
    features: int
    steps: int
    width: int = 32
    layers: int = 1
    heads: int = 2
    dropout: float = 0.0


class Encoder(nn.Module):
    """A window of standardised inputs to one summary: [B, T, F] → [B, D]."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size


class Stepwise(Encoder):
    """An encoder with a state for each step. Its summary is the last, unless it says otherwise."""

    def states(self, x: Tensor) -> Tensor:
        """[B, T, F] → [B, T, D]."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return self.states(x)[:, -1]


def sinusoid(steps: int, width: int) -> Tensor:
    """[T, D] fixed position code."""
    dimension = torch.arange(width)
    angle = torch.arange(steps)[:, None] / 10_000 ** (dimension // 2 * 2 / width)
    return torch.where(dimension % 2 == 0, angle.sin(), angle.cos())


def two_layers(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))
