import json
import random

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from data_contracts.errors import InputError
from phmodels.emotion.fitting import Fitting
from phmodels.emotion.model import TextModel
from phmodels.emotion.scores import confusion, intervals, label_scores
from phmodels.emotion.settings import FineTuning, Learning
from phmodels.serving import answer
from tests.support.encoders import WORDS, tiny_encoder


@pytest.fixture(scope="module")
def corpus():
    draw, rows = random.Random(0), []
    for split in ["train"] * 96 + ["val", "test"] * 24:
        label = draw.choice(["glad", "glad", "sad"])
        feeling = draw.choice(WORDS[:3] if label == "glad" else WORDS[3:6])
        rows.append((" ".join([*draw.sample(WORDS[6:], 2), feeling]), label, split))
    return pd.DataFrame(rows, columns=["text", "label", "split"])


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    encoder = str(tiny_encoder(tmp_path_factory.mktemp("encoder")))
    return Learning(encoder=encoder, frozen=0, training={"learning_rate": 5e-3, "epochs": 12})


@pytest.fixture(scope="module")
def model(corpus, settings):
    return Fitting(corpus, settings).fit("ph-clip").model


def ask(model, *texts, **params):
    return answer(model, pd.DataFrame({"text": list(texts)}), params)


def test_every_method_but_the_majority_learns_the_words(corpus, settings):
    fitting = Fitting(corpus, settings.model_copy(update={"loss": "cross-entropy"}))
    accuracy = {
        name: fitting.test_scores(fitting.fit(name))["accuracy"]
        for name in ("ph-clip", "frozen-encoder", "tf-idf", "majority")
    }
    assert accuracy.pop("majority") == (corpus.query("split == 'test'")["label"] == "glad").mean()
    assert min(accuracy.values()) > 0.85


def test_the_fit_repeats_and_owes_nothing_to_the_test_rows(corpus, settings, model):
    without = Fitting(corpus.query("split != 'test'"), settings).fit("ph-clip").model
    assert ask(without, *corpus["text"]).equals(ask(model, *corpus["text"]))


def test_a_saved_model_answers_each_text_in_order(model, tmp_path):
    texts = ["so low", "i am happy", "so low", "was fine " * 100]
    model.save(tmp_path)
    reply = ask(TextModel.load(tmp_path), *texts)
    assert reply["text"].tolist() == texts
    assert reply["label"].tolist() == ["sad", "glad", "sad", "glad"]
    pd.testing.assert_frame_equal(reply, ask(model, *texts))


def test_prompts_replace_the_labels_and_every_label_adds_up(model):
    prompts = json.dumps({"down": "sad", "up": "glad"})
    reply = ask(model, "so low", "i am happy", prompts=prompts, every_label=True)
    assert reply["label"].tolist() == ["down", "up", "up", "down"]
    assert reply.groupby("text")["probability"].sum().tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("text", "prompts", "cause"),
    [
        (None, "", "text is empty"),
        (" ", "", "empty in row 2"),
        pytest.param("so " * 40_000, "", "over 100,000 characters in row 2", id="long"),
        ("so", "glad, sad", "prompts must be a JSON object"),
        ("so", '{"only": "one"}', "prompts must be a JSON object"),
    ],
)
def test_a_bad_request_is_refused(model, text, prompts, cause):
    with pytest.raises(InputError, match=cause):
        ask(model, "fine", text, prompts=prompts)


def test_a_prompt_for_no_label_is_an_error(corpus):
    assert Fitting(corpus, Learning(prompts={"SAD": "low"})).prompts["sad"] == "low"
    with pytest.raises(InputError, match="'mad', which labels no text"):
        Fitting(corpus, Learning(prompts={"mad": "angry"}))


def test_a_larger_corpus_gets_fewer_epochs():
    epochs = [FineTuning().for_corpus(texts).epochs for texts in (200, 3257, 6920, 10**6)]
    assert epochs == [10, 4, 2, 1]


def test_scores_agree_with_scikit_learn():
    draw = np.random.default_rng(0)
    found = pd.DataFrame(draw.dirichlet([1, 1, 1], 400), columns=list("abc"))
    actual, said = pd.Series(draw.choice(list("abc"), 400, p=[0.6, 0.3, 0.1])), found.idxmax(axis=1)
    right = metrics.accuracy_score(actual, said)
    assert label_scores(actual, found) == pytest.approx(
        {
            "accuracy": right,
            "macro_f1": metrics.f1_score(actual, said, average="macro"),
            "mrr": metrics.label_ranking_average_precision_score(pd.get_dummies(actual), found),
            "log_loss": metrics.log_loss(actual, found),
        }
    )
    margin = 1.96 * (right * (1 - right) / 400) ** 0.5
    expected = pytest.approx((right - margin, right + margin), abs=0.006)
    assert intervals(confusion(actual, said).to_numpy())["accuracy"] == expected
