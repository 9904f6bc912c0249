"""A user's policy, and the signals S(x, t) that it and the field give for each event."""

import re
from datetime import date
from typing import Annotated, Self

import numpy as np
import pandas as pd
import shapely
from pydantic import Field, ValidationError, model_validator

from data_contracts.disaster_places import STATES
from data_contracts.errors import InputError
from phmodels.disaster.geography import Floats, distance_km
from phmodels.disaster.graph import Mask
from phmodels.settings import Section, describe_faults

DAYS_AHEAD = np.array([0, 7, 14, 28])
URGENCY = np.array([0.4, 0.3, 0.2, 0.1])
"""The days after an event at which the policy is read, and how much each counts."""
MOST_WEIGHT, MOST_FACTOR = 10.0, 100.0

Weight = Annotated[float, Field(ge=0, le=MOST_WEIGHT)]
Factor = Annotated[float, Field(ge=0, le=MOST_FACTOR)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class Weights(Section):
    population: Weight = 1
    vulnerability: Weight = 1
    beds: Weight = 1
    damage: Weight = 1
    critical: Weight = 1


def is_statewide(events: pd.DataFrame, states: list[str]) -> Mask:
    """Which events cover the whole of one of these states: they have no counties or coordinates."""
    unlisted = events["counties"].astype(object).fillna("") == ""
    return (unlisted & events["area"].isin(states) & (events["radius_km"] != 0)).to_numpy()


class Zone(Section):
    """A place, for a time. `weight` multiplies the priority of the events that reach it."""

    name: str = ""
    weight: Factor = 3
    area: str = ""
    counties: list[Annotated[str, Field(pattern=r"^\d{5}$")]] = Field(default=[])
    latitude: Latitude | None = None
    longitude: Longitude | None = None
    path: list[tuple[Longitude, Latitude]] = Field(default=[], min_length=2)
    polygon: list[tuple[Longitude, Latitude]] = Field(default=[], min_length=3)
    radius_km: float | None = Field(default=None, ge=0)
    states: list[str] = Field(default=[])
    """Those that a point or shape lies in. A statewide event reaches it, wherever its centre is."""
    start: date = date.min
    end: date = date.max

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        has_point = self.latitude is not None and self.longitude is not None
        if sum(map(bool, (self.area, self.counties, has_point, self.path, self.polygon))) != 1:
            raise ValueError("give one of area, counties, latitude and longitude, path or polygon")
        area = self.area.upper()
        if area and area not in STATES and not re.fullmatch(r"[A-Z]{3}|\d+[NS] \d+[EW]", area):
            raise ValueError("area is a state's postal code or a country's three-letter code")
        if self.start > self.end:
            raise ValueError("start is after end")
        return self

    def reaches(self, events: pd.DataFrame) -> Mask:
        """(events, DAYS_AHEAD)"""
        days = events["time"].to_numpy("datetime64[D]")[:, None] + DAYS_AHEAD
        in_force = (days >= np.datetime64(self.start)) & (days <= np.datetime64(self.end))
        return np.asarray(in_force & self._covers(events)[:, None])

    def _covers(self, events: pd.DataFrame) -> Mask:
        if self.area:
            areas = [self.area.upper(), *(STATES if self.area.upper() == "USA" else ())]
            return events["area"].isin(areas).to_numpy()
        if self.counties:
            listed, wanted = (
                events["counties"].astype(object).fillna(""),
                {int(c[:2]) for c in self.counties},
            )
            states = [code for code, state in STATES.items() if state.fips in wanted]
            named = listed.str.contains("|".join(self.counties)).astype(bool)
            return named.to_numpy() | is_statewide(events, states)
        y, x, extent = events[["latitude", "longitude", "radius_km"]].to_numpy(float).T
        margin = (0 if self.polygon else 25) if self.radius_km is None else self.radius_km
        near = self._km_to(y, x) <= np.nan_to_num(extent) + margin + 1e-6
        return near | is_statewide(events, self.states)

    @property
    def points(self) -> list[tuple[float, float]]:
        """Its longitudes and latitudes, if it has any."""
        if self.latitude is not None and self.longitude is not None:
            return [(self.longitude, self.latitude)]
        return [*self.path, *self.polygon]

    def _km_to(self, y: Floats, x: Floats) -> Floats:
        if self.latitude is not None and self.longitude is not None:
            return distance_km(self.latitude, self.longitude, y, x)
        shape = shapely.Polygon(self.polygon) if self.polygon else shapely.LineString(self.path)
        # Degrees of longitude are shortened to their length there, so that nearest is nearest.
        scale = np.array([np.cos(np.radians(shape.bounds[1] + shape.bounds[3]) / 2), 1])
        points = shapely.points(np.nan_to_num(np.stack([x, y], 1)) * scale)
        lines = shapely.shortest_line(shapely.transform(shape, lambda xy: xy * scale), points)
        nearest = shapely.get_coordinates(lines)[::2] / scale
        return distance_km(nearest[:, 1], nearest[:, 0], y, x)


class Shelter(Zone):
    weight: Factor = 0.7


class ClosedRoute(Zone):
    weight: Factor = 1.5


class Policy(Section):
    weights: Weights = Weights()
    types: dict[str, Factor] = Field(default={})
    zones: list[Zone] = Field(default=[])
    shelters: list[Shelter] = Field(default=[])
    closed_routes: list[ClosedRoute] = Field(default=[])

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text or "{}")
        except ValidationError as error:
            raise InputError(f"The policy is not valid. {describe_faults(error)}.") from None

    def unused(self, events: pd.DataFrame) -> list[str]:
        """The entries that reach none of these events, which is often a slip of the pen."""
        kinds = set(events["event_type"].str.lower())
        found = [f"type {name}" for name in self.types if name.lower() not in kinds]
        for signal in PLACES:
            zones = enumerate(getattr(self, signal), 1)
            found += [_label(signal, z, n) for n, z in zones if not z.reaches(events).any()]
        return found

    def signals(self, events: pd.DataFrame) -> tuple[Floats, list[list[str]]]:
        """(events, DAYS_AHEAD, SIGNALS), and for each event the entries that reach it."""
        signals = np.zeros((len(events), len(DAYS_AHEAD), len(SIGNALS)), np.float32)
        signals[..., :NEEDS] = (needs(events) * [weight for _, weight in self.weights])[:, None]
        sheltered = events["shelters"].to_numpy(float)[:, None] > 0
        signals[..., SIGNALS.index("shelters")] += sheltered * np.log(Shelter(area="USA").weight)
        applied: list[list[str]] = [[] for _ in range(len(events))]

        def add(signal: str, label: str, weight: float, reached: Mask) -> None:
            signals[..., SIGNALS.index(signal)] += reached * np.log(max(weight, 1 / MOST_FACTOR))
            for position in np.flatnonzero(reached.any(1)):
                applied[position].append(f"{label} x{max(weight, 1 / MOST_FACTOR):g}")

        for name, weight in self.types.items():
            alike = events["event_type"].str.lower() == name.lower()
            add("types", name, weight, alike.to_numpy()[:, None])
        for signal in PLACES:
            for number, zone in enumerate(getattr(self, signal), 1):
                add(signal, _label(signal, zone, number), zone.weight, zone.reaches(events))
        signals[..., NEEDS:] = signals[..., NEEDS:].clip(*np.log([1 / MOST_FACTOR, MOST_FACTOR]))
        return signals, applied


