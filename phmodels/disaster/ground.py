"""What GET's physics and route terms hold its forecasts to."""

import numpy as np
import pandas as pd

from data_contracts.disaster import FIELD_NAMES
from data_contracts.disaster_places import family_of
from phmodels.disaster.geography import Floats, Positions, arc_km
from phmodels.disaster.scene import Scene


def observed_field(scene: Scene, rows: Positions) -> pd.DataFrame:
    """F at these events, standardised over them, and NaN where nothing was observed."""
    events = scene.events.iloc[rows]
    field = events.reindex(columns=FIELD_NAMES).astype(float)
    field["population"] = field["population"].fillna(events["area_population"])
    field = field.transform(np.log1p)
    return ((field - field.mean()) / field.std().clip(lower=0.1)).astype(np.float32)


def forbidden_types(scene: Scene, rows: Positions, types: list[str], route_km: float) -> Floats:
    """(areas, types): 1 - R_path of equation 16, from these events.

    A type has a route to an area if a compatible one, of its family, has struck within `route_km`.
    """
    area, areas = scene.area[rows], len(scene.areas)
    centres = np.zeros((areas, 3))
    np.add.at(centres, area, np.nan_to_num(scene.points.vectors[rows]))
    centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-9)
    route = arc_km(centres[:, None], centres) <= route_km
    families = np.array([family_of(name) for name in types], object)
    compatible = scene.events["family"].to_numpy(object)[rows, None] == families
    struck = np.zeros((areas, len(types)))
    np.add.at(struck, area, compatible)
    return np.asarray(route @ struck == 0, np.float32)
