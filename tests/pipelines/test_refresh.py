"""Whole refreshes of a small home: what runs again, and what a failure leaves."""

import gzip
import shutil

import dagster as dg
import pandas as pd
import pytest

from data_contracts.brfss import ESTIMATES
from data_contracts.errors import InputError
from pipelines.definitions import build_definitions
from pipelines.home import Home
from pipelines.obesity.domain import OBESITY
from pipelines.obesity.sample import sample_export
from pipelines.orchestration.instance import open_instance
from pipelines.orchestration.refresh import refresh
from pipelines.prediction import predict
from pipelines.registry.client import Registry
from pipelines.settings import load_settings
from pipelines.storage.tables import Tables
from tests.support.homes import copy_of
from tests.support.small import SETTINGS

pytestmark = pytest.mark.xdist_group("refresh")
MODEL = "obesity-forecast"
EXPORT = sample_export(["OH", "TX", "VT"], range(2017, 2022))
CSV = EXPORT.to_csv(index=False).encode()
ASSETS = [
    "brfss_estimates",
    *(f"obesity_{n}" for n in ["features", "other_questions", "backtest"]),
    *(f"obesity_{n}" for n in ["model", "forecasts", "watch", "report"]),
]


def run(home, source=None, **options):
    sources = {"brfss": str(source)} if source else None
    return refresh(home, [OBESITY], sources=sources, offline=True, **options)[0]


def worked(outcome):
    return [name for name, facts in outcome.assets.items() if not facts["unchanged"]]


def registry(home):
    return Registry(home, load_settings(home))


def versions(home):
    return len(registry(home).client.search_model_versions())


def materialize(home, asset, config=None):
    job = build_definitions(home).resolve_job_def("refresh_obesity")
    with open_instance(home) as instance:
        return job.execute_in_process(
            {"resources": {"obesity_settings": {"config": {"offline": True} | (config or {})}}},
            instance,
            "default",
            raise_on_error=False,
            asset_selection=[dg.AssetKey(asset)],
        )


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refresh")
    (folder / "export.csv").write_bytes(CSV)
    home = Home(folder / "Zoë's home").create()
    home.settings_file.write_text(SETTINGS)
    outcome = run(home, folder / "export.csv")
    assert (worked(outcome), outcome.errors) == (ASSETS, [])
    return home


@pytest.fixture
def trained(original, tmp_path):
    return copy_of(original, tmp_path)


def test_a_home_that_never_had_data_is_no_failure(home):
    outcome = run(home)
    assert (outcome.assets, outcome.errors) == ({}, [])


def test_nothing_new_or_the_same_rows_again_trains_nothing(trained, tmp_path):
    before = versions(trained)
    assert worked(run(trained)) == []
    EXPORT[::-1].to_csv(tmp_path / "again.csv", sep=";", decimal=",", index=False)
    assert worked(run(trained, tmp_path / "again.csv")) == ["brfss_estimates"]
    assert versions(trained) == before


def test_a_changed_setting_reruns_what_depends_on_it_and_going_back_registers_nothing(trained):
    paper = registry(trained).aliases(MODEL)["jth-sta"]
    trained.settings_file.write_text(SETTINGS.replace("{", "{network.width = 8, "))
    assert worked(run(trained))[:2] == ["obesity_backtest", "obesity_model"]
    assert registry(trained).aliases(MODEL)["jth-sta"] != paper
    count = versions(trained)
    trained.settings_file.write_text(SETTINGS)
    assert run(trained).errors == []
    assert (registry(trained).aliases(MODEL)["jth-sta"], versions(trained)) == (paper, count)


