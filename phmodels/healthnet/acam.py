"""ACAM, the adaptive contextual adjustment mechanism (§3.4). No step depends on a later one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from phmodels.healthnet.graph import over_neighbours
from phmodels.healthnet.settings import AcamSettings

_TINY = 1e-4


class Adjusted(NamedTuple):
    """Each is [B, N, T, M]."""

    values: Tensor
    """The input with no gaps."""
    confidence: Tensor
    """Multiplies the embeddings (32)."""
    anomaly: Tensor
    """The distance of each reading from what was expected, in usual deviations (35)."""


def carried_forward(x: Tensor) -> Tensor:
    """[..., T] with each NaN replaced by the value before it, or by 0 where there is none."""
    steps = torch.arange(x.shape[-1], device=x.device)
    return x.gather(-1, (steps * ~x.isnan()).cummax(-1).values).nan_to_num()


def _lags(x: Tensor) -> Tensor:
    """[T, T]: how many steps the row's time is before the column's."""
    steps = torch.arange(x.shape[-1], device=x.device)
    return steps - steps[:, None]


def _history(x: Tensor, trust: Tensor, decay: Tensor) -> tuple[Tensor, Tensor]:
    """Σ β x over the trusted earlier steps (42), and how much of the full weight they hold."""
    lags = _lags(x)
    beta = (-(decay * (lags - 1)).clamp(0, 20)).exp() * (lags > 0)
    seen = trust @ beta
    return (trust * x) @ beta / (seen + 1e-12), seen / beta.sum(0).max().clamp(min=_TINY)


def _elsewhere(x: Tensor, trust: Tensor) -> Tensor:
    """The mean over all other locations, drawn to zero where they are few."""
    return ((trust * x).sum(1, True) - trust * x) / (trust.sum(1, True) - trust + 1)


class Imputation(nn.Module):
    """What each reading should be, given the earlier ones and the neighbours'. [B, N, M, T].

    The neighbours' mean is first shifted to the location's own level, where it has a history:
    taken as it stands, it would pull a quiet place towards a busy one. Learned shares of the
    location's own momentum, and of the change everywhere, are added to (40).
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_decay = nn.Parameter(torch.zeros(()))
        self.log_spatial = nn.Parameter(torch.zeros(()))
        self.shares = nn.Parameter(torch.zeros(2))

    def forward(self, x: Tensor, trust: Tensor, adjacency: Tensor) -> Tensor:
        history, eta = _history(x, trust, self.log_decay.exp())
        momentum = history - _history(x, trust, self.log_decay.exp() / 3)[0]
        has_history = (trust.cumsum(-1) - trust).detach().clamp(max=1)
        stacked = torch.stack([trust, trust * x, trust * history], -2)
        gamma, now, before = over_neighbours(adjacency, stacked).unbind(-2)
        spatial = (now - has_history * before) / (gamma + _TINY) + has_history * history
        gamma = gamma * self.log_spatial.exp()
        alpha = gamma / (gamma + eta + _TINY)  # (43)
        drift = self.shares[0] * momentum
        drift = drift + self.shares[1] * _elsewhere(x - history, trust * has_history)
        return alpha * spatial + (1 - alpha) * (history + drift)  # (40)


class Plausibility(nn.Module):
    """From each reading's surprise [B, N, M, T] to how far it is believed, from 0 to 1.

    The limit, one for rises and one for falls, is wider where the series has been ragged, and
    where other locations are surprised the same way: an outbreak is no slip of the pen.
    """

    def __init__(self) -> None:
        super().__init__()
        self.limits = nn.Parameter(torch.full((2,), 4.0))
        self.allowances = nn.Parameter(torch.tensor([1.0, 1.0]))
        self.log_sharpness = nn.Parameter(torch.tensor(1.0))

    def forward(self, surprise: Tensor, trust: Tensor) -> Tensor:
        bounded = surprise.clamp(-3, 3)
        ragged, _ = _history(bounded.abs(), trust, surprise.new_tensor(0.1))
        shared = _elsewhere(bounded, trust) * surprise.sign()
        limit = torch.where(surprise > 0, self.limits[0], self.limits[1])
        limit = limit + self.allowances[0] * ragged + self.allowances[1] * shared
        return (self.log_sharpness.exp() * (limit - surprise.abs())).sigmoid()


