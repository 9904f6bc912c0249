"""The paper's augmentations (§4.1), and channel dropout. Windows are [B, N sites, S samples]."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from phmodels.eeg.electrodes import HEADBAND
from phmodels.eeg.settings import Augmentation

_KNOTS = 12
"""The gain curve of a spectral perturbation bends about every 6 Hz."""
_HEADBAND_SHARE = 0.4


def augmented(
    x: Tensor, following: Tensor, graph: Tensor, sites: Sequence[str], settings: Augmentation
) -> tuple[Tensor, Tensor]:
    """The windows as they might have been, and each one's graph [B, N, N]."""
    samples = x.shape[-1]
    length = round(samples * (1 + settings.slicing * float(2 * torch.rand(()) - 1)) / 8) * 8
    x = cropped(x, following, length, settings.cropping)
    x = noisy(perturbed(x, samples, settings.spectral), settings.noise)
    x, graphs = shuffled(x, graph, settings.shuffling)
    return thinned(x, sites, settings.dropout), graphs


def cropped(x: Tensor, following: Tensor, length: int, anywhere: bool) -> Tensor:
    """`length` samples of each window and the one that follows it."""
    both = torch.cat([x, torch.where(following.isnan(), x, following)], -1)
    starts = torch.randint(both.shape[-1] - length + 1, (len(x),)) * anywhere
    return both.unfold(-1, length, 1)[torch.arange(len(x)), :, starts]


def perturbed(x: Tensor, samples: int, deviation: float) -> Tensor:
    """A slice stretched to `samples` (window slicing), its spectrum under a random smooth gain."""
    spectrum = torch.fft.rfft(x, norm="forward")
    knots = deviation * torch.randn(len(x), 1, _KNOTS)
    gain = functional.interpolate(knots, spectrum.shape[-1], mode="linear").exp()
    return torch.fft.irfft(spectrum * gain, samples, norm="forward")


def noisy(x: Tensor, most: float) -> Tensor:
    size = x.square().mean(-1, keepdim=True).sqrt() * most * torch.rand(len(x), 1, 1)
    return x + size * torch.randn_like(x) if most else x


def shuffled(x: Tensor, graph: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """Two neighbours change places, as if wired the wrong way round, and the graph follows."""
    order, edges = torch.arange(x.shape[1]).repeat(len(x), 1), graph.nonzero()
    if len(edges):
        chosen = (torch.rand(len(x)) < share).nonzero()
        pairs = edges[torch.randint(len(edges), (len(chosen),))]
        order[chosen, pairs] = pairs.flip(1)
    return x[torch.arange(len(x))[:, None], order], graph[order[:, :, None], order[:, None, :]]


def thinned(x: Tensor, sites: Sequence[str], share: float) -> Tensor:
    """This share of the windows keeps only a headband's channels, or a random set of any size."""
    count, present = len(x), ~x[..., 0].isnan()
    kept = torch.rand(present.shape) < torch.rand(count, 1)
    kept[torch.rand(count) < _HEADBAND_SHARE] = torch.tensor([s in HEADBAND for s in sites])
    kept[(torch.rand(count) >= share) | ((kept & present).sum(1) < 2)] = True
    return x.masked_fill(~kept[..., None], torch.nan)