def test_after_a_failure_only_the_unfinished_work_runs(trained, tmp_path, monkeypatch):
    before, aliases = versions(trained), registry(trained).aliases(MODEL)
    sample_export(["OH", "TX", "VT"], [2022]).to_csv(tmp_path / "new.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(Registry, "set_alias", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in run(trained, tmp_path / "new.csv").errors[0]
    assert registry(trained).aliases(MODEL) == aliases
    registered = versions(trained)
    assert worked(run(trained)) == ASSETS[4:]
    assert versions(trained) == registered > before
    assert int(registry(trained).aliases(MODEL)["champion"]) > before


def test_a_deleted_report_is_written_again(trained):
    trained.report("obesity", "default").unlink()
    assert worked(run(trained)) == ["obesity_report"]


BAD = {
    "cut.csv": (CSV[: len(CSV) // 2], "truncated"),
    "cut.csv.gz": (gzip.compress(CSV)[:-500], "truncated"),
    "narrow.csv": (CSV.replace(b",Data_Value,", b",Other,"), "missing the column Data_Value"),
    "page.csv": (b"<html><h1>503 Service Unavailable</h1></html>", "HTML page"),
    "empty.csv": (b"", "empty"),
    "tenfold.csv": (
        EXPORT.eval("Data_Value = Data_Value * 10").to_csv(index=False).encode(),
        "value is outside 0 to 100",
    ),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_names_its_cause_and_leaves_table_and_champion(trained, tmp_path, name):
    content, cause = BAD[name]
    (tmp_path / name).write_bytes(content)
    before = Tables(trained).version(ESTIMATES), registry(trained).aliases(MODEL)
    outcome = run(trained, tmp_path / name)
    assert outcome.assets == {}
    assert cause in outcome.errors[0].partition(f"{name}: ")[2]
    assert (Tables(trained).version(ESTIMATES), registry(trained).aliases(MODEL)) == before


def test_no_train_stops_after_the_features_and_a_stale_mix_is_refused(trained, tmp_path):
    EXPORT.assign(Sample_Size=99).to_csv(tmp_path / "new.csv", index=False)
    assert list(run(trained, tmp_path / "new.csv", train=False).assets) == ASSETS[:2]
    [failure] = materialize(trained, "obesity_model").get_step_failure_events()
    assert "obesity_backtest is out of date" in failure.step_failure_data.error.message


def test_a_launchpad_setting_reaches_mlflow(trained):
    assert materialize(trained, "obesity_backtest", {"network": {"width": 6}}).success
    client = registry(trained).client
    experiment = client.get_experiment_by_name(MODEL).experiment_id
    [found] = client.search_runs([experiment], "params.`network.width` = '6'")
    assert "2021/held_out_loss" in found.data.metrics
    assert "copy%20of%20home" in found.info.artifact_uri


def test_a_dataset_has_a_model_of_its_own(trained, tmp_path):
    aliases = registry(trained).aliases(MODEL)
    EXPORT.query("LocationAbbr == 'VT'").to_csv(tmp_path / "vt.csv", index=False)
    assert run(trained, tmp_path / "vt.csv", dataset="vermont").errors == []
    assert set(predict(trained, f"{MODEL}-vermont")["location"]) == {"VT"}
    assert registry(trained).aliases(MODEL) == aliases


def test_a_moved_home_predicts_the_same(trained, tmp_path):
    before = predict(trained, MODEL)
    moved = Home(shutil.move(trained.root, tmp_path / "moved"))
    pd.testing.assert_frame_equal(predict(moved, MODEL), before)
    assert not trained.root.exists()


def test_predicting_from_a_file_stores_nothing(trained, tmp_path):
    sample_export(["OH"], range(2020, 2024)).to_csv(tmp_path / "new.csv", index=False)
    rows = predict(trained, MODEL, {"brfss": str(tmp_path / "new.csv")}, {"horizon": "1"})
    assert (set(rows["location"]), set(rows["year"])) == ({"OH"}, {2024})
    assert Tables(trained).version(ESTIMATES) == 0
    assert len(list(trained.raw("brfss").iterdir())) == 1
    with pytest.raises(InputError, match="no parameter 'horizn'"):
        predict(trained, MODEL, params={"horizn": 1})


def test_another_releases_model_runs_on_its_own_code(trained):
    import mlflow.pyfunc

    own = registry(trained)
    version = own.version(MODEL, "champion")
    folder = own.download(version, trained.scratch)
    code = folder / "code/phmodels/obesity/model.py"
    code.write_text(code.read_text().replace(".round(3)", ".round(0)"))
    own.client.set_model_version_tag(MODEL, version.version, "code", "another release's")
    assert (predict(trained, MODEL)["forecast"] % 1 == 0).all()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ImportError, match="another release"):
        patch.syspath_prepend(trained.scratch)  # so that the path is put back afterwards
        mlflow.pyfunc.load_model(str(folder))