class Confidence(nn.Module):
    """exp(-δ / usual), where δ is a learned moving average of the rolling deviation. [..., T]."""

    def __init__(self, span: int) -> None:
        super().__init__()
        self.span = span
        self.smoothing = nn.Parameter(torch.zeros(()))

    def deviation(self, x: Tensor) -> Tensor:
        lags = _lags(x)
        window = ((lags >= 0) & (lags < self.span)).to(x.dtype)
        mean = window / window.sum(0)
        return ((x.square() @ mean - (x @ mean).square()).clamp(min=0) + 1e-8).sqrt()

    def forward(self, x: Tensor, usual: Tensor) -> Tensor:
        lags = _lags(x)
        weights = self.smoothing.sigmoid() ** lags.clamp(0, 30) * (lags >= 0)
        delta = self.deviation(x) @ (weights / weights.sum(0))  # (33)
        return (-delta / usual).exp()  # (34)


class Acam(nn.Module):
    """[B, N, T, M], about zero on average and NaN where missing → `Adjusted`.

    Call `start_from` with training examples first. With every part off it carries values forward.
    """

    usual: Tensor

    def __init__(self, indicators: int, settings: AcamSettings) -> None:
        super().__init__()
        self.settings = settings
        self.expect = Imputation()
        self.confidence = Confidence(settings.span)
        self.plausible = Plausibility()
        self.register_buffer("usual", torch.ones(indicators, 1))

    def start_from(self, x: Tensor) -> None:
        """Set each indicator's usual, or mean, rolling deviation."""
        deviation = self.confidence.deviation(carried_forward(x.mT))
        mean = deviation.masked_fill(x.mT.isnan(), torch.nan).nanmean((0, 1, 3))
        self.usual.copy_(mean.nan_to_num(1.0)[:, None] + _TINY)

    def forward(self, x: Tensor, adjacency: Tensor) -> Adjusted:
        with torch.autocast(x.device.type, enabled=False):  # variances need full precision
            x = x.float().mT
            values, anomaly = self._cleaned(x, adjacency)
            steady = self.settings.confidence
            confidence = self.confidence(values, self.usual) if steady else torch.ones_like(x)
        return Adjusted(values.mT, confidence.mT, anomaly.mT)

    def _cleaned(self, x: Tensor, adjacency: Tensor) -> tuple[Tensor, Tensor]:
        settings, filled = self.settings, carried_forward(x)
        if not (settings.imputation or settings.repair or settings.anomalies != "off"):
            return filled, torch.zeros_like(x)
        seen = (~x.isnan()).float()
        judged = seen * (seen.cumsum(-1) > 1)  # a first reading has nothing to be odd against
        trust, expected = seen, self.expect(filled, seen, adjacency)
        for _ in range(2 if settings.repair else 0):  # a spike must not discredit the step after it
            trust = seen * self.plausible(judged * (filled - expected) / self.usual, trust)
            expected = self.expect(filled, trust, adjacency)
        kept = trust if settings.imputation else trust + 1 - seen
        return torch.lerp(expected, filled, kept), judged * (filled - expected).abs() / self.usual

    def attention(self, anomaly: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """The `less` and `times` of an `AttentionPool` over time, from δ [..., T]."""
        lowered = self.settings.sensitivity * anomaly
        return (
            lowered if self.settings.anomalies == "subtract" else None,  # (36)
            (-lowered).exp() if self.settings.anomalies == "scale" else None,  # (37, 38)
        )

    def penalty(self, confidence: Tensor) -> Tensor:
        """(44), for confidence [B, N, T, M]."""
        weight = self.settings.balance * self.settings.confidence
        return weight * confidence.mean(-2).square().sum(-1).mean()
