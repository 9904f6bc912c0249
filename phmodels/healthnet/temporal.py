"""Temporal encoding: a gated recurrence, and attention over its states."""

import torch
from torch import Tensor, nn


class GatedRecurrence(nn.Module):
    """One layer of (7), with a forget gate and an input gate. [S, T, D] → [S, T, D]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(width, 3 * width)
        self.from_state = nn.Linear(width, 3 * width, bias=False)

    def forward(self, y: Tensor) -> Tensor:
        z, states = torch.zeros_like(y[:, 0]), []
        for drive in self.from_input(y.transpose(0, 1)):
            forget, admit, news = (drive + self.from_state(z)).sigmoid().chunk(3, -1)  # (10, 11)
            z = forget * z + admit * (2 * news - 1)  # (12): 2 sigmoid(2a) - 1 is tanh(a)
            states.append(z)
        return torch.stack(states, 1)


def gated_encoder(width: int, layers: int) -> nn.Module:
    return nn.Sequential(*(GatedRecurrence(width) for _ in range(layers)))


class AttentionPool(nn.Module):
    """A weighted mean with weights softmax(qᵀ tanh(Q z + c)): (8, 9) over time, (16) over
    indicators, (25, 26) over resolutions. [..., K, D] → [..., D].

    ACAM lowers the scores [..., K] of odd steps by `less` (36), or scales them by `times` (38).
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, width)
        self.query = nn.Linear(width, 1, bias=False)

    def weights(self, z: Tensor, less: Tensor | None = None, times: Tensor | None = None) -> Tensor:
        scores: Tensor = self.query(self.project(z).tanh()).squeeze(-1)
        if times is not None:
            scores = scores * times
        return (scores if less is None else scores - less).softmax(-1)

    def forward(self, z: Tensor, less: Tensor | None = None, times: Tensor | None = None) -> Tensor:
        return (self.weights(z, less, times)[..., None] * z).sum(-2)
