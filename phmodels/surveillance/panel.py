"""Rows of location, indicator and date as one array, with the graph of its locations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from data_contracts.borders import BORDERS
from data_contracts.cadence import Cadence, cadence_of
from data_contracts.errors import InputError
from data_contracts.places import NATION, PLACES
from data_contracts.surveillance import EDGES, ILI_DENOMINATORS, ILI_VISITS, MAX_HORIZON
from phmodels.healthnet.graph import from_edges

MOST_SERIES, MOST_CELLS = 20_000, 20_000_000
_FEWEST_LEARNED = 10
_CITY = {"NYC": ("NY", "NJ", "CT")}


@dataclass(frozen=True)
class Panel:
    locations: pd.Index
    indicators: pd.Index
    cadence: Cadence
    calendar: pd.DatetimeIndex
    """The date of each period, and of `MAX_HORIZON` more."""
    values: Tensor
    """[N, T, M], NaN where nothing was reported. The last period has a value."""

    @classmethod
    def of(
        cls, rows: pd.DataFrame, indicators: Sequence[str], cadence: Cadence | None = None
    ) -> Self:
        """A model gives its `cadence`, so that a single period will do and no other is taken."""
        rows = rows[rows["indicator"].isin(indicators) & rows["value"].notna()]
        if rows.empty:
            raise InputError(
                f"Too little history: no row has a value of {' or '.join(indicators)}."
            )
        where, locations = pd.factorize(rows["location"], sort=True)
        which = pd.Index(indicators).get_indexer(pd.Index(rows["indicator"]))
        days = rows["date"].to_numpy().astype("datetime64[D]")
        cadence = _cadence(where * len(indicators) + which, days, cadence)
        when, calendar = _periods(days, cadence)
        shape = (len(locations), int(when.max()) + 1, len(indicators))
        if shape[0] * shape[2] > MOST_SERIES or np.prod(shape) > MOST_CELLS:
            raise InputError(
                f"{shape[0] * shape[2]:,} series of {shape[1]:,} {cadence.unit}s are too many: the "
                f"limits are {MOST_SERIES:,} series and {MOST_CELLS:,} values."
            )
        values, order = np.full(shape, np.nan, "float32"), days.argsort(kind="stable")
        values[where[order], when[order], which[order]] = rows["value"].to_numpy()[order]
        return cls(locations, pd.Index(indicators), cadence, calendar, torch.from_numpy(values))

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self.calendar[: self.values.shape[1]]

    @cached_property
    def last_reported(self) -> Tensor:
        """[N, T, M]: the newest period with a value, up to each period; -1 before the first."""
        periods = torch.arange(self.values.shape[1], dtype=torch.int32)[:, None]
        return torch.where(self.values.isnan(), -1, periods).cummax(1).values

    @property
    def counted(self) -> np.ndarray:
        """[N]: a national total is forecast, but would drown its states in training and scores."""
        return np.asarray(self.locations != NATION) | (len(self.locations) == 1)

    def counted_series(self, periods: int | None = None) -> Tensor:
        """[N, M]: the nation also counts where it alone reports, in the first `periods`."""
        counted = torch.tensor(self.counted)[:, None]
        has_begun = self.last_reported[:, :periods][:, -1] >= 0
        return counted | ~(has_begun & counted).any(0)

    def established(self, periods: int) -> Tensor:
        """[M]: whether an indicator began early enough in the first `periods` to be learned."""
        since_start = (self.last_reported[:, :periods] >= 0).any(0).sum(0)
        return since_start >= min(periods // 2, max(_FEWEST_LEARNED, self.cadence.per_year))

    def rows(self, locations: np.ndarray) -> pd.DataFrame:
        """The values of the locations at these positions, dated by the calendar."""
        levels = [self.locations[locations], self.dates, self.indicators]
        index = pd.MultiIndex.from_product(levels, names=["location", "date", "indicator"])
        values = self.values[locations].ravel().double().numpy()
        return pd.DataFrame({"value": values}, index).dropna().reset_index()

    def adjacency(self, edges: pd.DataFrame) -> Tensor:
        """Normalised and sparse. An edge given both ways has the larger of its weights."""
        names = (pd.Index(edges[end]) for end in EDGES.key)
        ends = np.sort([self.locations.get_indexer(own) for own in names], 0)
        kept = (ends[0] >= 0) & (ends[0] != ends[1]) & (edges["weight"].to_numpy() > 0)
        weights = edges["weight"][kept].groupby([*ends[:, kept]]).max()
        pairs = torch.tensor(weights.index.tolist(), dtype=torch.long).reshape(-1, 2)
        return from_edges(pairs, len(self.locations), torch.tensor(weights.to_numpy(float)))


def chosen_indicators(rows: pd.DataFrame, wanted: Sequence[str]) -> list[str]:
    """Those wanted, or else all that are outcomes. The first decides the champion."""
    dates = rows[rows["value"].notna()].groupby("indicator")["date"]
    starts = dates.min()
    present = set(starts.index)
    if lacking := [name for name in wanted if name not in present]:
        known = ", ".join(sorted(present))
        raise InputError(
            f"surveillance.indicators: {lacking[0]} has no values. There are: {known}."
        )
    if not present:
        raise InputError("There is nothing to forecast: every value is missing.")
    outcomes = present - set(ILI_DENOMINATORS) if ILI_VISITS in present else present
    first = (ILI_VISITS, "value")
    # One that began late has too few periods to choose a champion by.
    late = starts - starts.min() > (dates.max().max() - starts.min()) / 5
    ranked = sorted(outcomes, key=lambda name: (name not in first, late[name], name))
    return list(dict.fromkeys(wanted)) or ranked


def are_states(locations: pd.Index) -> bool:
    """A few codes prove nothing: CA and IN are countries too."""
    return bool(locations.isin([*PLACES, *_CITY]).mean() >= 0.8)


def default_edges(locations: pd.Index) -> pd.DataFrame:
    """The states' borders if the locations are states, else none."""
    pairs = [*BORDERS, *((city, state) for city, states in _CITY.items() for state in states)]
    edges = pd.DataFrame(pairs, columns=["location", "neighbour"]).assign(weight=1.0)
    return edges if are_states(locations) else edges[:0]


