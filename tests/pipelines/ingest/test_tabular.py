"""The table reader, on files as people save them."""

import bz2
import gzip
import io
import lzma
import zipfile
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_contracts.contract import Column, Contract
from data_contracts.errors import InputError
from pipelines.home import Home
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Reading
from pipelines.ingest.tabular import read_tables
from pipelines.storage import sql

TABLE = Contract(
    "towns",
    "A table to test with.",
    key=("town",),
    columns=(
        Column("town", "text", "Name"),
        Column("rate", "number", "A share", "%"),
        Column("people", "integer", "A count"),
        Column("state", "text", "A code", one_of=("OH", "TX"), required=True),
    ),
)
LAYOUT = Layout(TABLE, {"town": ["Town Name"]})
CLEAN = 'Town Name,rate,people,state\nAda,34.8,7304,OH\n"Zoë, Upper",,12,TX\n'
ROWS = [("Ada", 34.8, 7304, "OH"), ("Zoë, Upper", None, 12, "TX")]
HEAD = "Town Name;rate;people;state\n"


def read(content, name="table.csv", columns="town, rate, people, state", layout=LAYOUT, **options):
    with TemporaryDirectory() as folder, sql.connect(Home(Path(folder, ".home"))) as db:
        Path(folder, name).write_bytes(content.encode() if isinstance(content, str) else content)
        reading = Reading(Path(folder, name), db, **{"encoding": "utf-8"} | options)
        queries = [
            f"SELECT {columns} {part.query} ORDER BY _row" for part in read_tables(reading, layout)
        ]
        return [row for query in queries for row in db.execute(query).fetchall()]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def stray_cell():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(buffer)
    return buffer.getvalue()


def workbook():
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        pd.DataFrame({"About": ["Our towns"]}).to_excel(writer, sheet_name="Notes")
        FRAME.to_excel(writer, sheet_name="Data", startrow=3, startcol=1, index=False)
    return buffer.getvalue()


FRAME = pd.read_csv(io.StringIO(CLEAN))
SAVED = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last newline.csv": CLEAN.rstrip(),
    "european.csv": HEAD + "Ada;34,8;7.304;OH\nZoë, Upper;;12;TX\n",
    "french.csv": HEAD + "Ada;34,8 %;7\u202f304;OH\nZoë, Upper;n/a;12;TX\n",
    "browser.csv": CLEAN.replace("7304", '"7,304"'),
    "exponent.csv": HEAD + "Ada;3.48E+01;7.304E+03;OH\nZoë, Upper;;12;TX\n",
    "tabs.txt": FRAME.to_csv(sep="\t", index=False),
    "titled.csv": "Towns, 2021\n\n,,,\nsep=,\n" + CLEAN + ",,,\n\nSource: a survey\n",
    "headings.csv": CLEAN.replace("Town Name,rate,people", " TOWN_NAME ,Rate,PEOPLE"),
    "own names.csv": CLEAN.replace("Town Name", "town"),
    "spaces and case.csv": CLEAN.replace("Ada,34.8,7304,OH", " Ada , 34.8 ,7304.0, oh"),
    "trailing separator.csv": CLEAN.replace("OH\n", "OH,\n"),
    "joined.csv": CLEAN.replace("OH\n", "OH\nTown Name,rate,people,state\n"),
    "table.csv.gz": gzip.compress(CLEAN.encode()),
    "table.csv.bz2": bz2.compress(CLEAN.encode()),
    "table.csv.xz": lzma.compress(CLEAN.encode()),
    "table.zip": zipped(**{"in/t.csv": CLEAN, "__MACOSX/._t.csv": "x", "README.md": "x"}),
    "table.xlsx": workbook(),
    "table.parquet": FRAME.to_parquet(),
    "table.json": FRAME.to_json(orient="records"),
    "table.ndjson": FRAME.to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(name):
    assert read(SAVED[name], name) == ROWS


