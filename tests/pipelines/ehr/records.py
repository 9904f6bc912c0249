"""Small records written by hand."""

import base64
import json
import struct

import numpy as np

from pipelines.ehr.domain import FHIR
from pipelines.storage.tables import Tables
from tests.support.reading import loader


def patient(own, born="1980-06-15", **more):
    return {"resourceType": "Patient", "id": own, "birthDate": born, "gender": "female"} | more


def record(kind, who, own, encounter=None, **fields):
    links = {"encounter": {"reference": f"Encounter/{encounter}"}} if encounter else {}
    return (
        {"resourceType": kind, "id": own, "subject": {"reference": f"Patient/{who}"}}
        | links
        | fields
    )


def concept(code, title=None):
    return {"coding": [{"code": code, "display": title or code}]}


def visit(who, own, start):
    return record("Encounter", who, own, period={"start": start})


def measure(who, code, value, time, encounter=None):
    fields = {"code": concept(code), "effectiveDateTime": time, "valueQuantity": {"value": value}}
    return record("Observation", who, f"{who}-{code}-{time}", encounter, **fields)


def diagnosis(who, code, time, encounter=None):
    return record(
        "Condition", who, f"{who}-{code}", encounter, code=concept(code), recordedDate=time
    )


def note(who, text, time, **more):
    content = [{"attachment": {"data": base64.b64encode(text.encode()).decode()}}]
    return record("DocumentReference", who, f"{who}-note-{time}", date=time, content=content) | more


def write_ndjson(path, resources):
    path.write_text("".join(f"{json.dumps(resource)}\n" for resource in resources))
    return path


def load(home, resources):
    loads = loader(FHIR, home).refresh(str(write_ndjson(home.scratch / "all.ndjson", resources)))
    assert {load["status"] for load in loads} == {"loaded"}, loads
    return Tables(home)


def xpt(rows):
    """A frame as a SAS transport file (version 5), as SAS's technical note TS-140 lays it out."""

    def header(name, digits="0" * 30):
        return f"HEADER RECORD*******{name:8}HEADER RECORD!!!!!!!{digits}  ".encode()

    def padded(data):
        return data + b" " * (-len(data) % 80)

    def cell(value):
        if isinstance(value, str):
            return value.encode("latin-1").ljust(40)
        if np.isnan(value) or not value:
            return (b"." if value else b"\0").ljust(8, b"\0")
        exponent = int(np.floor(np.log2(value) / 4)) + 1  # IBM floats count in sixteens
        return bytes([64 + exponent]) + int(value / 16**exponent * 2**56).to_bytes(7)

    date, offset, names = b"01JAN20:00:00:00", 0, b""
    for number, (name, column) in enumerate(rows.items(), 1):
        kind, size = (1, 8) if column.dtype.kind in "if" else (2, 40)
        label = name.encode().ljust(8), b" " * 40, b" " * 8
        names += struct.pack(
            ">hhhh8s40s8shhh2s8shhl52s",
            kind,
            0,
            size,
            number,
            *label,
            0,
            0,
            0,
            b"",
            b" " * 8,
            0,
            0,
            offset,
            b"",
        )
        offset += size
    return b"".join(
        [
            header("LIBRARY"),
            b"SAS     SAS     SASLIB  9.4     X64".ljust(64) + date + date.ljust(80),
            header("MEMBER", "000000000000000001600000000140") + header("DSCRPTR"),
            b"SAS     DATA    SASDATA 9.4     X64".ljust(64) + date + date.ljust(80),
            header("NAMESTR", f"000000{rows.shape[1]:04}" + "0" * 20) + padded(names),
            header("OBS"),
            padded(b"".join(cell(value) for row in rows.itertuples(index=False) for value in row)),
        ]
    )