def _cadence(series: np.ndarray, days: np.ndarray, expected: Cadence | None) -> Cadence:
    order = np.lexsort((days, series))
    gaps = np.diff(days[order]).astype(int)[np.diff(series[order]) == 0]
    if not len(gaps):
        if not expected:
            raise InputError("Too little history: no series has more than one value.")
        return expected
    usual = int(np.bincount(gaps).argmax())
    if expected and (usual < 0.85 * expected.days or gaps.min() > 1.15 * expected.days):
        raise InputError(
            f"This model needs a value for each {expected.unit}, but the dates are mostly "
            f"{usual} day(s) apart."
        )
    return expected or cadence_of(usual)


def _periods(days: np.ndarray, cadence: Cadence) -> tuple[np.ndarray, pd.DatetimeIndex]:
    """Each day's period, and a calendar that goes on as the newest date is written."""
    last = pd.Timestamp(days.max())
    if cadence.unit == "week":
        back = ((days.max() - days).astype(int) / 7).round().astype(int)
        dates = [last + pd.Timedelta(weeks=n) for n in range(-back.max(), MAX_HORIZON + 1)]
    else:
        months, step = days.astype("datetime64[M]").astype(int), 12 // cadence.per_year
        back = months.max() // step - months // step
        shifts = (pd.DateOffset(months=step * n) for n in range(-back.max(), MAX_HORIZON + 1))
        dates = [last + shift for shift in shifts]
        if last.is_month_end:
            dates = [date + pd.offsets.MonthEnd(0) for date in dates]
    return back.max() - back, pd.DatetimeIndex(dates).as_unit("us")
