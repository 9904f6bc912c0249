"""Where PH-CLIP's training starts.

A few dozen subjects cannot teach thousands of weights by gradient. So those that read covariances
start from a ridge regression, whose prior holds that what is true of one site and band is partly
true of the site's neighbours, of its mirror image, and of the bands beside it.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from phmodels.eeg.augmentation import thinned
from phmodels.eeg.electrodes import mirrored
from phmodels.eeg.ph_clip import PhClip, electrode_graph
from phmodels.eeg.spectra import BANDS
from phmodels.eeg.windows import Windows

_MOST_WINDOWS, _FOR_ACAM = 8192, 256
_NEIGHBOURS, _MIRROR, _NEXT_BAND = 0.2, 0.4, 0.25


@torch.no_grad()
def start(network: PhClip, windows: Windows, penalty: float) -> None:
    windows = windows.where((torch.randperm(len(windows)) < _MOST_WINDOWS).numpy())
    network.front.start_from(x for _, x in windows.batches())
    some = windows.read(torch.randperm(len(windows))[:_FOR_ACAM])
    network.tower.acam.start_from(network.front(some).power)
    full, sparse = network.tower.connectivity.filters
    few = partial(thinned, sites=windows.sites, share=1)
    full.copy_(ridge(windows, lambda x: network.front(x).links, penalty))
    sparse.copy_(ridge(windows, lambda x: network.front(few(x)).links, penalty))


def ridge(windows: Windows, links_of: Callable[[Tensor], Tensor], penalty: float) -> Tensor:
    """Weights [N, M, N, L] that predict the labels, from sums gathered batch by batch."""
    sites, labels = len(windows.sites), len(windows.labels)
    row, column = torch.triu_indices(sites, sites)
    counts = torch.where(row == column, 1.0, 2.0).sqrt()[:, None]  # a pair stands twice in a matrix
    targets = functional.one_hot(windows.targets, labels) - 1 / labels
    gram, moments = torch.zeros(()), torch.zeros(())
    for positions, x in windows.batches():
        z = (shared(links_of(x), windows.sites).mT[:, row, column] * counts).flatten(1)
        weighed = z.T * windows.weights[positions]
        gram, moments = gram + weighed @ z, moments + weighed @ targets[positions]
    gram.diagonal().add_(penalty * gram.trace() + 1e-6)
    upper = torch.cholesky_solve(moments, torch.linalg.cholesky(gram)).view(len(row), -1, labels)
    weights = upper.new_zeros(sites, sites, *upper.shape[1:])
    weights[row, column] = weights[column, row] = upper / counts[..., None]
    # `shared` is its own adjoint, so it can be applied to the weights once, not to every window.
    return shared(weights.permute(3, 0, 2, 1), windows.sites).permute(1, 2, 3, 0)


def shared(links: Tensor, sites: tuple[str, ...]) -> Tensor:
    """[B, N, M, N], each entry joined by a share of those that are like it."""
    near = torch.eye(len(sites)) + _NEIGHBOURS * electrode_graph(sites)
    beside = torch.diag(torch.full((len(BANDS) - 1,), _NEXT_BAND), 1)
    bands, other = torch.eye(len(BANDS)) + beside + beside.T, mirrored(sites)

    links = (near @ (bands @ links @ near).flatten(2)).view(links.shape)
    return links + _MIRROR * links[:, other][..., other]
