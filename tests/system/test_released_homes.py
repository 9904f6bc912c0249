"""Every release's home opens whole, in another place, and goes on being refreshed."""

import io
import tarfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

from pipelines.home import Home
from pipelines.obesity.sample import sample_export
from tests.support.homes import phflow
from tests.support.small import MODEL, champion, drop, run

pytestmark = pytest.mark.system
ARCHIVES = sorted((Path(__file__).parents[1] / "homes").glob("*.tar.xz"))


def test_this_release_has_left_a_home():
    assert f"{version('phflow')}.tar.xz" in [archive.name for archive in ARCHIVES]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_released_home(archive, tmp_path):
    def assert_prints(file, *words):
        then, now = (
            pd.read_csv(tmp_path / file),
            pd.read_csv(io.StringIO(phflow(home, *words).stdout)),
        )
        numbers = then.select_dtypes("number").columns
        pd.testing.assert_frame_equal(now[numbers], then[numbers], atol=2e-3)

    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    home = Home(tmp_path / "home")
    assert_prints("estimates.csv", "sql", "FROM brfss_estimates ORDER BY ALL")
    assert_prints("forecasts.csv", "predict", MODEL)

    before = champion(home)
    phflow(home, "retrain", MODEL, before)
    outcome = run(
        drop(home, sample_export(["OH", "TX"], [2022]).query("QuestionID == 'Q036'"), "new.csv")
    )
    assert outcome.errors == []
    assert champion(home) != before, outcome.warnings
    phflow(home, "rollback", MODEL)
    assert (champion(home), run(home).errors) == (before, [])
