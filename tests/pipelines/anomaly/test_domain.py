import json

import numpy as np
import pandas as pd
import pytest

from data_contracts.anomaly import SCORES, STARTS, TRIALS
from data_contracts.errors import InputError
from phmodels.anomaly import ablations
from phmodels.anomaly.candidates import CANDIDATES
from pipelines.anomaly import study
from pipelines.anomaly.report import write_report
from pipelines.anomaly.sample import INCIDENTS, sample_streams
from pipelines.prediction import predict
from pipelines.settings import Settings
from pipelines.step import Step
from pipelines.storage.tables import Tables
from tests.support.homes import copy_of

pytestmark = pytest.mark.xdist_group("stream-anomaly")


def test_the_demo_finds_each_incident_with_few_other_alerts(demo):
    tables = Tables(demo("anomaly"))
    alerts = tables.read(SCORES).query("alert")
    for name, limits in INCIDENTS.items():
        assert alerts.loc[alerts["stream"] == name, "time"].between(*limits).any(), name
    assert len(alerts) < 40
    assert set(tables.read(TRIALS)["candidate"]) == set(CANDIDATES)
    assert tables.read(STARTS).groupby("stream").size()["salmonella cases"] == 24


def test_a_new_file_continues_the_homes_streams_and_only_its_rows_are_scored(demo, tmp_path):
    home, rows = demo("anomaly"), sample_streams()
    new = pd.concat([rows.groupby("stream").tail(2), rows.head(20).assign(stream="unseen")])
    new.to_csv(tmp_path / "new.csv", index=False)
    reply = predict(home, "stream-anomaly", {"streams": str(tmp_path / "new.csv")})
    kept = Tables(home).read(SCORES).groupby("stream").tail(2)
    assert list(reply["stream"]) == [*kept["stream"], *["unseen"] * 20]
    assert list(reply["score"][:8]) == pytest.approx(list(kept["score"]), abs=1e-5)


def test_a_streams_name_stays_text_in_the_report(demo, tmp_path):
    step = Step(copy_of(demo("anomaly"), tmp_path), "default", Settings())
    scores = step.tables.read(SCORES)
    step.tables.replace(SCORES, scores.replace({"emergency visits": "<script>$a$</script>"}))
    write_report(step)
    page = step.home.report("anomaly", "default").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;$a$" in page
    assert page.count("<svg") == 5
    assert scores.query("alert").sort_values("time")["reasons"].iloc[-1][:20] in page


def test_the_study_runs_both_protocols_on_label_files(home, tmp_path, monkeypatch):
    monkeypatch.setattr(ablations, "SEEDS", 1)
    rows = sample_streams().query("stream == 'salmonella cases'")
    limits = INCIDENTS["salmonella cases"]
    rows.assign(outbreak=rows["time"].between(*limits) * 1).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "w.json").write_text(json.dumps({"lab/salmonella cases.csv": [limits]}))
    files = {"nab": "a.csv", "nab_windows": "w.json", "rki": "a.csv"}
    step = Step(home, "default", Settings(anomaly={"generated_streams": 12}))
    result = study.run(step, {name: str(tmp_path / file) for name, file in files.items()})
    scores = pd.DataFrame(result.scores).set_index(["protocol", "method"])["score"]
    assert list(scores["rki"].index) == [*CANDIDATES, *ablations.RETRAINED, *ablations.SAME_WEIGHTS]
    assert scores["nab", "lstm-transformer"] > 50
    assert scores["rki", "lstm-transformer"] > 0.5
    assert "6 outbreak weeks" in result.summary


@pytest.mark.parametrize(
    ("sources", "message"),
    [({}, "no streams"), ({"nab": "a"}, "nab_windows"), ({"labels": "a"}, "no source 'labels'")],
)
def test_the_study_says_what_it_lacks(home, sources, message):
    with pytest.raises(InputError, match=message):
        study.run(Step(home, "default", Settings()), sources)


def test_a_late_correction_does_not_cut_off_the_history_after_it(demo, tmp_path):
    home, rows = demo("anomaly"), sample_streams().query("stream == 'emergency visits'")
    rows.iloc[[3, -1]].to_csv(tmp_path / "new.csv", index=False)
    reply = predict(home, "stream-anomaly", {"streams": str(tmp_path / "new.csv")})
    kept = Tables(home).read(SCORES).query("stream == 'emergency visits'").iloc[[3, -1]]
    assert list(reply["score"]) == pytest.approx(list(kept["score"]), abs=1e-5)


def test_a_steady_trend_is_no_anomaly(demo, tmp_path):
    values = 100 + 0.5 * np.arange(1000) + np.random.default_rng(0).normal(0, 5, 1000)
    rows = pd.DataFrame({"time": pd.date_range("2020-01-01", periods=1000), "value": values})
    rows.to_csv(tmp_path / "trend.csv", index=False)
    reply = predict(demo("anomaly"), "stream-anomaly", {"streams": str(tmp_path / "trend.csv")})
    assert reply["alert"].mean() < 0.1
