"""Each series' size and usual year, learned from the training periods alone."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from phmodels.surveillance.panel import Panel

_OFFSET = 0.03  # of a series' size: keeps the logarithm of a zero from being an outlier
_HARMONICS = 6
_OWN_SHARE = 0.5  # of a profile; the rest is the shape that all locations share
_MOST_SHIFT = 6 / 52


def to_scale(relative: Tensor, logged: Tensor) -> Tensor:
    """Values over their series' size → the working scale: logarithms, unless some are negative."""
    return torch.where(logged, (relative.clamp(min=0) + _OFFSET).log(), relative)


def from_scale(z: Tensor, logged: Tensor) -> Tensor:
    return torch.where(logged, slope(z, logged) - _OFFSET, z)


def slope(z: Tensor, logged: Tensor) -> Tensor:
    """The derivative of `from_scale`."""
    return torch.where(logged, z.clamp(max=20).exp(), 1)


def time_of_year(dates: pd.DatetimeIndex) -> Tensor:
    return torch.tensor((dates.day_of_year.to_numpy() - 1) / 365.25, dtype=torch.float32)


def waves(phase: Tensor, harmonics: int = _HARMONICS) -> Tensor:
    """[...] in years → [..., 2 harmonics]."""
    angles = 2 * math.pi * phase[..., None] * torch.arange(1, harmonics + 1)
    return torch.cat([angles.cos(), angles.sin()], -1)


@dataclass(frozen=True)
class Seasons:
    """The first three have a last row for any location that training did not see."""

    size: Tensor
    """[N + 1, M]: mean absolute value; NaN where it is not known."""
    usual: Tensor
    """[N + 1, M]: mean on the working scale."""
    profile: Tensor
    """[N + 1, M, 2 harmonics]: the usual year, as Fourier coefficients."""
    logged: Tensor
    least: Tensor
    """[M]: added to every size, so that one case in a quiet place is no great leap."""
    unit: Tensor
    """[M]: the usual departure from level and season."""
    shift: Tensor
    """How early or late a season tends to come, in years."""

    @classmethod
    def fit(cls, panel: Panel, periods: int) -> Self:
        values, year = panel.values[:, :periods], panel.cadence.per_year
        logged = ~(values < 0).any(1).any(0)
        least = torch.tensor([_resolution(own) for own in values.unbind(-1)]) / (2 * _OFFSET)
        size = values.abs().nanmean(1) + least
        z = to_scale(values / size[:, None], logged)
        phase = time_of_year(panel.dates[:periods])
        swing = z - _moving_mean(z, year if year > 1 else 5)
        has_season = torch.tensor(1 < year <= periods)
        profile = _profiles(swing, waves(phase)) * has_season
        rest = swing - torch.einsum("nmk,tk->ntm", profile[:-1], waves(phase))
        unseen = torch.full_like(size[:1], torch.nan)
        return cls(
            size=torch.cat([size, unseen]),
            usual=torch.cat([z.nanmean(1), unseen]).nan_to_num(),
            profile=profile,
            logged=logged,
            least=least,
            unit=rest.square().nanmean((0, 1)).sqrt().nan_to_num(1).clamp(min=1e-3),
            shift=_timing(swing.nanmean((0, 2)), phase, year) * has_season,
        )

    def at(self, positions: np.ndarray) -> Self:
        """For these of the training locations; -1 is an unseen one."""
        own = {name: getattr(self, name)[positions] for name in ("size", "usual", "profile")}
        return replace(self, **own)


def _resolution(values: Tensor) -> float:
    """The smallest step between values: 1 for counts."""
    steps = np.diff(np.unique(values[~values.isnan()].numpy()))
    return float(steps.min()) if len(steps) else 1.0


def _moving_mean(z: Tensor, span: int) -> Tensor:
    """Centred. At a series' ends, where only part of a year is left, it follows the mean slope."""
    rise = (z[:, span:] - z[:, :-span]).nanmean(1, True).nan_to_num() / span
    line = rise * torch.arange(z.shape[1])[:, None]
    series = pd.DataFrame((z - line).transpose(0, 1).flatten(1).numpy())
    mean = series.rolling(span, center=True, min_periods=math.ceil(0.75 * span)).mean()
    mean.iloc[: span // 2] = mean.iloc[len(mean) - (span - 1) // 2 :] = np.nan
    filled = torch.tensor(mean.ffill().bfill().fillna(series.mean()).to_numpy("float32"))
    return line + filled.unflatten(1, z.shape[::2]).transpose(0, 1)


def _profiles(swing: Tensor, basis: Tensor) -> Tensor:
    """Least squares for all locations together, then for each, drawn towards the first."""
    seen, eye = (~swing.isnan()).float(), torch.eye(basis.shape[1])
    gram = torch.einsum("ntm,tjk->nmjk", seen, basis[:, :, None] * basis[:, None])
    moment = torch.einsum("ntm,tk->nmk", swing.nan_to_num(), basis)
    total = gram.sum(0)
    shared: Tensor = torch.linalg.solve(total + (1e-3 * total[:, :1, :1] + 1) * eye, moment.sum(0))
    own = torch.linalg.solve(gram + 2 * eye, moment + 2 * shared)
    strength = (own * shared).sum(-1, keepdim=True) / (shared.square().sum(-1, keepdim=True) + 1e-9)
    return torch.cat([_OWN_SHARE * own + (1 - _OWN_SHARE) * strength * shared, shared[None]])


def _timing(swing: Tensor, phase: Tensor, year: int) -> Tensor:
    """How far each whole year's peak lies from their average, as a standard deviation.

    It is widened by half, since a few years seldom show how late a season can be.
    """
    years = len(phase) // year
    if years < 3:
        return torch.tensor(_MOST_SHIFT * (year > 12))
    heights, times = (x[-years * year :].reshape(years, year) for x in (swing, phase))
    peaks = waves(times[range(years), heights.nan_to_num().argmax(1)], 1)
    circular = (-2 * peaks.mean(0).norm().clamp(max=1).log()).sqrt() / (2 * math.pi)
    return (1.5 * circular).clamp(max=_MOST_SHIFT)
