"""Every table source gives the same tables from its sample, however that is saved again."""

import csv
import gzip
import io
import zipfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from pipelines.disaster.sample import sample_fema, sample_knowledge
from pipelines.disaster.sample_world import sample_emdat, sample_usgs
from pipelines.domains import SOURCES
from pipelines.home import Home
from pipelines.obesity.sample import sample_export
from pipelines.surveillance.sample import sample_ilinet
from tests.support.reading import read_source

NOT_TABLES = {"fhir", "nhanes", "unosat", "eeg"}  # JSON resources, SAS files, shapes, recordings
AWKWARD = ['=1+1; "Zoë"', "<b>O'Hare</b>, 5", "'); DROP TABLE x; --"]
COUNTIES = ["01001", "06037", "39049"]
DAYS = pd.date_range("2024-01-06", periods=3, freq="7D")
AMOUNTS = [1234.5, 0.25, 1_000_000.0]


def dated(rows, *columns):
    return rows.assign(**{name: pd.to_datetime(rows[name].str[:19]) for name in columns})


SAMPLES = {
    "brfss": lambda: sample_export(["US"], [2020]).head(8),
    "ilinet": lambda: sample_ilinet(2).head(4),
    "panel": lambda: pd.DataFrame({"county": COUNTIES, "date": DAYS, "a": AMOUNTS, "b": 2500}),
    "edges": lambda: pd.DataFrame({"from": COUNTIES, "to": "01003", "weight": AMOUNTS}),
    "streams": lambda: pd.DataFrame({"stream": AWKWARD, "time": DAYS, "value": AMOUNTS}),
    "texts": lambda: pd.DataFrame({"text": AWKWARD, "label": ["joy", "fear", None]}),
    "ehr_table": lambda: pd.DataFrame(
        {"patient_id": list("abc"), "label": [1, 0, 1], "income": AMOUNTS, "diet": AWKWARD}
    ),
    "omop": lambda: pd.DataFrame(
        {"person_id": ["1", "2"], "year_of_birth": [1970, 1985], "gender_concept_id": "8532"}
    ),
    "fema": lambda: dated(
        sample_fema(4)["DisasterDeclarationsSummaries"], "declarationDate", "incidentBeginDate"
    ),
    "emdat": lambda: dated(sample_emdat(6).assign(Magnitude=6.5), "Last Update"),
    "usgs": lambda: dated(sample_usgs(5), "time", "updated"),
    "knowledge": lambda: sample_knowledge()["SVI_county"].head(4),
}


class Saving(NamedTuple):
    separator: str = ","
    marks: tuple[str, str] = (".", "")
    """Decimal and thousands."""
    day: str = "%Y-%m-%d"
    case: str = "strip"
    titled: bool = False
    windows: bool = False
    loses_zeros: bool = False
    suffix: str = ".csv"


SAVINGS = st.builds(
    Saving,
    separator=st.sampled_from(";\t,"),
    marks=st.sampled_from([(",", "."), (".", ","), (",", "\u202f"), (",", ""), (".", "")]),
    day=st.sampled_from(["%d %b %Y", "%Y/%m/%d", "%B %d, %Y"]),
    case=st.sampled_from(["upper", "lower", "title"]),
    titled=st.booleans(),
    windows=st.booleans(),
    loses_zeros=st.booleans(),
    suffix=st.sampled_from([".csv.gz", ".CSV", ".zip", ".xlsx"]),
)


def cell(value, how):
    if pd.isna(value):
        return None
    if how.loses_zeros and isinstance(value, str) and value.isdecimal():
        return int(value)
    if how.suffix == ".xlsx" or isinstance(value, str):
        return value
    if isinstance(value, pd.Timestamp):
        return value.strftime(how.day + " %H:%M:%S").removesuffix(" 00:00:00")
    number = f"{value:,}".removesuffix(".0")
    return number.translate(str.maketrans(dict(zip(".,", how.marks, strict=True))))


def save(rows, how, path):
    lines = [[getattr(name, how.case)() for name in rows]]
    lines += [[cell(value, how) for value in row] for row in rows.astype(object).to_numpy()]
    if how.titled:
        empty = [None] * rows.shape[1]
        lines = [["Our weekly export", *empty[1:]], empty, *lines[:2], empty, *lines[2:], empty]
    if how.suffix == ".xlsx":
        return write_workbook(lines, path)
    text = io.StringIO()
    ending = "\r\n" if how.windows else "\n"
    csv.writer(text, delimiter=how.separator, lineterminator=ending).writerows(lines)
    data = text.getvalue().encode("utf-8-sig" if how.windows else "utf-8")
    if how.suffix != ".zip":
        return path.write_bytes(gzip.compress(data) if how.suffix == ".csv.gz" else data)
    with zipfile.ZipFile(path, "w") as archive:
        return archive.writestr(f"été/{path.stem}.csv", data)


def write_workbook(lines, path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame(lines).to_excel(book, header=False, index=False)
        for row in book.book.active.iter_rows():
            for formula in (own for own in row if own.data_type == "f"):
                formula.data_type = "s"


@cache
def tables_of(source, how):
    with TemporaryDirectory(" données d'été") as folder:
        path = Path(folder, f"person{how.suffix}")  # OMOP knows its tables by their names
        save(SAMPLES[source](), how, path)
        tables, bad = read_source(SOURCES[source], Home(Path(folder, "home")).create(), path)
    assert not bad
    return {name: rows.to_csv() for name, rows in tables.items() if len(rows)}


@pytest.mark.parametrize("source", sorted(SOURCES.keys() - NOT_TABLES))
@settings(max_examples=2, phases=[Phase.explicit, Phase.generate])
@example(how=Saving(";", (",", "."), "%d %b %Y", "upper", True, True, True, ".zip"))
@example(how=Saving(titled=True, loses_zeros=True, suffix=".xlsx"))
@given(how=SAVINGS)
def test_a_sample_saved_again_gives_the_same_tables(source, how):
    assert source in SAMPLES, "a new table source needs a sample here"
    clean = tables_of(source, Saving())
    assert clean
    assert tables_of(source, how) == clean
