"""The LSTM + transformer forecaster of what a normal next reading would be."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from phmodels.anomaly.features import FACTS, REFERENCES, STEP_SIZE, TOKEN_SIZE
from phmodels.anomaly.settings import Network
from phmodels.training import Batch

FREEDOM = 5
"""Degrees of freedom of the forecast's Student t distribution."""
CENTRAL_90 = 2.015
"""Its 95th percentile."""


class Forecaster(nn.Module):
    """The LSTM follows the newest readings. The transformer sets its state beside one token for
    each simple forecast (recent, long-run, daily, weekly, yearly) and decides which to trust.
    """

    def __init__(self, settings: Network) -> None:
        super().__init__()
        width = settings.width
        self.lstm = nn.LSTM(STEP_SIZE, width, batch_first=True) if settings.lstm else None
        self.facts = nn.Linear(FACTS, width)
        self.embed = nn.Linear(TOKEN_SIZE, width)
        self.identity = nn.Parameter(0.3 * torch.randn(REFERENCES, width))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, settings.heads, 2 * width, dropout=0.0, batch_first=True, norm_first=True
            )
            for _ in range(settings.layers if settings.transformer else 0)
        )
        self.trust = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """steps (B, window, 3), tokens (B, references, 5) → centre (B,), spread (B,)."""
        state = self.facts(batch["facts"])
        if self.lstm:
            state = state + self.lstm(batch["steps"])[0][:, -1]
        tokens = self.embed(batch["tokens"]) + self.identity + state[:, None]
        for layer in self.layers:
            tokens = layer(tokens)
        # Starting from each forecast's track record spares most of the training.
        trust = self.trust(tokens)[..., 0].float() - 2 * batch["miss"].log()
        weights = trust.masked_fill(batch["absent"] > 0, -torch.inf).softmax(-1)
        shift, stretch = self.head((weights[..., None] * tokens).sum(1)).float().unbind(-1)
        unit = (weights * batch["miss"]).sum(-1)
        centre = (weights * batch["references"]).sum(-1) + unit * shift
        return centre, torch.hypot(unit * functional.softplus(stretch + 0.5), batch["floor"])

    def loss(self, batch: Batch) -> Tensor:
        """The negative log-likelihood of the target, less a constant."""
        centre, spread = self(batch)
        error = (batch["target"] - centre) / spread
        return (spread.log() + (FREEDOM + 1) / 2 * torch.log1p(error**2 / FREEDOM)).mean()
