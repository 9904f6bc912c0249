"""The examples of `docs/extending.md`, applied to a copy of the code."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from data_contracts.obesity import BACKTEST
from data_contracts.surveillance import OBSERVATIONS
from pipelines.storage.tables import Tables
from tests.support.homes import PHFLOW
from tests.support.small import OLD, SETTINGS

pytestmark = pytest.mark.system
ROOT = Path(__file__).parents[2]
SAMPLES = "Samples\nPlant;Sampled;Copies per litre\nNorth;14.03.2021;1,5\nNorth;21.03.2021;2,25\n"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)


def patch(file, diff):
    for hunk in diff.split("...\n"):
        old, new = (
            "".join(x[1:] for x in hunk.splitlines(True) if x[0] in marks) for marks in (" -", " +")
        )
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))


def test_a_source_and_a_model_are_one_file_and_one_entry_each(home, tmp_path):
    for package in ("data_contracts", "phmodels", "pipelines"):
        shutil.copytree(ROOT / package, tmp_path / package)
    for language, apply in (("python", Path.write_text), ("diff", patch)):
        for name, _, text in (block.partition("\n") for block in blocks(language)):
            apply(tmp_path / name.removeprefix("# "), text)
    (tmp_path / "samples.csv").write_text(SAMPLES)
    OLD.to_csv(tmp_path / "export.csv", index=False)
    home.settings_file.write_text(SETTINGS)
    own = {"PYTHONPATH": str(tmp_path), "PHFLOW_HOME": str(home.root)}
    for command in blocks("sh"):
        subprocess.run(
            [PHFLOW, *command.split()[1:]], cwd=tmp_path, env=os.environ | own, check=True
        )

    loaded = Tables(home).read(OBSERVATIONS)
    assert loaded[["indicator", "value"]].to_numpy().tolist() == [
        ["viral_load", 1.5],
        ["viral_load", 2.25],
    ]
    forecasts = Tables(home).read(BACKTEST).groupby("candidate")["forecast"].mean()
    assert 0 < abs(forecasts["unbiased"] - forecasts["multilevel"]) < 2
