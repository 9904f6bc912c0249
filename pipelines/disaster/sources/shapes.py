"""The features of shapefiles and GeoJSON files, in WGS 84."""

from __future__ import annotations

import io
import json
import struct
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from pipelines.ingest.archives import File, find_files
from pipelines.ingest.header import plain
from pipelines.ingest.source import Part, Reading

if TYPE_CHECKING:
    from shapely import Geometry

SHAPES = (".shp", ".geojson", ".json")
_SIDECARS = (".dbf", ".prj", ".cpg")
_MOST = 2**30


class Feature(NamedTuple):
    geometry: Geometry | None
    properties: dict[str, Any]
    """By plain name, and without the empty ones."""

    def first(self, *names: str) -> Any:
        return next((self.properties[name] for name in names if name in self.properties), None)


def each_file(reading: Reading, suffixes: Iterable[str]) -> Iterator[tuple[File, dict[str, bytes]]]:
    """Each file; with a shapefile, the bytes of its parts, wherever they are in a zip or folder."""
    path, wanted = reading.path, (*suffixes, *_SIDECARS)
    layers: dict[str, tuple[File, dict[str, bytes]]] = {}
    for file in find_files(path, wanted):
        if file.suffix in (".shp", *_SIDECARS):
            stem = file.name.lower().rpartition(file.suffix)[0]
            main, parts = layers.get(stem, (file, {}))
            parts[file.suffix] = file.read(_MOST)
            layers[stem] = (file if file.suffix == ".shp" else main, parts)
        else:
            yield file, {}
    for file, parts in layers.values():
        if path.is_file() and path.suffix.lower() == ".shp":
            beside = (other for other in path.parent.iterdir() if other.stem == path.stem)
            parts |= {o.suffix.lower(): o.read_bytes() for o in beside if o.is_file()}
        if ".shp" in parts:
            yield file, parts


def read_features(file: File, parts: Mapping[str, bytes], encoding: str) -> list[Feature]:
    import numpy as np
    import shapely
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    found, system = _shapefile(file, parts, encoding) if parts else _geojson(file, encoding)
    try:
        shapes = [shapely.geometry.shape(shape) if shape else None for shape, _ in found]
        if system:
            project = Transformer.from_crs(system, "OGC:CRS84", always_xy=True).transform
            shapes = list(shapely.transform(shapes, project, interleaved=False))
    except ProjError:
        raise InputError(f"{file.name} has a coordinate system that is not known.") from None
    except (shapely.errors.ShapelyError, AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{file.name} has a geometry that is not valid.") from None
    return [
        Feature(
            shape if shape and np.isfinite(shapely.get_coordinates(shape)).all() else None,
            {plain(name): value for name, value in values.items() if value not in (None, "")},
        )
        for shape, (_, values) in zip(shapes, found, strict=True)
    ]


def as_part(reading: Reading, contract: Contract, file: File, rows: list[dict[str, Any]]) -> Part:
    import pyarrow as pa

    table, name = pa.Table.from_pylist(rows, contract.schema), f"rows_{uuid.uuid4().hex}"
    reading.db.register(name, table.append_column("_row", pa.array(range(1, len(rows) + 1))))
    return Part(contract, file.name, f"FROM {name}")


_Found = tuple[list[tuple[Any, dict[str, Any]]], str]
"""Geometries with their properties, and the coordinate system if the file states one."""


def _shapefile(file: File, parts: Mapping[str, bytes], encoding: str) -> _Found:
    import shapefile

    if ".dbf" not in parts:
        raise InputError(f"{file.name} needs {PurePath(file.name).stem}.dbf beside it.")
    stated = parts.get(".cpg", b"").decode("latin-1").strip().removeprefix("ANSI ")
    try:
        reader = shapefile.Reader(
            shp=io.BytesIO(parts[".shp"]),
            dbf=io.BytesIO(parts[".dbf"]),
            encoding=stated or encoding,
            encodingErrors="replace",
        )
        found = [
            (None if shape.shapeType == shapefile.NULL else shape.__geo_interface__, row.as_dict())
            for shape, row in zip(reader.shapes(), reader.records(), strict=True)
        ]
    except (shapefile.ShapefileException, struct.error, LookupError, ValueError):
        raise InputError(f"{file.name} is truncated, damaged, or not a shapefile.") from None
    return found, parts.get(".prj", b"").decode("latin-1")


def _geojson(file: File, encoding: str) -> _Found:
    try:
        document = json.loads(file.read(_MOST).decode(encoding).lstrip("\ufeff"))
        features = [document] if document["type"] == "Feature" else document["features"]
        found = [(feature["geometry"], dict(feature["properties"] or {})) for feature in features]
        return found, (document.get("crs") or {}).get("properties", {}).get("name", "")
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{file.name} is truncated, or is not {encoding} GeoJSON.") from None
