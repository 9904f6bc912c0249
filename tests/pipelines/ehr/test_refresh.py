"""Whole refreshes and predictions, with markers planted wherever a patient's data can be."""

import base64
import json
import logging
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from data_contracts.ehr import PATIENTS
from data_contracts.ehr_study import EMBEDDINGS, SPLITS, TOPICS, WORD_VECTORS
from data_contracts.errors import InputError
from phmodels.ehr import text_features
from phmodels.ehr.settings import Text
from pipelines.ehr import study
from pipelines.ehr.domain import EHR
from pipelines.ehr.features import Features
from pipelines.ehr.sample import write_export
from pipelines.history.erasing import erase
from pipelines.history.retraining import retrain
from pipelines.home import Home
from pipelines.orchestration.refresh import refresh
from pipelines.prediction import predict
from pipelines.registry.champions import Champions
from pipelines.settings import load_settings
from pipelines.step import Step
from pipelines.storage.tables import Tables
from tests.pipelines.ehr.records import measure, note, patient, write_ndjson
from tests.support.homes import copy_of, phflow

pytestmark = pytest.mark.xdist_group("ehr-refresh")
MODEL, NAME, ID, WORD, CELL = "ehr-mental-health", "zqname", "zqid", "zqword", "zqcell"
SETTINGS = """
[ehr]
folds = 2
text.encoder = "sentence-transformers/all-MiniLM-L6-v2"
learning = {inner_folds = 2, training.epochs = 1}
"""


def planted(folder, patients):
    for file in list(write_export(folder, patients).iterdir()):
        resources = [json.loads(line) for line in file.read_text().replace("p0-", ID).splitlines()]
        for resource in resources:
            if "name" in resource:
                resource["name"][0]["family"] = NAME
            for content in resource.get("content", ()):
                text = f"{NAME} has {WORD}. ".encode() + base64.b64decode(
                    content["attachment"]["data"]
                )
                content["attachment"]["data"] = base64.b64encode(text).decode()
        write_ndjson(folder / f"{NAME}-{file.name}", resources)
        file.unlink()
    write_ndjson(
        folder / f"{NAME}-bad.ndjson", [measure(f"{ID}000001", "8867-4", CELL, "2022-01-01")]
    )
    return folder


def run(home, **sources):
    return refresh(home, [EHR], sources={n: str(p) for n, p in sources.items()}, offline=True)[0]


def assert_no_marker(home, *printed):
    """Only the tables hold patients' data, and not even they hold a name."""
    for file in (file for file in home.root.rglob("*") if file.is_file()):
        in_tables = file.parent.parent.name.startswith("ehr_") and file.suffix == ".parquet"
        content = (
            pd.read_parquet(file).to_csv().encode()
            if file.suffix == ".parquet"
            else file.read_bytes()
        )
        found = [
            m
            for m in ((NAME, CELL) if in_tables else (NAME, ID, WORD, CELL))
            if m.encode() in content.lower()
        ]
        assert not found, file
    assert not [marker for marker in (NAME, ID, WORD, CELL) if marker in str(printed).lower()]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ehr")
    home = Home(folder / "home").create()
    home.settings_file.write_text(SETTINGS)
    done = phflow(home, "refresh", "--offline", "--source", f"fhir={planted(folder / 'in', 200)}")
    return SimpleNamespace(home=home, export=folder / "in", printed=done.stdout + done.stderr)


def test_markers_reach_no_log_event_report_or_artifact(first, tmp_path, monkeypatch):
    home = copy_of(first.home, tmp_path)
    assert "1 quarantined" in first.printed
    failed = run(home, fhir=first.export / f"{NAME}-bad.ndjson")
    assert "value is not a number" in failed.errors[0]

    def quoting(text):
        raise KeyError(text)

    monkeypatch.setattr("phmodels.ehr.tokens.stems", quoting)
    crashed = run(home, fhir=planted(tmp_path / "more", 201))
    assert "KeyError at" in crashed.errors[0]
    assert_no_marker(home, first.printed, failed, crashed, phflow(home, "status").stdout)


def test_new_patients_embed_only_their_own_notes(first, tmp_path):
    home = copy_of(first.home, tmp_path)
    assert all(facts["unchanged"] for facts in run(home).assets.values())
    outcome = run(home, fhir=planted(tmp_path / "more", 202))
    assert outcome.errors == []
    assert 0 < outcome.assets["ehr_embeddings"]["new"] <= 6


