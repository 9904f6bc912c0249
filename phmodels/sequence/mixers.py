"""Encoders made of dense layers alone."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from phmodels.sequence.encoder import Encoder, Size, two_layers

_SCALES = 3


class Mlp(Encoder):
    """Dense layers on the flattened window."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.layers = nn.Sequential(nn.Flatten())
        for inputs in [size.steps * size.features, *[size.width] * size.layers]:
            self.layers.extend([nn.Linear(inputs, size.width), nn.ReLU(), nn.Dropout(size.dropout)])

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)


def moving_average(x: Tensor) -> Tensor:
    """The trend of [B, D, T], over about a quarter of the window, with the ends repeated."""
    reach = max(1, x.shape[-1] // 8)
    return functional.avg_pool1d(functional.pad(x, (reach, reach), "replicate"), 2 * reach + 1, 1)


class PastMixing(nn.Module):
    """Past-decomposable mixing, on a [B, D, T] for each scale, finest first."""

    def __init__(self, lengths: list[int], size: Size) -> None:
        super().__init__()
        self.upward = nn.ModuleList(two_layers(a, b, b) for a, b in pairwise(lengths))
        self.downward = nn.ModuleList(two_layers(b, a, a) for a, b in pairwise(lengths))
        self.feed_forward = two_layers(size.width, 2 * size.width, size.width)

    def forward(self, scales: list[Tensor]) -> list[Tensor]:
        trends = [moving_average(x) for x in scales]
        seasons = [x - trend for x, trend in zip(scales, trends, strict=True)]
        for fine, mix in enumerate(self.upward):  # detail informs the coarser seasons
            seasons[fine + 1] = seasons[fine + 1] + mix(seasons[fine])
        for fine, mix in reversed(list(enumerate(self.downward))):  # the outline, the finer trends
            trends[fine] = trends[fine] + mix(trends[fine + 1])
        parts = zip(scales, seasons, trends, strict=True)
        return [x + self.feed_forward((season + trend).mT).mT for x, season, trend in parts]


class TimeMixer(Encoder):
    """Wang et al. 2024: mix seasons and trends across scales, then add a predictor per scale."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.lengths = [length for scale in range(_SCALES) if (length := size.steps >> scale)]
        self.embed = nn.Linear(size.features, size.width)
        self.dropout = nn.Dropout(size.dropout)
        self.blocks = nn.Sequential(*(PastMixing(self.lengths, size) for _ in range(size.layers)))
        self.predictors = nn.ModuleList(nn.Linear(length, 1) for length in self.lengths)

    def forward(self, x: Tensor) -> Tensor:
        z = self.dropout(self.embed(x)).mT
        scales = [
            functional.avg_pool1d(z[..., -(length << scale) :], 1 << scale)  # the newest steps stay
            for scale, length in enumerate(self.lengths)
        ]
        mixed = zip(self.predictors, self.blocks(scales), strict=True)
        return torch.stack([predict(z)[..., 0] for predict, z in mixed]).sum(0)
