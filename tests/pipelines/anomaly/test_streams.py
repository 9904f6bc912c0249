import gzip
import zipfile

import pandas as pd
import pytest

from data_contracts.errors import InputError
from pipelines.anomaly.sample import sample_streams, write_streams
from pipelines.anomaly.streams import STREAM_FILES
from tests.support.homes import real
from tests.support.reading import read_source

ONE = "timestamp,value\n2024-01-01 00:00:00,1.5\n2024-01-01 01:00:00,\n"


def read(home, path):
    tables, bad = read_source(STREAM_FILES, home, path)
    return tables["streams"], bad


def test_both_layouts_give_the_rows_that_were_written(home, tmp_path):
    rows, bad = read(home, write_streams(tmp_path / "streams"))
    pd.testing.assert_frame_equal(rows, sample_streams(), check_dtype=False)
    assert not bad


def test_a_file_names_its_stream_however_it_is_packed(home, tmp_path):
    (folder := tmp_path / "in" / "north").mkdir(parents=True)
    (folder / "St. Mary's.csv.gz").write_bytes(gzip.compress(ONE.encode()))
    with zipfile.ZipFile(tmp_path / "in" / "more.zip", "w") as archive:
        archive.writestr("south/St. Mary's.csv", ONE)
    rows, _ = read(home, tmp_path / "in")
    assert list(rows["stream"].unique()) == ["north/St. Mary's", "south/St. Mary's"]
    assert list(rows["value"].isna()) == [False, True] * 2


def test_an_odd_space_does_not_split_a_stream(home, tmp_path):
    text = "Series,Date,Count\nER visits,2024-01-01,1\nER\u00a0 visits,2024-01-02,2\n"
    (tmp_path / "a.csv").write_text(text, "utf-8")
    assert list(read(home, tmp_path / "a.csv")[0]["stream"]) == ["ER visits"] * 2


def test_of_a_repeated_time_the_first_reading_stands(home, tmp_path):
    times = pd.date_range("2024-01-01", periods=200, freq="h")
    lines = [f"{time},{at}" for at, time in enumerate(times)] + [f"{times[5]},99", f"{times[6]},6"]
    (tmp_path / "a.csv").write_text("\n".join(["timestamp,value", *lines, ""]))
    rows, bad = read(home, tmp_path / "a.csv")
    assert list(rows["value"]) == list(range(200))
    assert [(row["row"], "same stream and time" in row["reason"]) for row in bad] == [(202, True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ward,time,value\na,2024-01-01,1\nb,2024-01-01,2\n", "head its column of names `stream`"),
        ("stream,time,value\na,2024-01-01,1\n,2024-01-02,2\n", "stream is empty"),
        ("timestamp,level\n2024-01-01,1\n", "missing the column value"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(home, tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(home, tmp_path / "a.csv")


def test_nab_loads_with_its_repeated_timestamps_set_aside(home):
    rows, bad = read(home, real("streams/nab"))
    assert rows["stream"].nunique() == 17
    assert 0 < len(bad) <= 23
