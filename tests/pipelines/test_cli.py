"""The commands, as a user runs them."""

import io
import re
import shlex

import duckdb
import pandas as pd
import pytest

from pipelines.cli.export import as_text
from pipelines.domains import DOMAINS
from pipelines.home import Home
from tests.support.homes import copy_of, phflow


@pytest.mark.parametrize("domain", DOMAINS)
def test_the_demo_writes_reports_that_stand_alone_and_say_they_are_synthetic(demo, domain):
    home = demo(domain)
    printed, reports = (home.root.parent / "printed.txt").read_text(), home.root / "reports"
    assert "is champion" in printed
    assert list(reports.iterdir())
    for report in reports.iterdir():
        page = report.read_text()
        assert str(report) in printed
        assert "Synthetic data" in page
        assert "<svg" in page
        assert not re.search(r'(src|href)="(?!#|data:)', page)
        assert str(home.root) not in page
        contents = re.findall(r'<a href="#(part-\d+)">(.*?)</a>', page)
        assert contents == re.findall(r'<h2 id="(.*?)">(.*?)</h2>', page)
        assert contents[-1][1] == "Data quality"
    assert not (home.root.parent / "tables").exists()


def test_predict_writes_what_the_forecasts_table_holds(demo, tmp_path):
    home = demo("obesity")
    phflow(home, "predict", "obesity-forecast", "-o", tmp_path / "out.csv")
    query = "SELECT * EXCLUDE dataset FROM obesity_forecasts ORDER BY ALL"
    table = pd.read_csv(io.StringIO(phflow(home, "sql", query).stdout))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), table)
    with duckdb.connect(home.warehouse, read_only=True) as db:
        assert db.sql("SELECT count(*) FROM obesity_forecasts").fetchall() == [(len(table),)]


def test_a_failure_sets_the_exit_status_and_shows_in_status(demo, tmp_path):
    home = copy_of(demo("obesity"), tmp_path)
    done = phflow(home, "refresh", "--source", f"brfss={tmp_path}/absent.csv", check=False)
    assert done.returncode == 1
    assert "no such file" in done.stderr
    phflow(home, "promote", "obesity-forecast", "jth-sta")
    status = phflow(home, "status").stdout
    assert re.search(r"brfss +\d+ +2022", status)
    assert re.search(r"obesity-forecast +version 1", status)
    assert re.search("Last failure of brfss.*no such file", status)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["refresh", "obesty", "--offline"], "no domain 'obesty'. Choose from: obesity"),
        (["refresh", "--offline", "--source", "brfss"], "NAME=VALUE, such as brfss=export.csv"),
        (["changes", "brfss_estimates", "--dataset", "pilt"], "no dataset 'pilt'"),
        (["predict", "obesity-forecast"], "not been trained"),
        (["predict", "obesity-forecast", "-o", "out.xls"], "must end in .csv"),
        (["predict", "text-emotion", "--source", "texts=a.csv", "-o", "a.csv"], "overwritten"),
        (["sql", "FROM nowhere"], "nowhere does not exist"),
    ],
)
def test_a_mistake_gets_one_clear_message(home, arguments, message):
    done = phflow(home, *arguments, check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_misspelt_home_is_neither_made_nor_called_healthy(tmp_path):
    done = phflow(Home(tmp_path / "hmoe"), "status", "--check", check=False)
    assert done.returncode == 1
    assert "There is no home at" in done.stderr
    assert not (tmp_path / "hmoe").exists()


def test_an_empty_home_points_to_its_demo(home):
    (home.root / "demo").mkdir()
    assert f"add --home {shlex.quote(str(home.root / 'demo'))}" in phflow(home, "status").stderr


def test_text_stays_text_in_a_spreadsheet():
    rows = pd.DataFrame({"text": ["=1+1", "@x", "-2+3", "-2.5", "a=b", None], "number": -1.5})
    assert as_text(rows)["text"][:5].tolist() == ["'=1+1", "'@x", "'-2+3", "-2.5", "a=b"]
    assert (as_text(rows)["number"] == -1.5).all()


def test_a_folder_that_is_no_home_is_left_as_it_was(tmp_path):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    assert "There is no home" in phflow(Home(tmp_path), "status", check=False).stderr
    assert (len(list(tmp_path.iterdir())), tmp_path.stat().st_mode & 0o777) == (1, 0o755)
