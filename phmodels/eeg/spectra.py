"""The tower's front end: spectral filtering at two lengths of time (§3.3).

Shapes: B windows, N sites, S samples, T seconds, M bands. Nothing here depends on the signal's
unit or gain, since each window is set against its own level.
"""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from data_contracts.eeg import RATE

Bands = dict[str, tuple[int, int]]

BANDS: Bands = {
    "delta": (1, 4),
    "theta": (4, 8),
    "low alpha": (8, 10),
    "high alpha": (10, 13),
    "low beta": (13, 18),
    "mid beta": (18, 24),
    "high beta": (24, 32),
    "gamma": (32, 45),
}
_TINY = 1e-12


class Spectra(NamedTuple):
    power: Tensor
    """[B, N, T, M]: each second's log band power, NaN at a missing site."""
    links: Tensor
    """[B, N, M, N]: each site's row of each band's log covariance, 0 where a site is missing."""
    present: Tensor
    """[B, N]"""


def band_power(x: Tensor, bands: Bands = BANDS) -> Tensor:
    """[B, N, S] → the power in each second, [B, N, T, M]."""
    seconds = x.unflatten(-1, (-1, RATE)) * torch.hann_window(RATE, device=x.device)
    spectrum = torch.fft.rfft(seconds)
    hertz, edges = torch.arange(RATE // 2 + 1)[:, None], torch.tensor([*bands.values()])
    within = (hertz >= edges[:, 0]) & (hertz < edges[:, 1])
    return (spectrum.real.square() + spectrum.imag.square()) @ within.to(x)


def covariances(x: Tensor) -> Tensor:
    """[B, N, S] → [B, M, N, N], straight from each band's Fourier coefficients."""
    spectrum, per_hertz = torch.view_as_real(torch.fft.rfft(x)), x.shape[-1] // RATE
    bands = (spectrum[:, :, a * per_hertz : b * per_hertz].flatten(2) for a, b in BANDS.values())
    return torch.stack([band @ band.mT for band in bands], 1)


def _log_among(matrices: Tensor, present: Tensor) -> Tensor:
    """The matrix logarithm over the sites that are present. [B, M, N, N], [B, N] → the first."""
    both = (present[:, :, None] & present[:, None, :])[:, None]
    identity = torch.eye(present.shape[1], device=present.device)
    values, vectors = torch.linalg.eigh(torch.where(both, matrices, identity))
    return (vectors * values.clamp(min=_TINY).log()[..., None, :]) @ vectors.mT * both


class FrontEnd(nn.Module):
    """[B, N, S] → `Spectra`, as departures from what is usual in training. It has no weights."""

    usual_power: Tensor
    usual_links: Tensor

    def __init__(self, sites: int, shrinkage: float) -> None:
        super().__init__()
        self.shrinkage = shrinkage
        self.register_buffer("usual_power", torch.zeros(sites, 1, len(BANDS)))
        self.register_buffer("usual_links", torch.zeros(sites, len(BANDS), sites))

    def start_from(self, batches: Iterable[Tensor]) -> None:
        power, links, pairs = self.usual_power.clone(), self.usual_links.clone(), torch.zeros(())
        for own in map(self._departures, batches):
            power += own.power.nan_to_num().mean(2, keepdim=True).sum(0)
            links += own.links.sum(0)
            pairs = pairs + own.present.T.float() @ own.present.float()
        self.usual_power += power / pairs.diagonal().clamp(min=1)[:, None, None]
        self.usual_links += links / pairs.clamp(min=1)[:, None]

    def usual_covariances(self) -> Tensor:
        """[M, N, N]"""
        return torch.linalg.matrix_exp(self.usual_links.transpose(0, 1).contiguous())

    @torch.no_grad()
    def forward(self, x: Tensor) -> Spectra:
        """Covariances keep only their direction, so that an unusual subject does not weigh more."""
        power, links, present = self._departures(x)
        size = links.flatten(1).norm(dim=1).clamp(min=_TINY) / present.sum(1)
        return Spectra(power, links / size[:, None, None, None], present)

    def _departures(self, x: Tensor) -> Spectra:
        with torch.autocast(x.device.type, enabled=False):
            present, x = ~x[..., 0].isnan(), x.float().nan_to_num()
            x = x / x.abs().amax((1, 2), keepdim=True).clamp(min=1e-30)
            power = (band_power(x) + _TINY).log() - self.usual_power
            power = power.masked_fill(~present[..., None, None], torch.nan)
            level = power.nanmean((1, 2, 3), keepdim=True)
            return Spectra(power - level, self._links(x, present), present)

    def _links(self, x: Tensor, present: Tensor) -> Tensor:
        found, own = covariances(x), torch.diag_embed(present.float())[:, None]
        sites = own.sum((-1, -2), keepdim=True)
        mean_power = (found * own).sum((-1, -2), keepdim=True) / sites
        links = _log_among(found + self.shrinkage * mean_power * own, present)
        # With some sites missing, what is usual is the logarithm of a part of the usual matrix.
        montages, which = present.unique(dim=0, return_inverse=True)
        links = links - _log_among(self.usual_covariances(), montages)[which]
        level = ((links * own).sum((-1, -2), keepdim=True) / sites).mean(1, keepdim=True)
        return (links - level * own).transpose(1, 2)
