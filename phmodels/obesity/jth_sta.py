"""JTH + STA (Tan, Geng and Bai 2025, doi:10.1371/journal.pone.0335908).

Shapes: B rows, T years, S features, D the width, H horizons.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from phmodels.obesity.settings import Network
from phmodels.sequence.encoder import sinusoid


def feed_forward(settings: Network) -> nn.Module:
    return nn.Sequential(
        nn.Linear(settings.width, settings.feed_forward),
        nn.ReLU(),
        nn.Dropout(settings.dropout),
        nn.Linear(settings.feed_forward, settings.width),
    )


class Attention(nn.Module):
    """Multi-head self-attention and a feed-forward layer, each with a residual and a norm (§5.1).

    [B, N, D] → [B, N, D]. `bias` [N, N] is added to the similarities, so it multiplies the weights.
    """

    def __init__(self, settings: Network) -> None:
        super().__init__()
        self.heads = settings.heads
        self.project = nn.Linear(settings.width, 3 * settings.width)
        self.merge = nn.Linear(settings.width, settings.width)
        self.feed_forward = feed_forward(settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(settings.width) for _ in range(2))

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        heads = self.project(tokens).unflatten(-1, (3, self.heads, -1))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        context = functional.scaled_dot_product_attention(query, key, value, bias)
        context = self.merge(context.transpose(1, 2).flatten(2))
        tokens = self.norms[0](tokens + self.dropout(context))
        return self.norms[1](tokens + self.dropout(self.feed_forward(tokens)))


class Jth(nn.Module):
    """Joint temporal and health encoding (§3.3): one token per year. [B, T, S] → [B, D]."""

    def __init__(self, features: int, settings: Network) -> None:
        super().__init__()
        self.embed = nn.Linear(features, settings.width)
        self.layers = nn.ModuleList(Attention(settings) for _ in range(settings.layers))
        self.trend = nn.Conv1d(settings.width, settings.width, 3, padding=1)
        self.change = feed_forward(settings)

    def forward(self, x: Tensor, place: Tensor) -> Tensor:
        z = self.embed(x) + place  # e_t = W x_t + sinusoid(t)
        for layer in self.layers:
            z = layer(z)  # attention over time, with the temporal residual
        z = self.trend(z.mT).mT + self.change(z)  # Fig 3: long-term and short-term branches
        return z.mean(1)


class Sta(nn.Module):
    """Constrained attention (§3.4): one token per year and feature. [B, T, S] → [B, D]."""

    def __init__(self, features: int, settings: Network) -> None:
        super().__init__()
        self.tau = settings.tau
        self.scale = nn.Parameter(torch.randn(features, settings.width) / 2)
        self.identity = nn.Parameter(torch.randn(features, settings.width) / 2)
        self.log_affinity = nn.Parameter(torch.zeros(features, features))  # log A keeps A positive
        self.feature_weights = nn.Parameter(torch.zeros(features))
        self.layers = nn.ModuleList(Attention(settings) for _ in range(settings.layers))

    def start_from(self, x: Tensor) -> None:
        """Set A(s, r) to the strength of the features' correlation in the training rows."""
        correlation = x.flatten(0, 1).T.corrcoef().nan_to_num().abs().fill_diagonal_(1)
        self.log_affinity.data = correlation.clamp(min=0.05).log()

    def constraint(self, steps: int) -> Tensor:
        """[T·S, T·S]: the logarithm of exp(-|t - t'| / τ) · A(s, r)."""
        time = torch.arange(steps, device=self.log_affinity.device)
        decay = -(time[:, None] - time).abs() / self.tau
        bias = decay[:, None, :, None] + self.log_affinity[None, :, None, :]
        return bias.flatten(2).flatten(0, 1)

    def forward(self, x: Tensor, place: Tensor) -> Tensor:
        tokens = x[..., None] * self.scale + self.identity + place[:, :, None]  # u(t, s)
        z, bias = tokens.flatten(1, 2), self.constraint(x.shape[1])
        for layer in self.layers:
            z = layer(z, bias)
        by_year = self.feature_weights.softmax(0) @ z.unflatten(1, x.shape[1:])  # Σ_s β_s z(t, s)
        return by_year.mean(1)


class JthSta(nn.Module):
    """Both branches with their heads. Returns each branch's output, [B, branches, H]."""

    position: Tensor

    def __init__(
        self, features: int, context: int, strata: int, horizons: int, settings: Network
    ) -> None:
        super().__init__()
        self.consistency = settings.consistency
        self.register_buffer("position", sinusoid(settings.window, settings.width), False)
        self.context = nn.Linear(context, settings.width)
        self.stratum = nn.Parameter(torch.zeros(strata, settings.width))
        self.branches = nn.ModuleDict()
        self.heads = nn.ModuleDict()
        for name, branch, used in (("jth", Jth, settings.jth), ("sta", Sta, settings.sta)):
            if used:
                self.branches[name] = branch(features, settings)
                self.heads[name] = head = nn.Linear(settings.width, horizons, bias=False)
                nn.init.zeros_(head.weight)  # training starts from the forecast being corrected

    def forward(self, x: Tensor, context: Tensor, stratum: Tensor) -> Tensor:
        row = self.context(context) + functional.embedding(stratum, self.stratum)
        place = self.position + row[:, None]
        outputs = [self.heads[name](branch(x, place)) for name, branch in self.branches.items()]
        return torch.stack(outputs, dim=1).float()

    def loss(self, outputs: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        """§3.5: ½ MSE(ŷ₁) + ½ MSE(ŷ₂) + λ (ŷ₁ - ŷ₂)², with a weight per row and horizon."""
        error = (outputs - target[:, None]).square().mean(1)
        disagreement = (outputs[:, 0] - outputs[:, -1]).square()
        return (weight * (error + self.consistency * disagreement)).mean()
