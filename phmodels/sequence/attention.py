"""Encoders built on self-attention."""

from dataclasses import replace

from torch import Tensor, nn

from phmodels.sequence.encoder import Encoder, Size, Stepwise, sinusoid
from phmodels.sequence.recurrent import Lstm


def _layers(size: Size, activation: str) -> nn.Module:
    """[B, tokens, D] → [B, tokens, D]."""
    shape = size.width, size.heads, 2 * size.width, size.dropout
    return nn.Sequential(
        *(
            nn.TransformerEncoderLayer(*shape, activation, batch_first=True)
            for _ in range(size.layers)
        )
    )


class Transformer(Stepwise):
    """The encoder of Vaswani et al. 2017: a token per step, with a sinusoidal position."""

    position: Tensor

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.register_buffer("position", sinusoid(size.steps, size.width), persistent=False)
        self.embed = nn.Linear(size.features, size.width)
        self.layers = _layers(size, "relu")

    def states(self, x: Tensor) -> Tensor:
        return self.layers(self.embed(x) + self.position[-x.shape[1] :])


class LstmTransformer(Stepwise):
    """An LSTM's states are the tokens of a Transformer."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.lstm = Lstm(size)
        self.transformer = Transformer(replace(size, features=size.width))

    def states(self, x: Tensor) -> Tensor:
        return self.transformer.states(self.lstm.states(x))


class ITransformer(Encoder):
    """Liu et al. 2024: a token per feature, made from its whole window, with no position code.

    The paper projects each token to its own future, so the summary is the first feature's token:
    put the series to forecast first.
    """

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.embed = nn.Linear(size.steps, size.width)
        self.layers = _layers(size, "gelu")
        self.norm = nn.LayerNorm(size.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.layers(self.embed(x.mT))[:, 0])
