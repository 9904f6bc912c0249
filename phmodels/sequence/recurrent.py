"""Recurrent encoders."""

import torch
from torch import Tensor, nn

from phmodels.sequence.encoder import Size, Stepwise


def _stack(cell: type[nn.LSTM | nn.GRU], size: Size, both_ways: bool = False) -> nn.Module:
    return cell(
        size.features,
        size.width,
        size.layers,
        batch_first=True,
        dropout=size.dropout if size.layers > 1 else 0.0,
        bidirectional=both_ways,
    )


class Lstm(Stepwise):
    """Hochreiter and Schmidhuber 1997."""

    cell: type[nn.LSTM | nn.GRU] = nn.LSTM

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.recurrence = _stack(self.cell, size)

    def states(self, x: Tensor) -> Tensor:
        return self.recurrence(x)[0]


class Gru(Lstm):
    """Cho et al. 2014."""

    cell = nn.GRU


class BiLstm(Stepwise):
    """Graves and Schmidhuber 2005. The summary joins each direction's final state."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.recurrence = _stack(nn.LSTM, size, both_ways=True)
        self.join = nn.Linear(2 * size.width, size.width)

    def states(self, x: Tensor) -> Tensor:
        return self.join(self.recurrence(x)[0])

    def forward(self, x: Tensor) -> Tensor:
        onward, back = self.recurrence(x)[0].chunk(2, dim=-1)
        return self.join(torch.cat([onward[:, -1], back[:, 0]], dim=-1))
