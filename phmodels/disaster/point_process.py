"""GET as a point process for earthquakes: learned heavy-tailed kernels over all earlier events.

    λ(t, x) = g₀ · background(x) + Σ_j Σ_b g_b · w_jb · e^(-(t - t_j)/τ_b) / τ_b · f_jb(x - x_j)

A small network gives each earthquake j its weights w over a ladder of time scales τ, which sum to
a heavy tail, and its power-law kernels f. GET's state after the latest event gives the gains g.
Exponentials make the rate over all history, and its integral, exact in linear time. The density at
a place sums only the strongest kernels, so the spatial score is a lower bound.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn

from phmodels.disaster.etas import Catalogue, Likelihood
from phmodels.disaster.geography import EARTH_KM, Floats, Positions
from phmodels.disaster.get import Encoder, EventGraph, VariationalHead, mlp, starting_at_zero
from phmodels.disaster.graph import Links, Points, each_chunk, joined
from phmodels.disaster.settings import DisasterSettings, Network
from phmodels.training import Batch, InMemory, OnEpoch, seeded, train

AGES, WIDTHS = 4, 2
"""Time scales fall in `AGES` groups, each with `WIDTHS` kernels in space."""
SCALES = torch.logspace(-4, 4.25, 3 * AGES, dtype=torch.float64)
"""Days."""
PARENTS = 192
_LEAST_KM = 0.1  # catalogues round their coordinates, and a narrower kernel would exploit that
_BLOCK, _LARGEST = 512, 128


class History:
    """What is known as each event happens, and the earlier ones most likely to have caused it."""

    def __init__(self, catalogue: Catalogue, neighbours: int) -> None:
        self.catalogue = catalogue
        self.features, links = _features(catalogue, neighbours)
        self.graph = EventGraph(self.features, links)
        self.parents = torch.from_numpy(_parents(catalogue))
        known = catalogue.km[catalogue.parts["train"]]
        cells = np.unique(known // 3, axis=0) * 3 + 1.5  # so that one sequence is not the whole map
        self.map = GaussianMixture(min(48, len(cells) // 20 + 1), reg_covar=25, random_state=0).fit(
            cells
        )
        self.broad = GaussianMixture(reg_covar=25).fit(cells)

    def background(self, km: Floats) -> Tensor:
        """A density on the plane, from the training events."""
        detail, broad = (np.exp(part.score_samples(km)) for part in (self.map, self.broad))
        return torch.tensor(0.9 * detail + 0.1 * broad).float()


class Targets(InMemory):
    """Times and places at which to take the density, each as the event that follows `row` - 1."""

    def __init__(self, history: History, rows: Positions) -> None:
        self.history, km = history, history.catalogue.km[rows]
        self.tensors = {
            "row": torch.tensor(rows),
            "day": torch.tensor(history.catalogue.days[rows]),
            "km": torch.tensor(km).float(),
            "background": history.background(km),
        }

    def __getitem__(self, positions: Tensor) -> Batch:
        batch, graph = super().__getitem__(positions), self.history.graph
        latest = batch["row"] - 1
        own = {"own": graph.features[latest, None], "parents": self.history.parents[batch["row"]]}
        return batch | own | graph.around(graph.index[latest], graph.relations[latest])


class Density(NamedTuple):
    time: Tensor
    space: Tensor
    """Logarithms, as (samples, targets)."""
    divergence: Tensor


class PointProcess(nn.Module):
    days: Tensor
    km: Tensor
    features: Tensor

    def __init__(self, history: History, settings: Network) -> None:
        super().__init__()
        catalogue, size = history.catalogue, history.features.shape[1]
        arrays = {"days": catalogue.days, "km": catalogue.km, "features": history.features}
        for name, values in arrays.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)
        self.encoder, self.head = Encoder(size, settings), VariationalHead(settings)
        self.gains = starting_at_zero(mlp(settings.latent, settings.width, len(SCALES) + 1))
        self.weights = starting_at_zero(mlp(size, settings.width, len(SCALES)))
        self.kernels = starting_at_zero(mlp(size, settings.width, AGES * WIDTHS * 3))
        known = catalogue.days[catalogue.parts["train"]]
        self.usual = math.log(0.05 * len(known) / np.ptp(known))

    def forward(self, batch: Batch) -> Density:
        posterior = self.head(self.encoder(batch["own"], batch)[0][:, 0])
        gains = self.gains(posterior.samples if self.training else posterior.mean[None]).float()
        background, gains = (gains[..., 0] + self.usual).exp(), gains[..., 1:].exp()
        latest, scales = batch["row"] - 1, SCALES.to(self.days.device)
        known = self.features[: int(latest.max()) + 1]
        # Weights and widths start near ETAS's: both grow with magnitude, the first feature.
        log_weights = self.weights(known).float() + 1.2 * known[:, :1] - 3.3
        # Each scale's offspring still to come, just after every event: a running sum of decays.
        clock = self.days[: len(known)] / scales[:, None]
        pending = ((log_weights.T + clock).logcumsumexp(1)[:, latest] - clock[:, latest]).exp().T
        wait = (batch["day"] - self.days[latest])[:, None]
        rate = background + (gains * (pending * (-wait / scales).exp() / scales).float()).sum(-1)
        spent = (gains * (pending * -(-wait / scales).expm1()).float()).sum(-1)
        here = background * batch["background"] + (gains * self._nearby(batch, log_weights)).sum(-1)
        time = rate.log() - spent - background * wait[:, 0].float()
        return Density(time, here.log() - rate.log(), posterior.divergence)

    def _nearby(self, batch: Batch, log_weights: Tensor) -> Tensor:
        """(targets, scales): the parents' part of the intensity at each target's place."""
        parents, valid = batch["parents"].clamp(min=0), batch["parents"] >= 0
        scales = SCALES.to(parents.device).float()
        age = (batch["day"][:, None] - self.days[parents]).float()[..., None]
        decay = (_rows(log_weights, parents) - scales.log() - (age / scales).clamp(max=40)).exp()
        known = self.features[: len(log_weights)]
        width, tail, share = self.kernels(known).float().unflatten(1, (3, AGES, WIDTHS)).unbind(1)
        start = torch.tensor([-2.0, 1.0], device=parents.device) + known[:, :1, None]
        width, tail = _LEAST_KM**2 + (width + start).exp(), 0.1 + (tail - 0.3).exp()
        height = share.log_softmax(-1) + (tail / (math.pi * width)).log()
        width, tail, height = _rows(torch.stack([width, tail, height], 1), parents).unbind(2)
        squared = (batch["km"][:, None] - self.km[parents].float()).square().sum(-1)
        log_kernel = height - (1 + tail) * (1 + squared[..., None, None] / width).log()
        kernel = log_kernel.clamp(min=-40).exp()  # smaller numbers are slow, and add nothing
        by_age = decay.unflatten(-1, (AGES, -1)) * (kernel.sum(-1) * valid[..., None])[..., None]
        return by_age.sum(1).flatten(1)

    def loss(self, batch: Batch) -> Tensor:
        density = self(batch)
        return self.head.loss(density.time + density.space, density.divergence)

    @torch.no_grad()
    def likelihood(self, targets: Targets) -> Likelihood:
        parts = [self.eval()(targets[own]) for own in torch.arange(len(targets)).split(2048)]
        time, space, _ = (torch.cat(own, -1).mean().item() for own in zip(*parts, strict=True))
        return Likelihood(time, space)


def _rows(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, by a route whose gradient is several times quicker."""
    return table.index_select(0, index.flatten()).unflatten(0, index.shape)


