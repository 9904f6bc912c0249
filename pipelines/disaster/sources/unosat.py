"""UNOSAT's damage assessments, as shapefiles or GeoJSON."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from data_contracts.disaster_sources import GRADES
from data_contracts.disaster_sources import UNOSAT as TABLE
from data_contracts.errors import InputError
from pipelines.disaster.sources.layouts import as_text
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
            sites = _worst([_site(feature, file.name) for feature in features])
            yield _dated(reading, as_part(reading, as_text(TABLE, "observed"), file, sites))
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
        "observed": str(feature.first("sensordate", "sensordat") or "") or None,
        "event_date": _day(dated[1] if dated else None),
    }


def _worst(sites: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A site that one image shows twice counts once, at its worse grade."""
    ranked = sorted(sites, key=lambda site: (None, *GRADES).index(site["grade"]))
    key = (*TABLE.key, "observed")
    worst = {tuple(site[name] for name in key): site for site in ranked}
    return [worst[tuple(site[name] for name in key)] for site in sites]


def _dated(reading: Reading, texts: Part) -> Part:
    """Dates are read as a table's are, since a text attribute can spell them in any way."""
    from pipelines.ingest.dates import day_comes_first, time_sql

    observed, day_first = TABLE["observed"], reading.dates == "day-first"
    if reading.dates == "auto":
        day_first = day_comes_first(reading.db, f"({texts.query})", [observed], texts.file)
    read = f"SELECT *, {time_sql(observed, day_first)} AS _time {texts.query}"
    query = f"""SELECT * EXCLUDE _time REPLACE (_time AS observed),
        CASE WHEN observed IS NOT NULL AND _time IS NULL THEN 'SensorDate is not a date' END
            AS _problem
        FROM ({read})"""
    return Part(TABLE, texts.file, query)


def _day(digits: str | None) -> datetime | None:
    with contextlib.suppress(ValueError):
        return datetime.strptime(digits or "", "%Y%m%d")
    return None


UNOSAT = Source(
    name="unosat",
    credit="Damage assessment by UNOSAT, the United Nations Satellite Centre (UNITAR).",
    tables=(TABLE,),
    read=read,
    encoding="utf-8",
)
