"""Recordings against the average of their channels, for a model that learned from an electrode.

A reference is one signal added to every channel, and averaging removes it. The model would take
that for a state of the brain. So where what the channels share is far from what it was in
training, it is replaced by what training leads one to expect from their differences.

Shapes: B windows, N sites, S samples, M bands, F frequencies.
"""

import torch
from torch import Tensor

from data_contracts.eeg import WINDOW_SECONDS
from phmodels.eeg.spectra import BANDS, FrontEnd, covariances

_FAR = 3.0
"""In log power: twentyfold. No recording of the two public cohorts is past 2.2 of its own."""


def as_in_training(x: Tensor, front: FrontEnd) -> Tensor:
    """One recording's windows, [B, N, S], NaN at a missing site."""
    x, usual = x / x.nan_to_num().abs().max(), front.usual_covariances().double()
    montages, which = (~x[..., 0].isnan()).unique(dim=0, return_inverse=True)
    for at, sites in enumerate(montages):
        chosen = (which == at)[:, None] & sites
        own, expected = x[chosen].unflatten(0, (-1, int(sites.sum()))), usual[:, sites][..., sites]
        found = _shrunk(covariances(own).double(), front.shrinkage)
        if (_shared(found) - _shared(expected)).mean().abs() > _FAR:
            x[chosen] = _replaced(own, expected, front.shrinkage).flatten(0, 1)
    return x


def _replaced(x: Tensor, usual: Tensor, shrinkage: float) -> Tensor:
    """The shared signal is drawn from its Gaussian, given the differences and `usual` [M, N, N]."""
    x = x - x.mean(1, keepdim=True)
    level = (_spread(_shrunk(covariances(x).double(), shrinkage)) - _spread(usual)).exp()
    pulls, spectrum = torch.linalg.inv(usual).sum(-1), torch.fft.rfft(x.double())
    random = torch.Generator().manual_seed(0)
    for band, (low, high) in enumerate(BANDS.values()):
        own, pull = spectrum[..., low * WINDOW_SECONDS : high * WINDOW_SECONDS], pulls[band]
        mean = -(pull[:, None] * own).sum(1) / pull.sum()  # [B, F]
        deviation = (level[:, band, None] / pull.sum() / own.shape[-1]).sqrt()
        noise = torch.randn(own.shape[-1], dtype=own.dtype, generator=random)
        own += (mean + deviation * noise)[:, None]
    return torch.fft.irfft(spectrum).float()


def _shrunk(matrices: Tensor, shrinkage: float) -> Tensor:
    power = matrices.diagonal(dim1=-1, dim2=-2).mean(-1)[..., None, None]
    return matrices + shrinkage * power * torch.eye(matrices.shape[-1])


def _differences(matrices: Tensor) -> Tensor:
    """The eigenvalues of covariances among channels less their mean. [..., N, N] → [..., N - 1]"""
    centring = torch.eye(matrices.shape[-1]).double() - 1 / matrices.shape[-1]
    return torch.linalg.eigvalsh(centring @ matrices @ centring)[..., 1:]


def _spread(matrices: Tensor) -> Tensor:
    return _differences(matrices).log().mean(-1)


def _shared(matrices: Tensor) -> Tensor:
    """The log power of the channels' mean, against that of their differences."""
    return (matrices.mean((-1, -2)) / _differences(matrices).mean(-1)).log()
