"""Monthly counts by area and type, and the rates that earlier months suggest.

Arrays are (areas, asks, types). An ask is an origin, the first month not yet seen, and a horizon.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import nbinom

from phmodels.disaster.geography import Floats, Positions
from phmodels.disaster.scene import Scene

MEMORY = 240
"""Months of history that count."""
_HALF_LIFE, _PRIOR_EVENTS, _SEASON_PRIOR = 120, 0.5, 3.0
_SPANS = (1, 3, 12, 36)
CELL_FEATURES = len(_SPANS) + 5


class Asks(NamedTuple):
    origin: Positions
    horizon: Positions

    @property
    def target(self) -> Positions:
        return self.origin + self.horizon - 1


def month_of(times: pd.Series) -> Positions:
    return times.to_numpy("datetime64[M]").astype(np.intp)


def countable(events: pd.DataFrame) -> pd.DataFrame:
    """Those with a known month, as far back as the oldest month that is learned from looks.

    A break of over a year, in a catalogue too dense for that to be chance, is missing data and no
    calm. Only the events after it count.
    """
    events = events[events["dated_to"] != "year"]
    months = month_of(events["time"])
    recent = months > months.max(initial=-(10**6)) - 2 * MEMORY
    seen = np.unique(months[recent])
    if len(seen) > 1:
        longest = max(12, 20 * (seen[-1] - seen[0]) / recent.sum())
        recent &= months >= seen[1:][np.diff(seen) > longest].max(initial=seen[0])
    return events[recent]


class Counts:
    def __init__(self, scene: Scene) -> None:
        self.scene, time = scene, scene.events["time"]
        kind, types = pd.factorize(scene.events["event_type"], sort=True)
        self.types, self.month = list(types), month_of(time)
        self.first, self.last = int(self.month[0]), int(self.month[-1])
        self.complete = self.last - (time.iloc[-1].day < 25)
        """The last month that the data covers nearly to its end."""
        shape = (len(scene.areas), self.last + 1 - self.first, len(self.types))
        self.table = np.zeros(shape, np.float32)
        np.add.at(self.table, (scene.area, self.month - self.first, kind), 1)

    def actual(self, asks: Asks) -> Floats:
        return self.table[:, asks.target - self.first]

    def rates(self, asks: Asks) -> dict[str, Floats]:
        """The three baselines' expected counts."""
        age = self._age(asks)
        known = (age >= 1) & (age <= MEMORY)
        weight = known * 0.5 ** (age.clip(0) / _HALF_LIFE)
        events, months = self._sum(weight)
        by_type = events.sum(0, keepdims=True) + 0.1
        usual = (events.sum(2, keepdims=True) + 0.5) * by_type / by_type.sum(2, keepdims=True)
        level = (events + _PRIOR_EVENTS) / (1 + _PRIOR_EVENTS / usual) / months

        apart = np.abs((age + asks.horizon[:, None] + 5) % 12 - 6)
        in_season, seasons = self._sum(weight * np.select([apart == 0, apart == 1], [1, 0.4]))
        expected = level * seasons
        of_type = (in_season.sum(0) + _SEASON_PRIOR) / (expected.sum(0) + _SEASON_PRIOR)
        of_cell = (in_season + _SEASON_PRIOR) / (expected * of_type + _SEASON_PRIOR)
        same_month, years = self._sum(known * (apart == 0))
        return {
            "poisson": level,
            # A year at the usual level keeps a month that never had an event possible.
            "seasonal-mean": (same_month + level) / (years + 1),
            "pooled-seasonal": level * of_type * of_cell,
        }

    def features(self, asks: Asks, rates: dict[str, Floats]) -> Floats:
        """(..., CELL_FEATURES): the rates, and how recent months compare with them."""
        age, level, pooled = self._age(asks), rates["poisson"], rates["pooled-seasonal"]
        recent = [self._sum((age >= 1) & (age <= span)) for span in _SPANS]
        excess = [np.log((events + 0.5) / (level * months + 0.5)) for events, months in recent]
        year, months = recent[2]
        excess += [
            np.log(
                (year.sum(axis, keepdims=True) + 1)
                / ((level * months).sum(axis, keepdims=True) + 1)
            )
            for axis in (0, 2)
        ]
        own = [np.log(pooled) / 4 + 1, np.log(pooled / level), 1 / asks.horizon[:, None]]
        return np.stack(np.broadcast_arrays(*own, *excess), -1, dtype=np.float32)

    def _age(self, asks: Asks) -> Positions:
        return asks.origin[:, None] - np.arange(self.first, self.last + 1)

    def _sum(self, weight: NDArray[Any]) -> tuple[Floats, Floats]:
        """Weighted counts, and the weighted number of months."""
        weight = weight.astype(np.float32)
        return weight @ self.table, weight.sum(1, keepdims=True)


class Futures(NamedTuple):
    """A mixture of negative binomials; the first axis is the samples'."""

    rate: Floats
    shape: Floats
    """The smaller, the more events come in bursts."""

    def quantile(self, share: float) -> Floats:
        """The least count that this share of futures does not exceed."""
        rate, shape = (part.reshape(len(part), -1) for part in np.broadcast_arrays(*self))
        odds = shape / (shape + rate.astype(float))
        above_zero = (odds**shape).mean(0) < share
        # Markov's inequality bounds the search.
        low, high = above_zero * 1.0, np.ceil(rate.mean(0) / (1 - share)) * above_zero
        while (open_ := low < high).any():
            middle = (low[open_] + high[open_]) // 2
            enough = nbinom.cdf(middle, shape[:, open_], odds[:, open_]).mean(0) >= share
            low[open_] = np.where(enough, low[open_], middle + 1)
            high[open_] = np.where(enough, middle, high[open_])
        return np.asarray(low.reshape(self.rate.shape[1:]))
