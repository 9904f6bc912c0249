"""From the sources' tables to one table of events."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from data_contracts.contract import Contract
from data_contracts.disaster import EVENTS, KEY
from data_contracts.disaster_places import STATES
from data_contracts.disaster_sources import (
    EMDAT,
    FEMA_AREAS,
    FEMA_DECLARATIONS,
    USGS,
)
from phmodels.disaster.geography import centre_of, distance_km
from pipelines.disaster.gazetteer import COUNTY_KM, Place, area_place, areas_of, county_place

Read = Callable[[Contract], pd.DataFrame]

# For other types EM-DAT's magnitude is an area or a count, which is known only afterwards.
_MEASURED_AT_ONCE = ("Earthquake", "Storm", "Extreme temperature")


def build_events(read: Read) -> pd.DataFrame:
    sources: list[tuple[Callable[..., pd.DataFrame], list[pd.DataFrame]]] = [
        (_fema, [read(FEMA_DECLARATIONS), read(FEMA_AREAS)]),
        (_emdat, [read(EMDAT)]),
        (_usgs, [read(USGS)]),
    ]
    parts = [build(*tables) for build, tables in sources if any(map(len, tables))]
    return conformed(EVENTS, parts)


def conformed(contract: Contract, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The parts as one frame in key order, typed as it would be if read back from its table."""
    import pyarrow as pa

    tables = [
        pa.Table.from_pandas(part[[n for n in contract.names if n in part]], preserve_index=False)
        for part in parts
        if len(part)
    ]
    typed = [
        table.cast(pa.schema(map(contract.schema.field, table.column_names))) for table in tables
    ]
    whole = pa.concat_tables([contract.schema.empty_table(), *typed], promote_options="default")
    rows: pd.DataFrame = whole.sort_by([(name, "ascending") for name in KEY]).to_pandas()
    return rows


def _fema(declarations: pd.DataFrame, areas: pd.DataFrame) -> pd.DataFrame:
    """Either table gives the declarations. Where both have one, the v2 table's newest row wins."""
    both = [declarations, areas.sort_values("last_refresh", kind="stable", na_position="first")]
    rows = pd.concat(both).drop_duplicates("disaster_number", keep="last").reset_index(drop=True)
    events = pd.DataFrame(
        {
            "source": "fema",
            "event_id": rows["disaster_number"].astype(str),
            "time": rows["declared"],
            "dated_to": "day",
            "began": rows["began"].fillna(rows["declared"]),
            "event_type": _spaced(rows["incident_type"]).str.title(),
            "category": rows["declaration_type"],
            "title": _spaced(rows["title"]),
            "area": rows["state"],
        }
    )
    by_county = pd.DataFrame.from_dict(_by_county(areas), "index").reindex(rows["disaster_number"])
    return _placed(events.join(by_county.reset_index(drop=True)), "state")


def _by_county(areas: pd.DataFrame) -> dict[Any, dict[str, Any]]:
    """The circle around each disaster's counties, unless it is statewide."""
    found, named = {}, areas["designated_area"].str.lower()
    statewide = (areas["county"] == 0) & (named.isna() | (named == "statewide"))
    whole = areas["disaster_number"].isin(areas.loc[statewide, "disaster_number"])
    listed = areas[(areas["county"] > 0) & ~whole & areas["state"].isin(STATES)]
    states = np.array([STATES[code].fips for code in listed["state"]], int)
    codes = (states * 1000 + listed["county"]).astype(int).astype(str).str.zfill(5)
    for number, own in codes.groupby(listed["disaster_number"]):
        counties = sorted(set(own))
        places = [place for place in map(county_place, counties) if place]
        y, x = np.array([(place.latitude, place.longitude) for place in places]).T
        centre = centre_of(y, x, np.ones(len(y)))
        found[number] = {
            "latitude": centre[0],
            "longitude": centre[1],
            "radius_km": round(distance_km(*centre, y, x).max() + COUNTY_KM),
            "placed_by": "county",
            "counties": " ".join(counties),
        }
    return found


def _emdat(rows: pd.DataFrame) -> pd.DataFrame:
    """A start that lacks its day or month is put at the beginning of its month or year."""
    month, day = rows["start_month"], rows["start_day"].where(rows["start_month"].notna())
    months = (rows["start_year"] - 1970) * 12 + month.fillna(1) - 1
    first = pd.Series(months.to_numpy(int).astype("datetime64[M]").astype("datetime64[us]"))
    time = first + pd.to_timedelta(np.minimum(day.fillna(1), first.dt.days_in_month) - 1, "D")
    located = rows["latitude"].notna() & rows["longitude"].notna()
    event_type = _spaced(rows["disaster_type"]).str.capitalize()
    events = pd.DataFrame(
        {
            "source": "emdat",
            "event_id": rows["disaster_number"],
            "time": time,
            "dated_to": np.select([day.notna(), month.notna()], ["day", "month"], "year"),
            "began": time,
            "event_type": event_type,
            "category": _spaced(rows["subtype"]).str.lower(),
            "title": rows["name"],
            "area": rows["country"],
            "magnitude": rows["magnitude"].where(event_type.isin(_MEASURED_AT_ONCE)),
        }
    )
    return _placed(events.join(_at_coordinates(rows[located])), "country")


def _usgs(rows: pd.DataFrame) -> pd.DataFrame:
    events = pd.DataFrame(
        {
            "source": "usgs",
            "event_id": rows["event_id"],
            "time": rows["time"],
            "dated_to": "day",
            "began": rows["time"],
            "event_type": rows["type"].fillna("earthquake").str.capitalize(),
            "title": rows["place"],
            "area": areas_of(rows["latitude"].to_numpy(), rows["longitude"].to_numpy()),
            "magnitude": rows["magnitude"],
            "depth": rows["depth"],
        }
    )
    placed = _placed(events.join(_at_coordinates(rows)), "country")
    return placed.fillna({"area_population": 0})  # a cell is far from any town


def _spaced(texts: pd.Series) -> pd.Series:
    return texts.str.replace("[\\s\u00a0]+", " ", regex=True)


def _at_coordinates(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["latitude", "longitude"]].assign(radius_km=0.0, placed_by="coordinates")


def _placed(events: pd.DataFrame, placed_by: str) -> pd.DataFrame:
    """Events that have no place of their own get their area's."""
    known = [place for place in map(area_place, events["area"].unique()) if place]
    places = pd.DataFrame(known, columns=Place._fields).assign(placed_by=placed_by)
    own = places.set_index("area").reindex(events["area"]).set_axis(events.index)
    events = events.assign(area_population=own["population"].astype(float))
    for name in ("latitude", "longitude", "radius_km", "placed_by"):
        events[name] = (
            events[name].astype(object).fillna(own[name]) if name in events else own[name]
        )
    return events