def test_an_erased_patient_is_in_no_file_and_is_not_loaded_again(first, tmp_path):
    home, person = copy_of(first.home, tmp_path), Tables(first.home).read(SPLITS)["patient_id"][0]
    tables, champions = Tables(home), Champions.of(home, MODEL)
    marked, vectors = champions.current, tables.contents(EMBEDDINGS).rows
    erased = erase(home, "fhir", person)
    assert f"{MODEL} version {marked}" in erased.marked
    assert tables.contents(EMBEDDINGS).rows < vectors
    assert tables.at({PATIENTS.name: 0}).contents(PATIENTS).rows == 199
    with pytest.raises(InputError, match="No row of fhir has that id"):
        erase(home, "fhir", "nobody")

    again = retrain(home, MODEL, marked).figures["version"]
    outcome = run(home, fhir=planted(tmp_path / "more", 260))
    assert "1 of erased people left out" in outcome.assets["ehr_patients"]["summary"]
    assert champions.current not in (marked, str(again))
    assert set(tables.read(EHR.watch)["kind"]) >= {"drift"}
    with pytest.raises(InputError, match="learned from a person who has been erased"):
        champions.roll_back("")
    for file in (file for file in home.root.rglob("*") if file.is_file()):
        parquet = file.suffix == ".parquet"
        assert person.encode() not in (
            pd.read_parquet(file).to_csv().encode() if parquet else file.read_bytes()
        )


def test_a_splits_topics_and_vectors_are_fitted_without_its_test_patients(first):
    features = Features(Tables(first.home))
    assert len(features.tables.read(SPLITS)) == 200
    train = [own for own, fold in zip(features.documents, features.folds, strict=True) if fold != 0]
    for table, fit, apply in (
        (TOPICS, text_features.fit_topics, text_features.topics),
        (WORD_VECTORS, text_features.fit_word_vectors, text_features.word_vectors),
    ):
        own, other = features.vectors(table)
        assert own == pytest.approx(apply(fit(train, Text()), features.documents), abs=1e-5)
        assert not np.allclose(own, other)


def test_predict_leaves_out_the_dead_and_the_young_and_looks_only_before_the_day(
    first, tmp_path, caplog
):
    people = [patient("kept"), patient("bare"), patient("young", "2015-01-01")]
    people += [
        patient("dead", deceasedDateTime="2023-06-01"),
        patient("gone", deceasedBoolean=True),
    ]
    records = [measure("kept", code, 30, "2022-01-01") for code in ("39156-5", "8867-4", "63586-2")]
    later = note("kept", "Was tearful today and describes feeling hopeless.", "2023-03-01")
    sources = {"fhir": str(write_ndjson(tmp_path / "new.ndjson", [*people, *records, later]))}
    with caplog.at_level(logging.INFO, "phflow"):
        now = predict(first.home, f"{MODEL}@fusion", sources).set_index("patient_id")
    then = predict(first.home, f"{MODEL}@fusion", sources, {"as_of": "2023-03-01"}).set_index(
        "patient_id"
    )
    assert (list(now.index), list(then.index)) == (["bare", "kept"], ["bare", "dead", "kept"])
    assert now["probability"]["kept"] != then["probability"]["kept"]
    assert "2 patient(s) who have died" in caplog.text
    assert "1 patient(s) not known to be aged 20 to 79" in caplog.text


def test_data_without_the_models_inputs_is_refused(first, tmp_path):
    (tmp_path / "rows.csv").write_text("patient_id,age,shoe_size\n1,40,9\n")
    with pytest.raises(InputError, match="lacks most of the model's inputs"):
        predict(first.home, MODEL, {"ehr_table": str(tmp_path / "rows.csv")})


def test_a_small_cohort_gets_a_message_and_no_model(home, tmp_path):
    outcome = run(home, fhir=write_export(tmp_path / "in", 20))
    assert outcome.errors[0].startswith("The cohort is too small to train on: 20 patients")
    assert not home.mlflow_db.exists()


def test_a_table_without_notes_trains_is_studied_and_scores_new_rows(home, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"patient_id": [f"{ID}{n}" for n in range(600)], "name": NAME})
    rows = rows.assign(pain=rng.normal(size=600), income=rng.lognormal(10, 1, 600).round())
    rows = rows.assign(label=rows["pain"] + rng.normal(size=600) > 0.7, site=["<i>A", "=B"] * 300)
    rows.astype({"pain": object}).replace(rows["pain"][3], CELL).to_csv(tmp_path / f"{NAME}.csv")
    home.settings_file.write_text(SETTINGS)
    outcome = run(home, ehr_table=tmp_path / f"{NAME}.csv")
    assert (outcome.errors, outcome.assets["ehr_patients"]["quarantined"]) == ([], 1)

    rows[:2].drop(columns="label").assign(pain=[-2, 2]).to_excel(tmp_path / "new.xlsx")
    assert predict(home, MODEL, {"ehr_table": str(tmp_path / "new.xlsx")})["flag"].tolist() == [
        False,
        True,
    ]

    monkeypatch.setattr(study, "FOLDS", 2)
    result = study.run(Step(home, "default", load_settings(home)), {})
    assert {"auroc_low", "ece"} < set(result.scores[0])
    page = home.report("ehr_study", "default").read_text()
    assert all(
        part in page for part in ("without topics", "weighted 3 times", "<td>&lt;i&gt;A</td><td>=B")
    )
    assert_no_marker(home, outcome, result)
