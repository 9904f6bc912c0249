"""GET for one event: how severe it will be, and how well its place's history foretold it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Normal

from data_contracts.disaster import FIELD_NAMES
from phmodels.disaster.features import Vocabulary
from phmodels.disaster.geography import Floats, Positions
from phmodels.disaster.get import (
    Encoder,
    EventGraph,
    VariationalHead,
    consistency_loss,
    log_mean_exp,
    mlp,
    starting_at_zero,
)
from phmodels.disaster.graph import RELATIONS, SAME_FAMILY
from phmodels.disaster.ground import forbidden_types, observed_field
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import DisasterSettings, Network
from phmodels.training import Batch, InMemory, seeded, train

# The first query of each event is blind to these, so that it can be asked to foretell them.
_OF_THE_EVENT = ("category", "type", "delay", "size", "recent")
_IMPACT_NOISE = 0.5
_SURPRISE_WEIGHT = 0.2


class Reading(NamedTuple):
    correction: Floats
    """(events, queries): what to add to the ridge's impact."""
    unlikeliness: Floats
    latent: Floats
    attention: Floats


class RiskNetwork(nn.Module):
    def __init__(self, vocabulary: Vocabulary, settings: Network) -> None:
        super().__init__()
        self.settings, types = settings, len(vocabulary.symbols["event_type"]) + 1
        self.encoder = Encoder(len(vocabulary.names), settings)
        self.head = VariationalHead(settings)
        self.impact = starting_at_zero(mlp(settings.latent, settings.width, 1))
        self.event = mlp(settings.latent, settings.width, types + 2)  # (11)
        self.field = nn.Linear(settings.latent, len(FIELD_NAMES))

    def forward(self, batch: Batch) -> Batch:
        seen = batch["own"].new_ones(batch["own"].shape[1], RELATIONS)
        seen[0, SAME_FAMILY] = 0
        state, attention = self.encoder(batch["own"], batch, seen)
        posterior = self.head(state)
        foretold = self.event(posterior.samples[:, :, 0]).float()
        types = foretold[..., :-2].log_softmax(-1)
        size = Normal(foretold[..., -2], 0.25 + nn.functional.softplus(foretold[..., -1]))
        of_type = types.gather(-1, batch["type"].expand(len(types), -1)[..., None])[..., 0]
        return {
            "correction": self.impact(posterior.samples[:, :, 1:])[..., 0].float(),
            "event_likelihood": of_type + size.log_prob(batch["size"]),
            "types": types.exp(),
            "field": self.field(posterior.samples[:, :, 1]),
            "divergence": posterior.divergence,
            "latent": posterior.mean[:, 1],
            "attention": attention[:, 1],
        }

    def loss(self, batch: Batch) -> Tensor:
        out = self(batch)
        impact = Normal(out["correction"][..., 0], _IMPACT_NOISE).log_prob(batch["residual"])
        event = self.head.loss(out["event_likelihood"], out["divergence"][:, 0])
        return (
            self.head.loss(impact, out["divergence"][:, 1])
            + _SURPRISE_WEIGHT * event
            + consistency_loss(
                out["field"], batch["field"], out["types"], batch["forbidden"], self.settings
            )
        )

    @torch.no_grad()
    def read(self, examples: "Events") -> Reading:
        parts = []
        for positions in torch.arange(len(examples)).split(512):
            out = self.eval()(examples[positions])
            unlikeliness = -log_mean_exp(out["event_likelihood"])
            parts.append((out["correction"].mean(0), unlikeliness, out["latent"], out["attention"]))
        return Reading(*(torch.cat(part).numpy() for part in zip(*parts, strict=True)))


class Events(InMemory):
    """Some of a scene's events, each with its part of the graph and versions of its features."""

    def __init__(
        self, vocabulary: Vocabulary, scene: Scene, graph: EventGraph, rows: Positions, own: Floats
    ) -> None:
        """`own` is (rows, queries, features), the event as it is coming first."""
        self.graph, types = graph, vocabulary.symbols["event_type"]
        codes = {name: code for code, name in enumerate(types)}
        blind = vocabulary.without(own[:, :1], *_OF_THE_EVENT)
        arrays = {
            "row": rows,
            "own": np.concatenate([blind, own], axis=1),
            "type": [codes.get(name, len(types)) for name in scene.events["event_type"].iloc[rows]],
            "size": 2 * own[:, 0, vocabulary.columns("size:magnitude", "delay:log")].sum(1),
        }
        super().__init__({name: torch.as_tensor(array) for name, array in arrays.items()})

    def __getitem__(self, positions: Tensor) -> Batch:
        batch = super().__getitem__(positions)
        rows = batch["row"]
        return batch | self.graph.around(self.graph.index[rows], self.graph.relations[rows])


def fit_network(
    vocabulary: Vocabulary,
    scene: Scene,
    features: Floats,
    rows: Positions,
    residual: Floats,
    settings: DisasterSettings,
) -> RiskNetwork:
    """Learn what the ridge left unexplained in these rows' impacts."""
    graph, training = EventGraph(features, scene.links), settings.training
    types = vocabulary.symbols["event_type"]
    forbidden = forbidden_types(scene, rows, types, settings.network.route_km)
    targets = {
        "residual": residual.astype(np.float32),
        "field": observed_field(scene, rows).to_numpy(),
        "forbidden": np.pad(forbidden, ((0, 0), (0, 1)))[scene.area[rows]],
    }

    def examples(part: Positions) -> Events:
        events = Events(vocabulary, scene, graph, rows[part], features[rows[part], None])
        events.tensors |= {name: torch.tensor(target[part]) for name, target in targets.items()}
        return events

    newest = np.arange(len(rows))[-training.rows :]
    held_out = newest[::-10][:512]
    with seeded(training.seed):
        network = RiskNetwork(vocabulary, settings.network)
    fitting = examples(np.setdiff1d(newest, held_out))
    train(network, network.loss, fitting, examples(held_out), training.within_budget(len(fitting)))
    return network
