"""What a forecast may know at its origin, as departures from each series' level and season.

Shapes: B origins, N locations, T the window, M indicators, H horizons.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from phmodels.surveillance.panel import Panel
from phmodels.surveillance.seasons import Seasons, from_scale, time_of_year, to_scale, waves
from phmodels.surveillance.settings import Corruption


class Windows(NamedTuple):
    """A forecast on the working scale is `level + unit * (season_ahead + a method's output)`."""

    departures: Tensor
    """[B, N, T, M], in units, NaN where missing."""
    season: Tensor
    """[B, N, T, M], in units."""
    season_ahead: Tensor
    """[B, N, M, H], in units."""
    phase: Tensor
    """[B, 2]: cosine and sine of the origin's time of year."""
    level: Tensor
    """[B, N, M, 1]: the window's mean, less the season."""
    size: Tensor
    """[B, N, M, 1]."""
    unit: Tensor
    logged: Tensor
    """Both [M, 1]."""

    def scaled(self, output: Tensor) -> Tensor:
        return self.level + self.unit * (self.season_ahead + output)

    def relative(self, output: Tensor) -> Tensor:
        """A method's output [B, N, M, H] as a forecast over its series' size."""
        return from_scale(self.scaled(output), self.logged)

    def alone(self) -> "Windows":
        """Each location as an example of its own, which no other can inform."""
        own = {
            name: getattr(self, name).flatten(0, 1)[:, None]
            for name in ("departures", "season", "season_ahead", "level", "size")
        }
        return self._replace(**own, phase=self.phase.repeat_interleave(self.level.shape[1], 0))


class Lesson(NamedTuple):
    windows: Windows
    target: Tensor
    """[B, N, M, H], over the series' size; 0 where it is not known."""
    weight: Tensor
    """The same shape; 0 where the target is not known."""
    intact: Tensor
    """The departures as they were before any corruption."""


@dataclass(frozen=True)
class Cutter:
    """Cuts windows from a panel. `seasons` has a row for each of the panel's locations."""

    panel: Panel
    seasons: Seasons
    window: int
    horizon: int

    def at(self, origins: Tensor) -> Windows:
        return self._windows(self._values(origins[:, None] + self._back), origins, 0)

    def lesson(self, origins: Tensor, periods: int, corruption: Corruption | None) -> Lesson:
        """Windows with their targets within the first `periods`.

        Each is told a slightly wrong time of year. A few years of history fit their own average
        too well, and a model would trust it more than the next, early or late, season deserves.
        """
        whole = self._values(origins[:, None] + self._back)
        past = corrupted(whole, corruption) if corruption else whole
        windows = self._windows(past, origins, torch.randn(len(origins)) * self.seasons.shift)
        ahead = origins[:, None] + torch.arange(1, self.horizon + 1)
        target = self._values(ahead.masked_fill(ahead >= periods, -1)).mT / windows.size
        # Errors count in the data's own units, though less so than in a pooled RMSE.
        share = self.seasons.size.sqrt() * self.panel.counted_series(periods)
        share = share / share.nanmean(0) / self.seasons.unit.square()
        known = ~target.isnan() & ~past.isnan().all(2)[..., None]
        scaled = to_scale(whole / windows.size.mT, self.seasons.logged)
        intact = (scaled - windows.level.mT) / self.seasons.unit - windows.season
        return Lesson(windows, target.nan_to_num(), known * share.nan_to_num()[..., None], intact)

    def last_value(self, origins: Tensor) -> Tensor:
        """[B, N, M, 1], however old; NaN before a series' first."""
        newest = self.panel.last_reported[:, origins].long().clamp(min=0)
        return self.panel.values.gather(1, newest).transpose(0, 1)[..., None]

    def last_year(self, origins: Tensor) -> Tensor:
        """[B, N, M, H]: from the newest year that is known at the origin, else the last value."""
        year, steps = self.panel.cadence.per_year, torch.arange(1, self.horizon + 1)
        then = self._values(origins[:, None] - (-steps % year)).mT
        return torch.where(then.isnan(), self.last_value(origins), then)

    @property
    def _back(self) -> Tensor:
        return torch.arange(1 - self.window, 1)

    def _values(self, periods: Tensor) -> Tensor:
        """[B, K] → [B, N, K, M], NaN at a negative period."""
        values = self.panel.values[:, periods.clamp(min=0)].transpose(0, 1)
        return values.masked_fill(periods[:, None, :, None] < 0, torch.nan)

    def _windows(self, past: Tensor, origins: Tensor, error: Tensor | float) -> Windows:
        seasons = self.seasons
        own_size = past.abs().nanmean(2).nan_to_num() + seasons.least
        size = torch.where(seasons.size.isnan(), own_size, seasons.size)
        now = time_of_year(self.panel.dates)[origins]
        steps = torch.arange(1 - self.window, self.horizon + 1) * self.panel.cadence.days / 365.25
        season = torch.einsum(
            "nmk,btk->bntm", seasons.profile, waves((now + error)[:, None] + steps)
        )
        adjusted = to_scale(past / size[:, :, None], seasons.logged) - season[:, :, : self.window]
        level = adjusted.nanmean(2)
        level = torch.where(level.isnan(), seasons.usual, level)
        return Windows(
            departures=(adjusted - level[:, :, None]) / seasons.unit,
            season=season[:, :, : self.window] / seasons.unit,
            season_ahead=(season[:, :, self.window :] / seasons.unit).mT,
            phase=waves(now, 1) * seasons.profile.any(),
            level=level[..., None],
            size=size[..., None],
            unit=seasons.unit[:, None],
            logged=seasons.logged[:, None],
        )


def corrupted(values: Tensor, corruption: Corruption) -> Tensor:
    """With some values multiplied by 3 to 10, as a backlog or a slip would, and some removed."""
    spiked, factor, removed = torch.rand(3, *values.shape)
    values = torch.where(spiked < corruption.spikes, values * (3 + 7 * factor), values)
    return values.masked_fill(removed < corruption.gaps, torch.nan)
