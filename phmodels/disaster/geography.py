"""Distances on a spherical Earth."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_KM = 6371.0
Floats = NDArray[np.floating[Any]]
Positions = NDArray[np.intp]


def unit_vectors(latitude: ArrayLike, longitude: ArrayLike) -> Floats:
    y, x = np.radians(np.asarray(latitude, float)), np.radians(np.asarray(longitude, float))
    return np.stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)], axis=-1)


def arc_km(first: Floats, second: Floats) -> Floats:
    """Between unit vectors."""
    apart = first - second
    chord = np.sqrt(np.einsum("...i,...i", apart, apart))
    return np.asarray(2 * EARTH_KM * np.arcsin(np.minimum(chord / 2, 1)))


def distance_km(y1: ArrayLike, x1: ArrayLike, y2: ArrayLike, x2: ArrayLike) -> Floats:
    return arc_km(unit_vectors(y1, x1), unit_vectors(y2, x2))


def centre_of(latitude: ArrayLike, longitude: ArrayLike, weight: ArrayLike) -> tuple[float, float]:
    """A mean of vectors, so that places on both sides of the date line have theirs near it."""
    x, y, z = np.asarray(weight, float) @ unit_vectors(latitude, longitude)
    north, east = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).round(3)
    return float(north), float(east)
