"""PH-CLIP's EEG tower: (25) to (30) over HealthNet's blocks, with channels as the features.

Shapes: B windows, N sites, T seconds, M bands, R scales, D the width, L labels.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from phmodels.eeg.settings import Tower
from phmodels.eeg.spectra import BANDS, Spectra
from phmodels.healthnet.acam import Acam
from phmodels.healthnet.cross_feature import CrossFeatureAttention
from phmodels.healthnet.fusion import MultiScaleFusion, coarsened
from phmodels.healthnet.graph import GraphConvolution
from phmodels.healthnet.temporal import AttentionPool, gated_encoder

_STEPS = (1, 2)
SCALES = (*(f"{step} s power" for step in _STEPS), "5 s covariance")
_IGNORED = 1e4


class Scales(NamedTuple):
    """What the tower reads, after ACAM."""

    series: list[Tensor]
    """[B, N, T', M] for each of the shorter scales."""
    quality: list[Tensor]
    """[B, N, T', 2] with each: ACAM's confidence and anomaly."""
    links: Tensor
    present: Tensor


class Connectivity(nn.Module):
    """Each site's evidence for each label, from its covariances. [B, N, M, N] → [B, N, L].

    Covariances among a few sites mean something else than among all. So there is a filter for
    the full montage and one for a sparse one, blended by the share of sites that are missing.
    """

    def __init__(self, sites: int, labels: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.zeros(2, sites, len(BANDS), sites, labels))

    def forward(self, links: Tensor, present: Tensor) -> Tensor:
        full, sparse = torch.einsum("bnmk,fnmkl->fbnl", links, self.filters).float()
        return torch.lerp(sparse, full, present.float().mean(1)[:, None, None])


class EegTower(nn.Module):
    """`Scales` and a normalised graph → [B, L + D]: the sites' summed evidence, and (30)."""

    def __init__(self, sites: int, labels: int, settings: Tower) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.acam = Acam(len(BANDS), settings.acam)
        self.site = nn.Parameter(torch.randn(sites, width) / 3)
        self.embed_power = nn.Linear(len(BANDS), width)
        self.encoders = nn.ModuleList(gated_encoder(width, 1) for _ in _STEPS)
        self.over_time = AttentionPool(width)
        self.connectivity = Connectivity(sites, labels)
        self.embed_links = nn.Linear(len(BANDS) + labels, width)
        self.over_scales = AttentionPool(width)
        self.cross_feature = CrossFeatureAttention(width)
        self.graph = GraphConvolution(width, settings.hops)
        self.fusion = MultiScaleFusion(width)
        self.over_sites = AttentionPool(width)
        self.dropout = nn.Dropout(settings.dropout)

    def scales(self, spectra: Spectra, graph: Tensor) -> Scales:
        """ACAM fills a missing site from its neighbours, and marks unsteady and odd seconds."""
        power, confidence, anomaly = self.acam(spectra.power, graph)  # (31) to (43)
        quality = torch.stack([confidence.mean(-1), anomaly.mean(-1)], -1)
        series, qualities = (
            [coarsened(steps, step, steps.shape[-2]) for step in _STEPS]
            for steps in (power, quality)
        )
        links = spectra.links * self.settings.connectivity
        return Scales(series, qualities, links, spectra.present)

    def forward(self, scales: Scales, graph: Tensor) -> Tensor:
        evidence = self.connectivity(scales.links, scales.present)
        own = scales.links.diagonal(dim1=1, dim2=3).mT
        whole = self.embed_links(torch.cat([own, evidence * len(self.site)], -1)) + self.site
        shorter = map(self._in_time, self.encoders, scales.series, scales.quality)
        resolutions = torch.stack([*(shorter if self.settings.temporal else ()), whole.tanh()], -2)
        temporal = self.over_scales(resolutions)  # (25, 26)
        crossed = self.cross_feature(temporal) if self.settings.cross_feature else temporal
        spatial = self.graph(crossed, graph)  # (27, 28)
        fused = self.fusion(*(x[:, :, None] for x in (temporal, spatial, resolutions)))  # (29, 30)
        pooled = self.over_sites(fused[:, :, 0], _IGNORED * ~scales.present)
        return torch.cat([evidence.sum(1), self.dropout(pooled)], -1)

    def _in_time(self, encoder: nn.Module, series: Tensor, quality: Tensor) -> Tensor:
        """[B, N, T', M] → [B, N, D]"""
        y = self.embed_power(series) + self.site[:, None]
        z = encoder(y.flatten(0, 1)).reshape(y.shape)  # (7)
        weighed = quality[..., :1] * z  # (32)
        context: Tensor = self.over_time(weighed, *self.acam.attention(quality[..., 1]))  # (39)
        return z[..., -1, :] + context
