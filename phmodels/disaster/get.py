"""The Geo-Event Transformer's blocks. Equation numbers are the paper's.

B is the batch, Q the queries that share a row's neighbours, K those neighbours, D the width and
S the samples of the latent state.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from phmodels.disaster.geography import Floats
from phmodels.disaster.graph import KERNEL, RELATIONS, Links
from phmodels.disaster.settings import Network
from phmodels.training import Batch

TRAINING_SAMPLES, SAMPLES = 4, 32


class EventGraph:
    """Every event's features and links. It stays on the CPU, and hands a batch its own part."""

    def __init__(self, features: Floats, links: Links) -> None:
        # A last row of nothing, which the -1 of a missing neighbour selects.
        self.features = torch.from_numpy(np.pad(features, ((0, 1), (0, 0))))
        self.index = torch.from_numpy(
            np.pad(links.neighbours, ((0, 1), (0, 0)), constant_values=-1)
        )
        self.relations = torch.from_numpy(np.pad(links.relations, ((0, 1), (0, 0), (0, 0))))

    def around(self, index: Tensor, relations: Tensor) -> Batch:
        """For queries with these neighbours: the neighbours, and theirs, each event only once."""
        near, to_near = index.unique(return_inverse=True)
        both = torch.cat([near[:, None], self.index[near]], dim=1)
        events, to_event = both.unique(return_inverse=True)
        return {
            "events": self.features[events],
            "near": to_event,
            "near_valid": self.index[near] >= 0,
            "near_relations": self.relations[near],
            "neighbours": to_near,
            "valid": index >= 0,
            "relations": relations,
        }


def mlp(inputs: int, hidden: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )


def starting_at_zero(network: nn.Sequential) -> nn.Sequential:
    """For a correction: the model starts as the simpler one that it corrects."""
    for weights in network[-1].parameters():
        nn.init.zeros_(weights)
    return network


class RelationalAttention(nn.Module):
    """(B, Q, D) queries over (B, K, D) neighbours, related by (B, Q or 1, K, RELATIONS)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.of_event = nn.Linear(width, 2 * width)
        self.of_relation = nn.Linear(RELATIONS, 2 * width, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(
        self, own: Tensor, others: Tensor, relations: Tensor, valid: Tensor
    ) -> tuple[Tensor, Tensor]:
        both = self.of_event(others)[:, None] + self.of_relation(relations)
        keys, values = both.unflatten(-1, (2, self.heads, -1)).unbind(-3)  # (7)
        queries = self.query(own).unflatten(-1, (1, self.heads, -1))
        scores = (queries * keys).sum(-1) / math.sqrt(keys.shape[-1])  # (6)
        scores = (scores + 4 * relations[..., KERNEL, None]).masked_fill(
            ~valid[:, None, :, None], -math.inf
        )
        # A slot that holds nothing lets an isolated event attend to no one.
        weights = nn.functional.pad(scores, (0, 0, 0, 1), value=-4.0).softmax(2)[:, :, :-1]
        mixed = (weights[..., None] * values).sum(2).flatten(-2)
        return self.norm(own + self.output(mixed)), weights.mean(-1)  # (8)


class Encoder(nn.Module):
    """(B, Q, features) to (B, Q, D) states, and the (B, Q, K) weights of the neighbours."""

    def __init__(self, features: int, settings: Network, query_features: int = 0) -> None:
        super().__init__()
        self.settings, width = settings, settings.width

        def embedding(size: int) -> nn.Module:  # (5)
            deep = mlp(size, 2 * width, width, settings.dropout)
            return deep if settings.attention else nn.Linear(size, width)

        self.embed = embedding(features)
        self.embed_query = embedding(query_features) if query_features else None
        self.attend = RelationalAttention(width, settings.heads)
        self.convolve = nn.Linear(width, width, bias=False)
        self.lstm = nn.LSTM(width + RELATIONS, width, batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(
        self, own: Tensor, batch: Batch, seen: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """`seen` is (Q, RELATIONS): which relations each query may know."""
        events, valid = self.embed(batch["events"]), batch["valid"]
        state, near = (self.embed_query or self.embed)(own), events[batch["near"][:, 0]]
        relations = batch["relations"][:, None] * (1 if seen is None else seen[:, None])
        kernel = (4 * batch["relations"][..., KERNEL]).exp() * valid
        adjacency = kernel / (1 + kernel.sum(1, keepdim=True))
        weights = adjacency[:, None].expand(-1, own.shape[1], -1)
        if self.settings.attention:
            state, weights = self.attend(state, near[batch["neighbours"]], relations, valid)
            theirs = events[batch["near"][:, 1:]], batch["near_relations"][:, None]
            near = self.attend(near[:, None], *theirs, batch["near_valid"])[0][:, 0]
        others = near[batch["neighbours"]] * valid[..., None]
        context = torch.zeros_like(others[:, 0])
        if self.settings.graph_convolution:
            context = context + self.convolve((adjacency[..., None] * others).sum(1))  # (9)
        if self.settings.lstm:
            known_to_all = relations.amin(1) if seen is None else batch["relations"] * seen.amin(0)
            context = context + self.lstm(torch.cat([others, known_to_all], -1))[0][:, -1]
        return state + self.dropout(context)[:, None], weights


class Posterior(NamedTuple):
    samples: Tensor
    """(S, ..., latent)"""
    mean: Tensor
    divergence: Tensor


class VariationalHead(nn.Module):
    noise: Tensor

    def __init__(self, settings: Network) -> None:
        super().__init__()
        self.settings = settings
        self.moments = nn.Linear(settings.width, 2 * settings.latent)
        # Predictions use these draws, so that the same request gets the same reply.
        half = torch.randn(SAMPLES // 2, settings.latent)
        self.register_buffer("noise", torch.cat([half, -half]))

    def forward(self, state: Tensor) -> Posterior:
        mean, log_deviation = self.moments(state).chunk(2, -1)  # (10)
        if not self.settings.variational:
            return Posterior(mean[None], mean, mean.new_zeros(mean.shape[:-1]))
        log_deviation = (log_deviation - 1).clamp(-6, 2)
        noise = self.noise.view(SAMPLES, *[1] * (mean.dim() - 1), -1)
        if self.training:
            noise = torch.randn(TRAINING_SAMPLES, *mean.shape, device=mean.device)
        divergence = (mean**2 + (2 * log_deviation).exp() - 1) / 2 - log_deviation
        return Posterior(mean + log_deviation.exp() * noise, mean, divergence.sum(-1))  # (12)

    def loss(self, log_likelihood: Tensor, divergence: Tensor) -> Tensor:
        """Minus the ELBO and the diversity term, from (S, ...) log-likelihoods of the samples."""
        elbo = log_likelihood.mean(0) - self.settings.kl * divergence  # (13)
        diversity = log_mean_exp(log_likelihood)  # (14): it is enough that one future comes true
        return -(elbo + self.settings.diversity * diversity).mean() / (1 + self.settings.diversity)


def log_mean_exp(values: Tensor) -> Tensor:
    return values.logsumexp(0) - math.log(len(values))


def consistency_loss(
    field: Tensor, observed: Tensor, mass: Tensor, forbidden: Tensor, settings: Network
) -> Tensor:
    """The field as predicted against as observed, and the forecast mass on forbidden routes."""
    known = ~observed.isnan()
    physics = ((field - observed.nan_to_num()) ** 2 * known).sum(-1).mean()  # (15)
    route = (mass * forbidden).sum(-1).mean()  # (16, 17)
    return settings.physics * physics + settings.route * route  # (18)