def _label(signal: str, zone: Zone, number: int) -> str:
    return f"{signal[:-1].replace('_', ' ')} {zone.name or number}"


PLACES = ("zones", "shelters", "closed_routes")
NEEDS = len(Weights.model_fields)
SIGNALS = (*Weights.model_fields, "types", *PLACES)
"""First the weighted needs, from 0 up; then the logarithms of the policy's factors."""


def needs(events: pd.DataFrame) -> Floats:
    """(events, NEEDS), each from 0 to 1. An unknown level is middling; an unknown extra is none."""
    field = events[[*Weights.model_fields, "area_population"]].astype(float)
    people = field["population"].fillna(field["area_population"]).clip(1e4, 1e8)
    levels = [np.log10(people) / 4 - 1, field["vulnerability"], 1 / (1 + field["beds"] / 2.5)]
    extras = [
        field["damage"] / (field["damage"] + 100),
        field["critical"] / (field["critical"] + 1),
    ]
    return np.vstack([np.nan_to_num(levels, nan=0.5), np.nan_to_num(extras)]).T


def log_exposure(signals: Floats) -> Floats:
    """What a policy asks for: (1 + weighted needs) times its factors, averaged over the days."""
    return np.asarray(
        (np.log1p(signals[..., :NEEDS].sum(-1)) + signals[..., NEEDS:].sum(-1)) @ URGENCY
    )


def sample_signals(count: int, rng: np.random.Generator) -> Floats:
    """The signals of made-up policies at made-up places, from mild to the most that is allowed."""
    reach = rng.choice([2, 4, MOST_WEIGHT], (count, 1))
    weights = rng.uniform(0, reach, (count, NEEDS)) * (rng.random((count, NEEDS)) < 0.75)
    levels = np.repeat((weights * rng.random((count, NEEDS)))[:, None], len(DAYS_AHEAD), 1)
    shape, most = (count, 1, len(SIGNALS) - NEEDS), np.log(MOST_FACTOR)
    factors = rng.laplace(0, 1, shape).clip(-most, most) * (rng.random(shape) < 0.35)
    start, end = rng.uniform(-60, 28, shape), rng.uniform(0, 90, shape)
    in_force = (DAYS_AHEAD[:, None] >= start) & (DAYS_AHEAD[:, None] <= end)
    return np.concatenate([levels, factors * in_force], -1, dtype=np.float32)
