"""The event graph: each event's few most relevant earlier neighbours (equation 4).

An event looks only at the latest `CANDIDATES` events of the `WINDOW_DAYS` strictly before it. So
the cost is linear, and nothing that comes later or at the same instant can change its score.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phmodels.disaster.geography import Floats, Positions, arc_km

CANDIDATES, WINDOW_DAYS = 512, 365
RELATIONS = 5
KERNEL, SAME_FAMILY = 0, 4
"""Positions in a vector of relations."""
_FAR_KM, _CHUNK = 20_000.0, 512
Mask = NDArray[np.bool_]


class Points(NamedTuple):
    days: Floats
    vectors: Floats
    """Unit vectors; NaN for an event that could not be placed."""
    area: Positions
    family: Positions
    size: Floats
    """How much more an event counts as a neighbour, on a log scale."""


class Links(NamedTuple):
    neighbours: Positions
    """(queries, K) positions, oldest first, after any -1 for none."""
    relations: Floats
    """(queries, K, RELATIONS): kernel, time apart, distance, same area, same family."""


@dataclass
class Pairs:
    """Some queries, against each one's candidates: arrays are (queries, candidates)."""

    queries: Points
    events: Points
    rows: slice
    index: Positions

    def own(self, values: NDArray[np.generic]) -> NDArray[Any]:
        return values[self.rows, None]

    @cached_property
    def days(self) -> Floats:
        return np.asarray(self.own(self.queries.days) - self.events.days[self.index])

    @cached_property
    def valid(self) -> Mask:
        return (self.index >= 0) & (self.days <= WINDOW_DAYS)

    @cached_property
    def same_area(self) -> Mask:
        return np.asarray(self.own(self.queries.area) == self.events.area[self.index])

    @cached_property
    def same_family(self) -> Mask:
        return np.asarray(self.own(self.queries.family) == self.events.family[self.index])

    @cached_property
    def km(self) -> Floats:
        km = arc_km(self.own(self.queries.vectors), self.events.vectors[self.index])
        return np.where(np.isnan(km), np.where(self.same_area, 0, _FAR_KM), km)

    def links(self, count: int, scale_km: float = 100.0, scale_days: float = 7.0) -> Links:
        """The neighbours with the largest heavy-tailed kernel in time and space."""
        time, space = np.log1p(self.days.clip(0) / scale_days), np.log1p(self.km / scale_km)
        kernel = np.where(self.valid, self.events.size[self.index] - time - 1.5 * space, -np.inf)
        best = np.argpartition(-kernel, count - 1, axis=1)[:, :count]
        index = np.take_along_axis(np.where(self.valid, self.index, -1), best, 1)
        best = np.take_along_axis(best, index.argsort(1), 1)
        parts = (kernel / 4, time / 2, space / 2, self.same_area, self.same_family)
        relations = np.stack([np.take_along_axis(part, best, 1) for part in parts], -1)
        index.sort(1)
        return Links(index, np.where(index[..., None] >= 0, relations, 0).astype(np.float32))


def each_chunk(queries: Points, events: Points, candidates: int = CANDIDATES) -> Iterator[Pairs]:
    """`events` are in order of time."""
    earlier = np.searchsorted(events.days, queries.days, "left")
    for start in range(0, len(earlier), _CHUNK):
        rows = slice(start, start + _CHUNK)
        index = earlier[rows, None] + np.arange(-candidates, 0)
        yield Pairs(queries, events, rows, index.clip(-1))


def joined(links: list[Links]) -> Links:
    return Links(*(np.concatenate(part) for part in zip(*links, strict=True)))


def history_start(days: Floats, first: float) -> int:
    """The first position that events from `first` on depend on: their neighbours' neighbours'."""
    position = int(np.searchsorted(days, first))
    for _ in range(3):  # attention, the graph convolution, and the counts in those events' features
        position = max(position - CANDIDATES, int(np.searchsorted(days, first - WINDOW_DAYS)))
        first = days[position] if position < len(days) else first
        position = int(np.searchsorted(days, first))
    return position
