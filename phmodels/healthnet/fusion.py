"""Multi-scale fusion: time at several resolutions, joined with space."""

import torch
from torch import Tensor, nn

from phmodels.healthnet.temporal import AttentionPool


def coarsened(x: Tensor, scale: int, reach: int) -> Tensor:
    """Means of `scale` steps, a low-pass filter with down-sampling. [..., T, K] → [..., T', K].

    The blocks end at the newest step, and there are at most `reach` of them.
    """
    scale = min(scale, x.shape[-2])
    blocks = min(reach, x.shape[-2] // scale)
    return x[..., -blocks * scale :, :].unflatten(-2, (blocks, scale)).mean(-2)


class MultiScaleFusion(nn.Module):
    """Temporal and spatial vectors [B, N, M, D], and the R resolutions' [B, N, M, R, D] → the first
    shape.

    The context of (30) is the resolutions and one summary of all regions, so its cost grows with
    the number of locations and not with its square.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.balance = nn.Parameter(torch.zeros(()))
        self.regions = AttentionPool(width)
        self.query = nn.Linear(width, width)
        self.value = nn.Linear(width, width)

    def forward(self, temporal: Tensor, spatial: Tensor, resolutions: Tensor) -> Tensor:
        share = self.balance.sigmoid()
        fused = share * temporal + (1 - share) * spatial  # (29)
        everywhere = self.regions(fused.transpose(1, 2))[:, None].expand_as(fused)
        context = torch.cat([resolutions, everywhere[..., None, :]], -2)
        scores = (self.query(fused)[..., None, :] * context).sum(-1) / fused.shape[-1] ** 0.5
        attended: Tensor = self.value((scores.softmax(-1)[..., None] * context).sum(-2))  # (30)
        return fused + attended.tanh()