def fit_point_process(
    history: History, settings: DisasterSettings, on_epoch: OnEpoch | None = None
) -> PointProcess:
    """Fit on the training part; the validation part chooses the epoch."""
    training = settings.training.model_copy(
        update={"epochs": settings.study.comcat_epochs, "batch_size": 1024, "learning_rate": 1e-2}
    )
    with seeded(training.seed):
        network = PointProcess(history, settings.network)
    parts = history.catalogue.parts
    fitting, held_out = Targets(history, parts["train"][1:]), Targets(history, parts["val"])
    train(network, network.loss, fitting, held_out, training, on_epoch)
    return network


def _features(catalogue: Catalogue, neighbours: int) -> tuple[Floats, Links]:
    """Magnitude first; then how busy it has been, at several distances, and since when."""
    days, magnitude, same = catalogue.days, catalogue.magnitude, np.zeros(len(catalogue.days), int)
    points = Points(days, np.pad(catalogue.km / EARTH_KM, ((0, 0), (0, 1))), same, same, magnitude)
    links, columns = [], []
    for pairs in each_chunk(points, points, 256):
        links.append(pairs.links(neighbours, scale_km=3, scale_days=0.1))
        own = []
        for km in (1, 5, 30):
            near = pairs.valid & (pairs.km < km)
            own += [np.log1p((near & (pairs.days < span)).sum(1)) / 2 for span in (0.1, 3, 365)]
        own.append(np.where(near & (pairs.days < 3), magnitude[pairs.index], 0).max(1) / 2)
        ages = np.where(pairs.valid, pairs.days, 30)
        own += [np.log(ages[:, -lag] + 1e-4) / 4 for lag in (1, 4, 16, 64)]
        columns.append(np.stack(own, 1))
    parts = [magnitude[:, None], np.vstack(columns), catalogue.km / 500]
    return np.hstack(parts, dtype=np.float32), joined(links)


def _parents(catalogue: Catalogue) -> Positions:
    """(events, PARENTS): the strongest by a fixed kernel, of the latest, nearest and largest."""
    days, km, magnitude = catalogue[:3]
    parents = np.full((len(days), PARENTS), -1)
    x, y, size = (np.ascontiguousarray(v, np.float32) for v in (*km.T, np.exp(magnitude)))
    for start in range(0, len(days), _BLOCK):
        rows, old = np.arange(start, min(start + _BLOCK, len(days))), max(0, start - _BLOCK)
        index = np.tile(np.arange(old, rows[-1] + 1), (len(rows), 1))
        if old:
            nearest = KDTree(km[:old], balanced_tree=False).query(km[rows], PARENTS)[1]
            largest = np.argpartition(-magnitude[:old], _LARGEST)[:_LARGEST]
            nearest[np.isin(nearest, largest)] = len(days) - 1  # never earlier, so never chosen
            index = np.hstack([index, nearest, np.tile(largest, (len(rows), 1))])
        age = (days[rows, None] - days[index]).astype(np.float32)
        squared = (x[rows, None] - x[index]) ** 2 + (y[rows, None] - y[index]) ** 2
        squared += 0.3 * size[index]
        kernel = np.where(age > 0, size[index] ** 1.5 / (np.abs(age) + 0.003) / squared**1.5, 0)
        best = np.argpartition(-kernel, min(PARENTS, index.shape[1]) - 1, axis=1)[:, :PARENTS]
        chosen = np.take_along_axis(np.where(age > 0, index, -1), best, 1)
        parents[rows, : chosen.shape[1]] = chosen
    return parents
