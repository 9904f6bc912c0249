"""The domain as a user meets it, on the demo's home."""

import json

import pandas as pd
import pytest

from data_contracts.disaster import EVENTS, RISKS
from data_contracts.errors import InputError
from phmodels.disaster.candidates import PAPER
from phmodels.disaster.counts import countable
from pipelines.disaster import study
from pipelines.disaster.domain import DISASTER
from pipelines.disaster.sample import sample_fema, sample_knowledge
from pipelines.orchestration.refresh import refresh
from pipelines.prediction import predict
from pipelines.settings import load_settings
from pipelines.step import Step
from pipelines.storage.tables import Tables
from tests.support.homes import copy_of

pytestmark = pytest.mark.xdist_group("disaster-risk")
AREAS, DECLARATIONS = "DisasterDeclarationsSummaries", "FemaWebDisasterDeclarations"


@pytest.fixture
def trained(demo):
    return demo("disaster")


def test_later_declarations_are_scored_with_no_cost_file_and_either_table(trained, tmp_path):
    later, replies = sample_fema(20, (2024, 2025), seed=1), []
    for name in (AREAS, DECLARATIONS):
        rows = later[name].assign(disasterNumber=later[name]["disasterNumber"] + 5000)
        rows.loc[rows["disasterNumber"] == 95_001, "incidentType"] = "Biological"
        rows.to_csv(tmp_path / "later.csv", index=False)
        reply = predict(trained, "disaster-risk", {"fema": str(tmp_path / "later.csv")})
        assert reply["priority"].is_monotonic_decreasing
        replies.append(reply.set_index("event_id").sort_index())
    assert replies[0].index.tolist() == rows["disasterNumber"].astype(str).tolist()
    # The county rows are added after a declaration, so they must not move its score.
    pd.testing.assert_frame_equal(*(own[["probability", "surprise"]] for own in replies))
    assert "not learned from" in replies[0]["reasons"]["95001"]
    assert "95001" not in set(Tables(trained).read(EVENTS)["event_id"])
    forecast = predict(trained, "event-forecast", {"fema": str(tmp_path / "later.csv")})
    assert forecast["period"].min() > rows["declarationDate"].max()[:7]


def test_an_edited_policy_moves_priorities_and_trains_nothing(trained, tmp_path):
    home = copy_of(trained, tmp_path)
    before = Tables(home).read(RISKS)
    with (home.root / "samples/disaster/policy.toml").open("a") as policy:
        policy.write('[[zones]]\nname = "<b>Mine</b>"\narea = "CA"\nweight = 50\n')
    [outcome] = refresh(home, [DISASTER])
    ran = {name for name, facts in outcome.assets.items() if not facts["unchanged"]}
    assert ran == {"disaster_risks", "disaster_report"}
    after, inside = Tables(home).read(RISKS), before["area"] == "CA"
    assert after["probability"].equals(before["probability"])
    assert (after["priority"] > 10 * before["priority"])[inside].all()
    assert after["priority"][~inside].equals(before["priority"][~inside])
    assert "&lt;b&gt;Mine" in home.report("disaster", "default").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zones = [", "not valid TOML"),
        ("[[zones]]\nweight = 2", "give one of area"),
        ("zone = 1", "zone"),
    ],
)
def test_a_faulty_policy_is_explained(trained, tmp_path, text, message):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        predict(trained, "disaster-risk", params={"policy": str(tmp_path / "policy.toml")})


def test_no_emdat_row_is_in_the_report_or_the_registry(trained):
    numbers = Tables(trained).read(EVENTS).query("source == 'emdat'")["event_id"]
    models = [
        file for file in trained.root.rglob("*") if "artifacts" in file.parts and file.is_file()
    ]
    assert any(file.name == "vocabulary.json" for file in models)
    passed_on = b"".join(f.read_bytes() for f in [trained.report("disaster", "default"), *models])
    assert not any(number.encode() in passed_on for number in numbers[::10])


def test_too_little_to_train_on_is_no_failure(home, tmp_path):
    sample_knowledge()["sites"].to_csv(tmp_path / "sites.csv", index=False)
    sample_fema(6)[DECLARATIONS].head(1).to_csv(tmp_path / "one.csv", index=False)
    for source, file in (("knowledge", "sites.csv"), ("fema", "one.csv")):
        given = {source: str(tmp_path / file)}
        [outcome] = refresh(home, [DISASTER], sources=given, offline=True)
        assert not outcome.errors
    assert any("FemaWebDisasterSummaries" in warning for warning in outcome.warnings)


def test_the_study_scores_each_ablation(trained, tmp_path):
    home = copy_of(trained, tmp_path)
    quick = {"study": {"seeds": 1}, "trees": 5, "salvage": {"steps": 20}, "training": {"rows": 100}}
    step = Step(home, "default", load_settings(home, run={"disaster": quick}))
    scores = pd.DataFrame(json.loads(study.run(step, {}).model_dump_json())["scores"])
    methods = scores.dropna(subset="mean").groupby("task")["method"].agg(set)
    assert methods["fema risk"] >= {PAPER, "no-attention", "no-variational", "one-class-svm"}
    assert methods["usgs forecast"] >= {PAPER, "no-attention", "no-variational", "poisson"}
    assert methods["emdat priority"] == {"salvage", "no-modulation"}


def test_a_statewide_event_reaches_a_point_at_the_states_far_end(trained, tmp_path):
    rows = sample_fema(20, (2024, 2025), seed=1)[DECLARATIONS][:1].assign(stateCode="TX")
    rows.to_csv(tmp_path / "later.csv", index=False)
    sources, el_paso = (
        {"fema": str(tmp_path / "later.csv")},
        {"latitude": 31.8, "longitude": -106.4},
    )
    plain, zoned = (
        predict(trained, "disaster-risk", sources, {"policy": json.dumps(policy)})["priority"][0]
        for policy in ({}, {"zones": [el_paso]})
    )
    assert zoned > 2 * plain


def test_missing_years_are_not_counted_as_calm(trained):
    events = Tables(trained).read(EVENTS).query("source == 'fema'")
    year = events["time"].dt.year
    assert set(countable(events[~year.between(2015, 2019)])["time"].dt.year) == {2020, 2021, 2022}
