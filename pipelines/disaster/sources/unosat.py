"""UNOSAT's damage assessments, as shapefiles or GeoJSON."""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from data_contracts.disaster_sources import GRADES
from data_contracts.disaster_sources import UNOSAT as TABLE
from data_contracts.errors import InputError
from pipelines.disaster.sources.shapes import SHAPES, Feature, as_part, each_file, read_features
from pipelines.ingest.source import Part, Reading, Source

_DAMAGE = ("maindamag", "maindmg", "maindamage", "maindamagesiteclass")
# Analysts type the labels, so "Modurate damaged" occurs.
_WORDS = {"destr": "destroyed", "sever": "severe", "mod": "moderate", "poss": "possible"}
_EVENT_CODE = re.compile(r"[A-Z]{2}(\d{8})[A-Z]{3}")


def read(reading: Reading) -> Iterator[Part]:
    """Layers with no damage attribute, such as the extent of the analysis, are passed over."""
    found = False
    for file, parts in each_file(reading, SHAPES):
        features = read_features(file, parts, reading.encoding)
        if any(feature.first(*_DAMAGE) for feature in features):
            found = True
            yield as_part(reading, TABLE, file, _worst([_site(f, file.name) for f in features]))
    if not found:
        raise InputError("No layer in it has the attribute Main_Damag or Main_Dmg.")


def _site(feature: Feature, file: str) -> dict[str, Any]:
    named = _EVENT_CODE.search(file)
    code = str(feature.first("eventcode", "eventcod") or (named[0] if named else "unknown"))
    dated, label = _EVENT_CODE.fullmatch(code), str(feature.first(*_DAMAGE) or "")
    grade = next((grade for word, grade in _WORDS.items() if word in label.lower()), None)
    point = feature.geometry and feature.geometry.representative_point()
    return {
        "event_code": code,
        "latitude": round(point.y, 6) if point else None,
        "longitude": round(point.x, 6) if point else None,
        "grade": "none" if label.lower().startswith("no ") else grade,
        "label": label or None,
        "observed": _date(feature.first("sensordate", "sensordat")),
        "event_date": _date(dated and dated[1]),
    }


def _worst(sites: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A site that one image shows twice counts once, at its worse grade."""
    ranked = sorted(sites, key=lambda site: (None, *GRADES).index(site["grade"]))
    key = (*TABLE.key, "observed")
    worst = {tuple(site[name] for name in key): site for site in ranked}
    return [worst[tuple(site[name] for name in key)] for site in sites]


def _date(value: object) -> datetime | None:
    with contextlib.suppress(ValueError):
        if isinstance(value, int) and value > 10**11:  # ArcGIS writes milliseconds in GeoJSON
            return datetime.fromtimestamp(value / 1000, UTC).replace(tzinfo=None)
        return datetime.fromisoformat(str(value).replace("/", "-")[:10])
    return None


UNOSAT = Source(
    name="unosat",
    credit="Damage assessment by UNOSAT, the United Nations Satellite Centre (UNITAR).",
    tables=(TABLE,),
    read=read,
    encoding="utf-8",
)
