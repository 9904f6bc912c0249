import pandas as pd
import pytest

from data_contracts.errors import InputError
from data_contracts.surveillance import EDGES, FORECASTS, OBSERVATIONS
from phmodels.drift import stability
from phmodels.forecasting.scores import scores_by
from phmodels.surveillance.candidates import LAST_YEAR, NAIVE
from phmodels.surveillance.experiments import Experiments
from phmodels.surveillance.settings import SurveillanceSettings
from pipelines.prediction import predict
from pipelines.settings import Settings
from pipelines.step import Step
from pipelines.storage.tables import Tables
from pipelines.surveillance import study
from pipelines.surveillance.ilinet import ILINET
from pipelines.surveillance.sample import sample_panel
from pipelines.surveillance.watch import watch
from pipelines.watching.since import Since
from tests.support.homes import copy_of, real
from tests.support.reading import read_source

pytestmark = pytest.mark.xdist_group("surveillance-forecast")
MODEL = "surveillance-forecast"


def test_the_demo_flags_the_state_that_stopped(demo):
    home = demo("surveillance")
    forecasts = Tables(home).read(FORECASTS)
    assert set(forecasts.loc[forecasts["stopped"], "location"]) == {"AR"}
    assert len(forecasts) == 12 * 2 * 15
    page = home.report("surveillance", "default").read_text()
    assert "Arkansas (last report 2023-07-29)" in page
    assert "What moves the forecasts" in page


def test_one_new_week_continues_the_homes_history(demo, tmp_path):
    home, file = demo("surveillance"), tmp_path / "new.csv"
    file.write_text("state,date,ili_visits\nTexas,2023-09-30,250\n")
    reply = predict(
        home, f"{MODEL}@healthnet", {"panel": str(file)}, {"horizon": 2, "reasons": False}
    )
    assert reply[["location", "indicator"]].to_numpy().tolist() == [["TX", "ili_visits"]] * 2
    assert reply["date"].astype(str).tolist() == ["2023-10-07", "2023-10-14"]
    assert Tables(home).read(OBSERVATIONS)["date"].max() == pd.Timestamp("2023-09-23")
    file.write_text("state,date,measles\nTexas,2023-09-30,250\n")
    with pytest.raises(InputError, match="ili_visits, ili_percent, but the files hold measles"):
        predict(home, MODEL, {"panel": str(file)})


def test_watching_scores_new_weeks_and_sees_ragged_reports(demo, tmp_path):
    home = demo("surveillance")
    step = Step(copy_of(home, tmp_path), "default", Settings())
    made = step.tables.read(FORECASTS).query("indicator == 'ili_visits' and horizon <= 6")
    wild = (made["horizon"] + made["location"].factorize()[0]) % 2
    new = made.assign(value=made["forecast"] * (1 + 20 * wild))[OBSERVATIONS.names]
    step.tables.replace(OBSERVATIONS, pd.concat([step.tables.read(OBSERVATIONS), new]))
    before, after, [error] = watch(
        Since(step, step.registry.version(MODEL, "champion"), Tables(home))
    )
    assert (error.outcomes, error.value) == (12 * 6, 0.5)
    index, limit = stability(before["local change"], after["local change"])
    assert index > limit


def test_the_benchmark_reproduces_the_published_baselines(home):
    rows = read_source(ILINET, home, real("ilinet"))[0][OBSERVATIONS.name]
    settings = SurveillanceSettings(indicators=["ili_visits"], window=2)
    made = Experiments(rows, EDGES.empty()).forecaster(settings, [NAIVE, LAST_YEAR]).backtest(False)
    rmse = scores_by(made[made["part"] == "test"], "candidate", "horizon")["rmse"].round()
    assert rmse[NAIVE][[3, 5, 10, 15]].tolist() == [191, 245, 361, 429]
    assert set(rmse[LAST_YEAR]) == {307}


def test_the_study_runs_on_any_panel(home, monkeypatch):
    monkeypatch.setattr(study, "SEEDS", (0,))
    monkeypatch.setattr(study, "ABLATIONS", {"one hop": study.ABLATIONS["one hop"]})
    monkeypatch.setattr(study, "CANDIDATES", [NAIVE])
    monkeypatch.setattr(study, "ENCODERS", {})
    monkeypatch.setattr(study, "DAMAGE", dict(list(study.DAMAGE.items())[:1]))
    quick = {"window": 20, "horizon": 1, "trees": 1, "training": {"epochs": 1}}
    step = Step(home, "default", Settings(surveillance=quick))
    rows = sample_panel(3, 20).melt(["location", "date"], var_name="indicator")
    step.tables.replace(OBSERVATIONS, rows)
    result = study.run(step, {})
    assert len(result.scores) == 2
    page = home.report("surveillance_study", "default").read_text()
    assert all(text in page for text in ("one hop", "no ACAM", "window 20, refitted"))
