"""GET for an area and a month: sampled futures of its counts of each type (equation 19)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import NegativeBinomial

from data_contracts.disaster import FIELD_NAMES
from data_contracts.disaster_places import FAMILIES, family_of
from phmodels.disaster.counts import CELL_FEATURES, Asks, Counts, Futures
from phmodels.disaster.features import Vocabulary
from phmodels.disaster.geography import Floats
from phmodels.disaster.get import (
    Encoder,
    EventGraph,
    VariationalHead,
    consistency_loss,
    mlp,
    starting_at_zero,
)
from phmodels.disaster.graph import Links, Points, each_chunk, joined
from phmodels.disaster.ground import forbidden_types, observed_field
from phmodels.disaster.settings import DisasterSettings, Network
from phmodels.training import Batch, InMemory, seeded, train

_HIDDEN = 16


class ForecastNetwork(nn.Module):
    """It knows a type by its counts and family alone, so it can forecast one that is new."""

    def __init__(self, vocabulary: Vocabulary, settings: Network) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = Encoder(len(vocabulary.names), settings, CELL_FEATURES + 2)
        self.head = VariationalHead(settings)
        self.of_cell = nn.Linear(CELL_FEATURES, _HIDDEN)
        self.of_family = nn.Embedding(len(FAMILIES), _HIDDEN)
        nn.init.zeros_(self.of_family.weight)
        self.of_latent = nn.Linear(settings.latent, _HIDDEN)
        self.decoder = starting_at_zero(nn.Sequential(nn.GELU(), nn.Linear(_HIDDEN, 2)))  # (11)
        self.field = mlp(settings.latent, _HIDDEN, len(FIELD_NAMES))

    def forward(self, batch: Batch) -> Batch:
        share = batch["log_rate"].softmax(-1)[..., None]
        own = torch.cat([(share * batch["cells"]).sum(1), batch["season"]], -1)
        posterior = self.head(self.encoder(own[:, None], batch)[0][:, 0])
        cells = self.of_cell(batch["cells"]) + self.of_family(batch["family"])
        decoded = self.decoder(cells + self.of_latent(posterior.samples)[:, :, None]).float()
        return {
            "log_rate": batch["log_rate"] + decoded[..., 0].clamp(-5, 5),
            "log_shape": (batch["log_shape"] + decoded[..., 1]).clamp(-5, 6),
            "field": self.field(posterior.samples),
            "divergence": posterior.divergence,
        }

    def loss(self, batch: Batch) -> Tensor:
        out = self(batch)
        counts = NegativeBinomial(out["log_shape"].exp(), logits=out["log_rate"] - out["log_shape"])
        likelihood = counts.log_prob(batch["actual"]).sum(-1)
        return self.head.loss(likelihood, out["divergence"]) + consistency_loss(
            out["field"], batch["field"], out["log_rate"].exp(), batch["forbidden"], self.settings
        )

    @torch.no_grad()
    def futures(self, examples: "AreaMonths") -> Futures:
        outs = [self.eval()(examples[part]) for part in torch.arange(len(examples)).split(512)]
        rate, shape = (
            torch.cat([out[name] for out in outs], 1).exp().unflatten(1, examples.grid).numpy()
            for name in ("log_rate", "log_shape")
        )
        return Futures(rate, shape)


class AreaMonths(InMemory):
    """A row for each area and ask."""

    def __init__(
        self, counts: Counts, vocabulary: Vocabulary, asks: Asks, shape: float, neighbours: int
    ) -> None:
        scene, rates = counts.scene, counts.rates(asks)
        # The date would let it extend a trend that a few busy years suggest.
        self.graph = EventGraph(vocabulary.without(vocabulary.encode(scene), "trend"), scene.links)
        self.grid = (len(scene.areas), len(asks.origin))
        angle = 2 * np.pi * asks.target / 12
        links, rows = _links(counts, asks, neighbours), self.grid[0] * self.grid[1]
        self.tensors = {
            "index": torch.tensor(links.neighbours),
            "links": torch.tensor(links.relations),
            "log_shape": torch.full((rows, 1), np.log(shape)),
            "family": torch.tensor([FAMILIES.index(family_of(t)) for t in counts.types]).expand(
                rows, -1
            ),
        }
        self.add(
            cells=counts.features(asks, rates),
            log_rate=np.log(rates["pooled-seasonal"]),
            season=np.stack([np.sin(angle), np.cos(angle)], -1)[None],
        )

    def add(self, **arrays: Floats) -> None:
        """Arrays whose first two axes are the grid's, or broadcast to it."""
        for name, array in arrays.items():
            whole = np.broadcast_to(array, (*self.grid, *array.shape[2:]))
            self.tensors[name] = torch.tensor(whole, dtype=torch.float32).flatten(0, 1)

    def __getitem__(self, positions: Tensor) -> Batch:
        batch = super().__getitem__(positions)
        return batch | self.graph.around(batch["index"], batch["links"])


def _links(counts: Counts, asks: Asks, neighbours: int) -> Links:
    """An area asks at the start of the origin month, from where its latest event was."""
    points, areas = counts.scene.points, len(counts.scene.areas)
    origins, position = np.unique(asks.origin, return_inverse=True)
    days = origins.astype("datetime64[M]").astype("datetime64[D]").astype(float)
    vectors = np.full((areas, len(days), 3), np.nan)
    for area in range(areas):
        own = np.flatnonzero(points.area == area)
        latest = np.searchsorted(points.days[own], days) - 1
        vectors[area, latest >= 0] = points.vectors[own[latest[latest >= 0]]]
    area_of = np.repeat(np.arange(areas), len(days))
    queries = Points(
        np.tile(days, areas),
        vectors.reshape(-1, 3),
        area_of,
        np.full_like(area_of, -1),
        0.0 * area_of,
    )
    found = joined([pairs.links(neighbours) for pairs in each_chunk(queries, points)])
    rows = (np.arange(areas)[:, None] * len(days) + position).ravel()
    return Links(found.neighbours[rows], found.relations[rows])


def fit_network(
    counts: Counts, vocabulary: Vocabulary, asks: Asks, shape: float, settings: DisasterSettings
) -> ForecastNetwork:
    """The newest tenth of the asks is held out."""
    bolder = {"learning_rate": 3 * settings.training.learning_rate}  # it gets only a few epochs
    scene, training = counts.scene, settings.training.model_copy(update=bolder)
    rows = np.flatnonzero(counts.month <= asks.target.max())
    field = observed_field(scene, rows).groupby(scene.area[rows]).mean()
    forbidden = forbidden_types(scene, rows, counts.types, settings.network.route_km)

    def examples(part: slice) -> AreaMonths:
        own = Asks(asks.origin[part], asks.horizon[part])
        made = AreaMonths(counts, vocabulary, own, shape, settings.network.neighbours)
        by_area = field.reindex(range(len(scene.areas))).to_numpy()
        made.add(actual=counts.actual(own), field=by_area[:, None], forbidden=forbidden[:, None])
        return made

    with seeded(training.seed):
        network = ForecastNetwork(vocabulary, settings.network)
    split = len(asks.origin) * 9 // 10
    fitting, held_out = examples(slice(split)), examples(slice(split, None))
    train(network, network.loss, fitting, held_out, training.within_budget(len(fitting)))
    # It may move events between places and months, but keeps the pooled rates' total.
    excess = (
        network.futures(fitting).rate.mean(0).sum() / fitting.tensors["log_rate"].exp().sum().item()
    )
    with torch.no_grad():
        network.decoder[-1].get_parameter("bias")[0] -= np.log(excess)
    return network
