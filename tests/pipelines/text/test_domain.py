import json

import pandas as pd
import pytest

from data_contracts.text import CORPUS, PREDICTIONS
from pipelines.prediction import predict
from pipelines.settings import Settings
from pipelines.step import Step
from pipelines.text import study
from pipelines.text.domain import MODEL
from pipelines.text.report import write_report
from pipelines.text.texts import TEXT_FILES
from pipelines.text.watch import watch
from pipelines.watching.since import Since
from tests.support.encoders import tiny_encoder
from tests.support.homes import copy_of
from tests.support.reading import loader

pytestmark = pytest.mark.xdist_group(MODEL.name)


@pytest.fixture(scope="module")
def step(demo):
    return Step(demo("text"), "default", Settings())


def test_the_registered_model_scores_as_the_leaderboard_says(step):
    result, found = step.last(MODEL), step.tables.read(PREDICTIONS)
    board = {row["candidate"]: row for row in result.scores}
    tested = found.dropna(subset="actual")
    assert list(board)[-1] == "majority"
    assert (tested["label"] == tested["actual"]).mean() == pytest.approx(result.figures["accuracy"])
    assert result.figures["accuracy"] > 0.8
    assert len(found) - len(tested) == 10


def test_bare_texts_are_labelled_in_order_and_can_be_asked_in_other_words(step, tmp_path):
    lines = ["What a lovely day, I am thrilled", "I'm scared of the operation"] * 2
    (tmp_path / "new.txt").write_text("\n".join(lines))
    prompts = json.dumps({"good": "happiness", "bad": "anxiety"})
    reply = predict(step.home, MODEL.name, {"texts": str(tmp_path)}, {"prompts": prompts})
    assert reply["text"].tolist() == lines
    assert reply["label"].tolist() == ["good", "bad"] * 2


def test_the_report_keeps_labels_as_text_and_quotes_no_text(step, tmp_path):
    own = Step(copy_of(step.home, tmp_path), "default", Settings())
    for table in (CORPUS, PREDICTIONS):
        own.tables.replace(table, own.tables.read(table).replace("joy", "<b>$joy$"))
    write_report(own)
    page = own.home.report("text", "default").read_text()
    assert "&lt;b&gt;$joy$" in page
    assert "<b>$" not in page
    assert not any(text in page for text in own.tables.read(CORPUS)["text"])


def test_the_study_scores_another_corpus_without_its_unknown_labels(step, tmp_path):
    texts = ["such a relief", "I am furious", "I am furious", "it is Tuesday"]
    other = pd.DataFrame({"text": texts, "label": ["Joy", "anger", "joy", "neutral"]})
    other.to_csv(tmp_path / "other.csv", index=False)
    result = study.run(step, {"texts": str(tmp_path / "other.csv")})
    [scores] = result.scores
    assert (scores["texts"], scores["accuracy"]) == (3, 0.6667)
    assert "Left out 1 text" in result.summary


def test_the_study_compares_every_method_over_seeds(step, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "SEEDS", (0, 1))
    learning = {"encoder": str(tiny_encoder(tmp_path / "tiny")), "training": {"epochs": 1}}
    own = Step(copy_of(step.home, tmp_path), "default", Settings(text={"learning": learning}))
    table = pd.DataFrame(study.run(own, {}).scores).set_index("method")
    assert len(table) == 7
    assert table["macro_f1"].idxmax() == "tf-idf"  # the tiny encoder knows none of the words
    assert table["macro_f1_margin"]["majority"] == 0


def test_watching_sees_new_words_and_counts_errors_on_new_labels(step, tmp_path):
    own = Step(copy_of(step.home, tmp_path), "default", Settings())
    (tmp_path / "new.csv").write_text(
        "text,label\nso very angry,Anger\nI am glad,fear\nhola amigo,\n"
    )
    loader(TEXT_FILES, own.home).refresh(str(tmp_path / "new.csv"))
    before, after, [error] = watch(
        Since(own, own.registry.version(MODEL.name, "champion"), step.tables)
    )
    assert (error.outcomes, error.value) == (2, 0.5)
    assert before["unfamiliar words"].mean() < 0.2
    assert after.sort_values("words").iloc[0].tolist() == [2, 1]
