"""Knowledge layers: CDC's Social Vulnerability Index, hospital beds, and a user's own places."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from data_contracts.contract import Column, Contract
from data_contracts.disaster_sources import BEDS, POPULATION, VULNERABILITY
from data_contracts.disaster_sources import KNOWLEDGE as TABLE
from data_contracts.errors import InputError
from pipelines.disaster.sources.layouts import layout_of
from pipelines.disaster.sources.shapes import SHAPES, Feature, as_part, each_file, read_features
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Part, Reading, Source

CRITICAL, SHELTER = "critical", "shelter"
_SVI_MISSING = -999
_HEADINGS = {
    "layer": ["layer", "kind", "type"],
    "name": ["name", "id"],
    "value": ["value", "weight"],
    "latitude": ["latitude", "lat"],
    "longitude": ["longitude", "lon", "lng", "long"],
    "area": ["area", "state", "country"],
    "county": ["county_fips", "FIPS", "fips_code"],
}


def _layout(headings: dict[str, list[str]], needs: tuple[str, ...]) -> Layout:
    texts = ("layer", "name", "area")
    columns = tuple(Column(name, "text" if name in texts else "number", "") for name in headings)
    return Layout(Contract("", "", columns, needs), headings, headings.keys() - set(needs))


SVI = _layout(
    {"county": ["FIPS"], POPULATION: ["E_TOTPOP"], VULNERABILITY: ["RPL_THEMES"]},
    ("county", POPULATION, VULNERABILITY),
)
HOSPITALS = _layout({"county": ["fips_code", "FIPS"], BEDS: ["Staffed All Beds"]}, ("county", BEDS))
OWN = [
    _layout(_HEADINGS | {"radius_km": ["radius_km"]}, ("name", *place))
    for place in (("latitude", "longitude"), ("county",), ("area",))
]


def read(reading: Reading) -> Iterator[Part]:
    from pipelines.ingest.tabular import SUFFIXES, read_table

    for file, parts in each_file(reading, (*SUFFIXES, *SHAPES)):
        if parts or (file.suffix in SHAPES and b'"Feature' in file.read(2**30)):
            features = read_features(file, parts, reading.encoding)
            stem = PurePath(file.name).stem
            rows = [_zone(feature, f"{stem} {n}") for n, feature in enumerate(features, 1)]
            yield as_part(reading, TABLE, file, rows)
            continue
        layout = layout_of(reading, file, (SVI, HOSPITALS, *OWN))
        table = reading.db.sql(f"{read_table(reading, file, layout).query} ORDER BY _row")
        cells = table.to_arrow_table().to_pylist()
        if unread := next((row for row in cells if row["_problem"]), None):
            raise InputError(f"{file.name}, row {unread['_row']:,}: {unread['_problem']}.")
        if layout in OWN:
            yield as_part(reading, TABLE, file, [_own(row) for row in cells])
        else:
            for layer in layout.contract.names[1:]:
                yield as_part(reading, TABLE, file, [_census(row, layer) for row in cells])


def _census(row: dict[str, Any], layer: str) -> dict[str, Any]:
    """A county's or a tract's figure, at the county's centre."""
    code = f"{row['county'] or 0:.0f}"
    code = code.zfill(5 if len(code) <= 5 else 11)
    value = None if row[layer] == _SVI_MISSING else row[layer]
    return {"layer": layer, "name": code, "value": value} | _placed(code[:5], None)


def _own(row: dict[str, Any]) -> dict[str, Any]:
    given = {name: row[name] for name in TABLE.names if row.get(name) is not None}
    if "latitude" not in given and "longitude" not in given:
        given = _placed(row["county"] and f"{row['county']:05.0f}", row["area"]) | given
    layer = (row["layer"] or CRITICAL).lower()
    area = given.get("area", "").upper() or None
    return given | {"layer": SHELTER if SHELTER in layer else layer, "area": area}


def _placed(county: str | None, area: str | None) -> dict[str, Any]:
    from pipelines.disaster.gazetteer import area_place, county_place

    place = county_place(county) if county else area_place((area or "").upper())
    return place._asdict() if place else {}


def _zone(feature: Feature, fallback_name: str) -> dict[str, Any]:
    """A shape, as the circle around it."""
    import shapely

    from phmodels.disaster.geography import distance_km

    row: dict[str, Any] = {"county": None, "area": None}
    row["name"] = str(feature.first(*_HEADINGS["name"]) or fallback_name)
    row["layer"] = str(feature.first(*_HEADINGS["layer"]) or CRITICAL)
    try:
        value = feature.first(*_HEADINGS["value"])
        row["value"] = None if value is None else float(value)
        margin = float(feature.first("radiuskm") or 0)
    except (TypeError, ValueError):
        raise InputError(f"{fallback_name}: value or radius_km is not a number.") from None
    if feature.geometry:
        centre, (x, y) = feature.geometry.centroid, shapely.get_coordinates(feature.geometry).T
        reach = float(distance_km(centre.y, centre.x, y, x).max())
        row |= {"latitude": centre.y, "longitude": centre.x, "radius_km": reach + margin}
    return _own(row)


KNOWLEDGE = Source(
    name="knowledge",
    credit="Knowledge layers as supplied, such as the CDC/ATSDR Social Vulnerability Index and "
    "CovidCareMap's hospital beds (CC BY 4.0).",
    tables=(TABLE,),
    read=read,
    encoding="utf-8",
)