BROKEN = {
    "empty.csv": ("", "is empty"),
    "header.csv": (HEAD, "has no rows"),
    "page.csv": ("<!DOCTYPE html><title>503</title>", "an HTML page"),
    "other.csv": ("a,b\n1,2\n", "no header with the columns Town Name"),
    "narrow.csv": ("Town Name,people,state\nAda,1,OH\n", "missing the column rate"),
    "twice.csv": ("Town Name,rate,Rate,people,state\nAda,1,2,3,OH\n", "column rate twice"),
    "cut in a row.csv": (CLEAN[:-7], "truncated: it ends in the middle of row 3"),
    "cut in a cell.csv": (CLEAN[:-2], "truncated: it ends in the middle of row 3"),
    "cut.csv.gz": (SAVED["table.csv.gz"][:-12], "truncated"),
    "cut.csv.bz2": (SAVED["table.csv.bz2"][:-12], "truncated"),
    "cut.zip": (SAVED["table.zip"][:-30], "truncated"),
    "cut.xlsx": (SAVED["table.xlsx"][:-300], "truncated"),
    "cut.parquet": (SAVED["table.parquet"][:-30], "truncated"),
    "cut.json": (SAVED["table.json"][:-9], "truncated"),
    "deep.json": ("[" * 100_000, "not utf-8 JSON"),
    "latin.csv": (CLEAN.encode("cp1252"), "not utf-8 text"),
    "late latin.csv": ((CLEAN + "A,1,1,OH\n" * 20_000).encode() + b"\xeb,1,1,OH\n", "not utf-8"),
    "unclear.csv": (HEAD + "Ada;1,234;7;OH\n", "1,234 in rate could be a decimal or thousands"),
    "nested.zip": (zipped(**{"a.csv": CLEAN, "b.zip": SAVED["table.zip"]}), "holds another zip"),
    "many.zip": (zipped(**{f"{n}.csv": "\n" * 2**24 for n in range(5)}), "past the limit"),
    "stray cell.xlsx": (stray_cell(), "past the limit of 100 million cells"),
    "bomb.zip": (zipped(**{"t.csv": "\n" * 2**27}), "past the limit"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_gets_a_message_naming_the_cause(name):
    content, message = BROKEN[name]
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_wide_table_is_read_up_to_the_limit():
    def wide(count):
        others = pd.DataFrame({f"c{n}": [n, "<5" if n == 39 else 0] for n in range(count)})
        content, layout = FRAME.join(others).to_csv(index=False), replace(LAYOUT, others=True)
        return read(content, columns='"other:c38", "other:c39", _problem', layout=layout)

    first, second = wide(40)
    assert first == (38, 39, None)
    assert second[1] is None
    assert second[2].startswith("c39 gives a bound")
    with pytest.raises(InputError, match="past the limit of 1,000 columns"):
        wide(1000)


def test_settings_settle_the_encoding_and_the_decimal_mark():
    assert read(CLEAN.encode("cp1252"), encoding="cp1252") == ROWS
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == ROWS
    assert read(HEAD + "Ada;1,234;7;OH\n", decimal=",", columns="rate") == [(1.234,)]


def test_unreadable_rows_keep_their_row_numbers():
    text = "Title\n" + HEAD + "A;1;2;OH\n\nB;1;2\nC;high;2;OH\nD;1;2.5;OH\nE;1;2;OH\n"
    assert read(text, columns="_row, _problem, _cell") == [
        (3, None, None),
        (5, "the row has more or fewer cells than the header", None),
        (6, "rate is not a number", "high"),
        (7, "people is not a whole number", "2.5"),
        (8, None, None),
    ]


@given(
    st.lists(
        st.tuples(st.integers(-(10**9), 10**9), st.integers(0, 10**9)), min_size=1, max_size=8
    ),
    st.sampled_from([(".", ","), (".", ""), (".", "'"), (",", "."), (",", " "), (",", "")]),
)
def test_numbers_survive_any_convention(numbers, marks):
    spell = str.maketrans(dict(zip(".,", marks, strict=True)))
    lines = [f"A;{cents / 100:,.2f};{count:,};OH\n".translate(spell) for cents, count in numbers]
    expected = [(cents / 100, count) for cents, count in numbers]
    assert read(HEAD + "".join(lines), columns="rate, people") == expected


VISITS = Layout(
    Contract("visits", "Times.", (Column("day", "time", "When"), Column("kept", "flag", "?")), ())
)


def visits(*days, kept="yes", **options):
    text = "day|kept\n" + "".join(f"{day}|{kept}\n" for day in days)
    return read(text, columns="day, kept", layout=VISITS, **options)


@pytest.mark.parametrize(
    "day",
    [
        *("2021-03-14", "2021/3/14", "20210314", "14.03.2021", "3/14/2021", "3/14/21", "44269"),
        *("14 Mar 2021", "14-MAR-21", "March 14, 2021", "1615680000", "1615680000000"),
    ],
)
def test_every_spelling_of_a_day(day):
    assert visits(day) == [(datetime(2021, 3, 14), True)]


@pytest.mark.parametrize(
    "time",
    [
        *("2021-03-14 15:30", "2021-03-14T15:30:00.000Z", "2021-03-14T21:00+05:30"),
        *("2021-03-14 10:30:00 -0500", "3/14/2021 3:30 PM", "14/03/2021 15:30:00", "44269.645833"),
    ],
)
def test_every_spelling_of_a_time(time):
    assert visits(time, kept="0.0") == [(datetime(2021, 3, 14, 15, 30), False)]


def test_the_order_of_day_and_month_is_taken_from_the_file_or_a_setting_and_never_guessed():
    assert visits("01/02/55", "13/02/2024")[0][0] == datetime(1955, 2, 1)
    assert visits("01/02/2024", dates="month-first")[0][0] == datetime(2024, 1, 2)
    for days in (["01/02/2024"], ["13/02/2024", "02/13/2024"]):
        with pytest.raises(InputError, match="day or the month first"):
            visits(*days)
    assert visits("soon", "2021-02-30", "2021") == [(None, True)] * 3
