"""HealthNet whole: ACAM, then time, indicators and space, fused and read by one linear layer."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from phmodels.healthnet.acam import Acam, Adjusted
from phmodels.healthnet.cross_feature import CrossFeatureAttention
from phmodels.healthnet.fusion import MultiScaleFusion, coarsened
from phmodels.healthnet.graph import GraphConvolution
from phmodels.healthnet.settings import HealthNetSettings
from phmodels.healthnet.temporal import AttentionPool, gated_encoder

Encoder = Callable[[int, int], nn.Module]
"""Given a width and a number of layers, builds a module [S, T, D] → [S, T, D]."""


class Output(NamedTuple):
    forecast: Tensor
    """[B, N, M, outputs]. It starts at zero, so it suits a correction to a simpler forecast."""
    features: Tensor
    """[B, N, M, 3D]: the temporal, cross-feature and spatial vectors side by side."""
    adjusted: Adjusted


class HealthNet(nn.Module):
    """Takes x [B, N, T, M] (about zero on average, NaN where missing) and a normalised adjacency.

    `covariates` [B, N, T, M, K] go with each reading, and `context` [B, N, M, C] with each series;
    either may have size 1 along B, N or M. No weight depends on N or T.
    """

    def __init__(
        self,
        indicators: int,
        outputs: int,
        settings: HealthNetSettings,
        covariates: int = 0,
        context: int = 0,
        encoder: Encoder = gated_encoder,
    ) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.acam = Acam(indicators, settings.acam)
        self.embed = nn.Linear(1 + covariates, width)
        self.identity = nn.Parameter(torch.randn(indicators, width) / 10)
        self.context = nn.Linear(context, width) if context else None
        self.encoders = nn.ModuleList(encoder(width, settings.layers) for _ in settings.scales)
        self.over_time = AttentionPool(width)
        self.over_scales = AttentionPool(width)
        self.cross_feature = CrossFeatureAttention(width)
        self.graph = GraphConvolution(width, settings.hops)
        self.fusion = MultiScaleFusion(width)
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Linear(3 * width, outputs)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def start_from(self, x: Tensor) -> None:
        """Take ACAM's usual deviation from training examples."""
        self.acam.start_from(x)

    def forward(
        self,
        x: Tensor,
        adjacency: Tensor,
        covariates: Tensor | None = None,
        context: Tensor | None = None,
    ) -> Output:
        return self.read(self.acam(x, adjacency), adjacency, covariates, context)

    def read(
        self,
        adjusted: Adjusted,
        adjacency: Tensor,
        covariates: Tensor | None = None,
        context: Tensor | None = None,
    ) -> Output:
        """All that follows ACAM, for a caller that works on its output first."""
        series = self.identity + self.context(context) if self.context else self.identity
        resolutions = self._resolutions(adjusted, covariates, series)
        temporal = self.over_scales(resolutions)  # (25, 26)
        crossed = self.cross_feature(temporal) if self.settings.cross_feature else temporal
        spatial = self.graph(crossed, adjacency)
        if self.settings.fusion:
            spatial = self.fusion(temporal, spatial, resolutions)
        features = torch.cat([temporal, crossed, spatial], -1)
        return Output(self.head(self.dropout(features)).float(), features, adjusted)  # (20)

    def _resolutions(self, adjusted: Adjusted, covariates: Tensor | None, series: Tensor) -> Tensor:
        """[B, N, M, R, D]: each series' temporal context at each resolution."""
        values, confidence, anomaly = adjusted
        anomaly = anomaly.mean(-1, keepdim=True).expand_as(values)  # (35)
        steps = torch.stack([confidence, anomaly, values], -1)
        if covariates is not None:
            steps = torch.cat([steps, covariates.expand(*values.shape, -1)], -1)
        contexts = []
        for scale, encoder in zip(self.settings.scales, self.encoders, strict=True):
            coarse = coarsened(steps.transpose(2, 3), scale, self.settings.reach)
            y = self.embed(coarse[..., 2:]) + series[..., None, :]
            z = encoder(y.flatten(0, 2)).reshape(y.shape)  # (7)
            context = z[..., -1, :]
            if self.settings.temporal_attention:  # (32, 39), added to the newest state
                weighed = coarse[..., :1] * z
                context = context + self.over_time(weighed, *self.acam.attention(coarse[..., 1]))
            contexts.append(context)
        return torch.stack(contexts, -2)

    def penalty(self, output: Output) -> Tensor:
        """What (22), (24) and (44) add to the squared error. Jumps are those between outputs."""
        matrices = [self.head.weight, self.cross_feature.refine.project.weight]
        matrices += [weights for weights in self.graph.hops.parameters() if weights.ndim == 2]
        size = sum(weights.square().sum() for weights in matrices)
        jumps = output.forecast.diff(dim=-1).square()
        return (
            self.settings.weight_penalty * size
            + self.settings.smoothness * jumps.sum() / max(jumps.numel(), 1)  # (23)
            + self.acam.penalty(output.adjusted.confidence)
        )
