"""OpenFEMA's three disaster tables, as files or from its API."""

from collections.abc import Iterator
from datetime import timedelta

from data_contracts.disaster_sources import (
    EMERGENCY,
    FEMA_AREAS,
    FEMA_COSTS,
    FEMA_DECLARATIONS,
    FIRE,
    MAJOR,
)
from pipelines.disaster.sources.layouts import layout_of
from pipelines.disaster.sources.openfema import pull
from pipelines.ingest.archives import find_files
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Part, Reading, Rhythm, Source

_DECLARATION = {
    "disaster_number": ["disasterNumber"],
    "state": ["state", "stateCode"],
    "declaration_type": ["declarationType"],
    "declared": ["declarationDate"],
    "incident_type": ["incidentType"],
    "title": ["declarationTitle", "disasterName"],
    "began": ["incidentBeginDate"],
    "ended": ["incidentEndDate"],
}
_KINDS = {"dr": MAJOR, "em": EMERGENCY, "fm": FIRE, "fs": FIRE, "fire suppression": FIRE}
_OPTIONAL = ("ended", "last_refresh", "designated_area")

# A file of designated areas also has every column of a declaration, so it is tried first.
LAYOUTS = (
    Layout(
        FEMA_AREAS,
        _DECLARATION | {"place_code": ["placeCode"], "county": ["fipsCountyCode"]},
        _OPTIONAL,
    ),
    Layout(FEMA_DECLARATIONS, _DECLARATION, _OPTIONAL),
    Layout(
        FEMA_COSTS,
        {
            "disaster_number": ["disasterNumber"],
            "households": ["totalAmountIhpApproved"],
            "public_assistance": ["totalObligatedAmountPa"],
            "mitigation": ["totalObligatedAmountHmgp"],
        },
        _OPTIONAL,
    ),
)


def read(reading: Reading) -> Iterator[Part]:
    from pipelines.ingest.tabular import SUFFIXES, read_table

    for file in find_files(reading.path, SUFFIXES):
        part = read_table(reading, file, layout_of(reading, file, LAYOUTS))
        if part.contract != FEMA_COSTS:
            cases = " ".join(f"WHEN '{code}' THEN '{kind}'" for code, kind in _KINDS.items())
            kind = f"CASE lower(declaration_type) {cases} ELSE lower(declaration_type) END"
            part = part._replace(
                query=f"SELECT * REPLACE ({kind} AS declaration_type) {part.query}"
            )
        yield part


FEMA = Source(
    name="fema",
    credit="OpenFEMA, accessed on the date of its last load. This product uses the Federal "
    "Emergency Management Agency's OpenFEMA API, but is not endorsed by FEMA. The Federal "
    "Government or FEMA cannot vouch for the data or analyses derived from these data after the "
    "data have been retrieved from the Agency's website(s).",
    tables=(FEMA_DECLARATIONS, FEMA_AREAS, FEMA_COSTS),
    read=read,
    encoding="utf-8",
    publisher="https://www.fema.gov/api/open",
    pull=pull,
    rhythm=Rhythm("0 6 * * *", timedelta(days=60)),
)
