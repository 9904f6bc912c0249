"""SALVAGE: a frozen GET's latent states, modulated by knowledge and policy into priorities.

Shapes are (B events, T days ahead, M signals or D width). The network gives each signal a positive
gain, so a policy's factor can only move a priority the way that it asks, and only where it reaches.
"""

import numpy as np
import torch
from torch import Tensor, nn

from phmodels.disaster.geography import Floats
from phmodels.disaster.get import mlp
from phmodels.disaster.policy import DAYS_AHEAD, NEEDS, SIGNALS, log_exposure, sample_signals
from phmodels.disaster.settings import DisasterSettings
from phmodels.training import Batch, InMemory, seeded, train

_WIDTH, _BATCH = 24, 128
_STEPS, _SIGNALS = len(DAYS_AHEAD), len(SIGNALS)


class Gates(nn.Module):
    """Adaptive attention modulation."""

    def __init__(self) -> None:
        super().__init__()
        self.knowledge, self.timed = nn.Linear(_SIGNALS, _WIDTH), nn.Linear(_SIGNALS, _WIDTH)
        self.pace = nn.Parameter(torch.zeros(_WIDTH))
        self.source_weight = nn.Parameter(torch.randn(_SIGNALS, _WIDTH) / 4)
        self.source_bias = nn.Parameter(torch.zeros(_SIGNALS, _WIDTH))
        self.priority = nn.Linear(1, _WIDTH)

    def forward(self, state: Tensor, signals: Tensor) -> Tensor:
        time = torch.linspace(0, 1, _STEPS, device=state.device)[:, None]
        state = state * 2 * self.knowledge(signals).sigmoid()  # (20)
        state = state * 2 * (self.timed(signals) + self.pace * time).sigmoid()  # (21)
        by_source = (signals[..., None] * self.source_weight + self.source_bias).sigmoid()
        state = state * 2 * by_source.mean(-2)  # (22)
        prior = signals[..., :NEEDS].sum(-1, keepdim=True)
        return state * 2 * self.priority(prior).sigmoid()  # (23)


class PolicyStack(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(_SIGNALS, _WIDTH))
        self.responsiveness = nn.Parameter(torch.zeros(_SIGNALS))

    def forward(self, signals: Tensor) -> Tensor:
        shares = (self.responsiveness * signals).softmax(-1)  # (31)
        return _SIGNALS * (shares * signals) @ self.vectors  # (30)


class Salvage(nn.Module):
    def __init__(self, settings: DisasterSettings) -> None:
        super().__init__()
        self.settings = settings.salvage
        self.project = nn.Linear(settings.network.latent, _WIDTH)
        nn.init.zeros_(self.project.weight)
        self.gates, self.stack = Gates(), PolicyStack()
        self.guided = mlp(2 * _WIDTH, 2 * _WIDTH, _WIDTH)
        self.mask, self.attention = nn.Linear(2 * _WIDTH, _WIDTH), nn.Linear(2 * _WIDTH, 1)
        nn.init.zeros_(self.attention.weight)
        self.urgency = nn.Parameter(torch.linspace(0.5, -0.5, _STEPS))
        self.gain = nn.Linear(_WIDTH, _SIGNALS)

    def forward(self, latent: Tensor, signals: Tensor) -> tuple[Tensor, Tensor]:
        """The logarithm of priority over probability, and the two regularisers."""
        # The needs are weighed without the factors in sight, so that no factor can offset itself.
        is_need = torch.arange(_SIGNALS, device=signals.device) < NEEDS
        seen = torch.cat([signals * is_need, signals]) / 4
        weighed = torch.cat([signals * is_need, signals * ~is_need])
        plain = self.project(latent.tanh()).repeat(2, 1)[:, None].expand(-1, _STEPS, -1)
        state = self.gates(plain, seen) if self.settings.gates else plain
        preference = self.stack(seen)
        both = torch.cat([state, preference], -1)
        mask = self.mask(both).sigmoid()  # (25)
        fused = mask * plain + (1 - mask) * self.guided(both)  # (24, 28)
        attention = (self.attention(both)[..., 0] + self.urgency).softmax(1)  # (27)
        lift = (attention * (nn.functional.softplus(self.gain(fused)) * weighed).sum(-1)).sum(1)
        smoothing = mask.diff(dim=1).square().sum((1, 2)).mean()  # (26)
        alignment = (1 - torch.cosine_similarity(state, preference, -1)).mean()  # (29)
        penalty = self.settings.smoothing * smoothing + self.settings.alignment * alignment
        return lift.view(2, -1).sum(0), penalty

    def loss(self, batch: Batch) -> Tensor:
        lift, penalty = self(batch["latent"], batch["signals"])
        return nn.functional.smooth_l1_loss(lift, batch["exposure"], beta=0.1) + penalty  # (32)

    @torch.no_grad()
    def exposure(self, latent: Floats, signals: Floats) -> Floats:
        chunks = zip(*(torch.tensor(part).split(2048) for part in (latent, signals)), strict=True)
        return torch.cat([self(*chunk)[0] for chunk in chunks]).exp().numpy()


def fit_salvage(latent: Floats, settings: DisasterSettings) -> Salvage:
    """Train on sampled policies, each seen once, so that a user's own needs no retraining."""
    rng = np.random.default_rng(settings.training.seed)

    def examples(count: int) -> InMemory:
        signals = sample_signals(count, rng)
        arrays = {
            "latent": rng.choice(latent, count),
            "signals": signals,
            "exposure": log_exposure(signals),
        }
        return InMemory({name: torch.tensor(array).float() for name, array in arrays.items()})

    once = {"epochs": 1, "batch_size": _BATCH, "learning_rate": 1e-2, "weight_decay": 0.0}
    with seeded(settings.training.seed):
        network = Salvage(settings)
    fitting, held_out = examples(_BATCH * settings.salvage.steps), examples(_BATCH)
    train(network, network.loss, fitting, held_out, settings.training.model_copy(update=once))
    return network
