"""The field F: what the knowledge layers and mapped damage show around each event."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from data_contracts.disaster import FIELD, KEY
from data_contracts.disaster_places import STATES
from data_contracts.disaster_sources import BEDS, POPULATION, VULNERABILITY
from phmodels.disaster.geography import EARTH_KM, distance_km, unit_vectors
from phmodels.disaster.policy import is_statewide
from pipelines.disaster.events import conformed
from pipelines.disaster.gazetteer import states_of
from pipelines.disaster.sources.knowledge import SHELTER

REACH_KM = 100.0
"""How far around a point its surroundings go."""
_DAMAGE_DAYS = (-2, 30)
"""When a mapped event's date may fall, from an event's start, for the two to be the same."""


def build_field(events: pd.DataFrame, layers: pd.DataFrame, damage: pd.DataFrame) -> pd.DataFrame:
    """A US state's figures are the whole state's, since FEMA adds its counties later."""
    field = events[list(KEY)].copy()
    census = layers["layer"].isin((POPULATION, VULNERABILITY, BEDS))
    table = layers[census].pivot(index="name", columns="layer", values="value")
    table = table.reindex(columns=[POPULATION, VULNERABILITY, BEDS])
    places = layers[census].drop_duplicates("name").set_index("name").reindex(table.index)
    weight = table[POPULATION].fillna(1).where(table[VULNERABILITY].notna())
    table = table.assign(weight=weight, weighted=weight * table[VULNERABILITY])
    totals = _totals(events, places, table)
    # A layer that holds under half of an area's people is a few sites, not the area's census.
    partial = totals[POPULATION] < events["area_population"] / 2
    totals.loc[partial & (events["placed_by"] != "coordinates"), POPULATION] = np.nan
    people = totals[POPULATION].fillna(events["area_population"])
    field["population"] = totals[POPULATION]
    field["vulnerability"] = (totals["weighted"] / totals["weight"]).clip(0, 1)
    field["beds"] = 1000 * totals[BEDS] / people.where(people > 0)

    own = layers[~census]
    is_shelter = own["layer"] == SHELTER
    field["critical"] = _within_reach(events, own[~is_shelter], own["value"].fillna(1).clip(0))
    field["shelters"] = _within_reach(events, own[is_shelter], pd.Series(1.0, own.index))
    field["damage"] = _damage(events, damage[damage["grade"] != "none"])
    return conformed(FIELD, [field])


def _totals(events: pd.DataFrame, places: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Sums over an event's area, or around its coordinates. Unknown where no place is."""
    by_area = table.groupby(places["area"]).sum(min_count=1)
    if len(states := by_area[by_area.index.isin(STATES)]):
        by_area.loc["USA"] = states.sum(min_count=1)
    totals = by_area.reindex(events["area"]).set_axis(events.index).astype(float)
    at_point = events[events["placed_by"] == "coordinates"]
    if len(at_point) and len(places):
        index = KDTree(unit_vectors(places["latitude"], places["longitude"]))
        points = unit_vectors(at_point["latitude"], at_point["longitude"])
        near = KDTree(points).sparse_distance_matrix(
            index, REACH_KM / EARTH_KM, output_type="ndarray"
        )
        sums = table.iloc[near["j"]].groupby(at_point.index[near["i"]]).sum(min_count=1)
        totals.loc[at_point.index] = sums.reindex(at_point.index).astype(float)
    return totals


def _within_reach(events: pd.DataFrame, sites: pd.DataFrame, weights: pd.Series) -> pd.Series:
    total = pd.Series(0.0 if len(sites) else np.nan, events.index)
    y, x = events["latitude"].to_numpy(), events["longitude"].to_numpy()
    reach = events["radius_km"].where(events["radius_km"] > 0, REACH_KM).to_numpy()
    circles = sites[["latitude", "longitude", "radius_km"]].fillna(0).to_numpy()
    states = states_of(circles[:, 0], circles[:, 1]) if len(sites) else []
    for (latitude, longitude, radius), state, weight in zip(
        circles, states, weights[sites.index], strict=True
    ):
        near = distance_km(latitude, longitude, y, x) <= reach + radius
        total += weight * (near | is_statewide(events, [state]))
    return total


def _damage(events: pd.DataFrame, sites: pd.DataFrame) -> pd.Series:
    """An event's code dates its sites, since an image's own date can be wrong by a year."""
    total = pd.Series(np.nan, events.index)
    reach = events["radius_km"] + REACH_KM
    for date, own in sites.groupby(sites["event_date"].fillna(sites["observed"])):
        days = (pd.Series(date, events.index) - events["began"]).dt.days
        for position in events.index[days.between(*_DAMAGE_DAYS)]:
            place = events["latitude"][position], events["longitude"][position]
            if count := (
                distance_km(*place, own["latitude"], own["longitude"]) <= reach[position]
            ).sum():
                total[position] = np.nan_to_num(total[position]) + count
    return total
