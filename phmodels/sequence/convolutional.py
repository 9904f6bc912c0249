"""Convolutional encoders."""

import math
from dataclasses import replace

from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from phmodels.sequence.encoder import Size, Stepwise, two_layers
from phmodels.sequence.recurrent import Gru

_KERNEL = 3


def _convolutions(size: Size, count: int) -> nn.Module:
    """[B, F, T] → [B, D, T]."""
    layers: list[nn.Module] = []
    for inputs in [size.features, *[size.width] * (count - 1)]:
        convolution = nn.Conv1d(inputs, size.width, _KERNEL, padding="same")
        layers += [convolution, nn.ReLU(), nn.Dropout(size.dropout)]
    return nn.Sequential(*layers)


class Cnn(Stepwise):
    """The 1D-CNN (Kiranyaz et al. 2019): convolutions, subsampling, then dense layers."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.convolutions = _convolutions(size, size.layers + 1)
        self.subsample = nn.MaxPool1d(2, ceil_mode=True)
        self.dense = two_layers(math.ceil(size.steps / 2) * size.width, size.width, size.width)

    def states(self, x: Tensor) -> Tensor:
        return self.convolutions(x.mT).mT

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.subsample(self.convolutions(x.mT)).flatten(1))


class TemporalBlock(nn.Module):
    """Two dilated causal convolutions with weight norm, and a residual. [B, C, T] → [B, D, T]."""

    def __init__(self, inputs: int, dilation: int, size: Size) -> None:
        super().__init__()
        self.path = nn.Sequential()
        for channels in (inputs, size.width):
            self.path += nn.Sequential(
                nn.ZeroPad1d(((_KERNEL - 1) * dilation, 0)),
                weight_norm(nn.Conv1d(channels, size.width, _KERNEL, dilation=dilation)),
                nn.ReLU(),
                nn.Dropout1d(size.dropout),
            )
        self.skip = nn.Identity() if inputs == size.width else nn.Conv1d(inputs, size.width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return (self.path(x) + self.skip(x)).relu()


class Tcn(Stepwise):
    """Bai, Kolter and Koltun 2018, with as many blocks as it takes to see the whole window."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.blocks, reach = nn.Sequential(), 1
        while reach < size.steps or len(self.blocks) < size.layers:
            dilation, inputs = 2 ** len(self.blocks), size.width if self.blocks else size.features
            self.blocks.append(TemporalBlock(inputs, dilation, size))
            reach += 2 * (_KERNEL - 1) * dilation

    def states(self, x: Tensor) -> Tensor:
        return self.blocks(x.mT).mT


class CnnRnn(Stepwise):
    """A convolution finds local patterns, and a GRU reads them in order."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.convolution = _convolutions(size, 1)
        self.recurrence = Gru(replace(size, features=size.width))

    def states(self, x: Tensor) -> Tensor:
        return self.recurrence.states(self.convolution(x.mT).mT)
