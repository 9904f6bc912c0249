import pandas as pd
import pytest

from data_contracts.errors import InputError
from phmodels.emotion.corpus import build_corpus
from phmodels.emotion.settings import Splitting


def texts(count=400, **columns):
    rows = {"text": [f"text {n}" for n in range(count)], "label": ["a", "b"] * (count // 2)}
    frame = pd.DataFrame(rows | {"split": None} | columns).astype("str")
    return frame.assign(text_id=frame["text"], copy=1)


def splits(rows):
    return build_corpus(rows, Splitting()).set_index("text")["split"]


def test_drawn_parts_have_their_shares_and_stay_as_texts_are_added():
    few, many = splits(texts(400)), splits(texts(2000))
    assert many[few.index].equals(few)
    shares = many.value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"train": 0.8, "val": 0.1, "test": 0.1}, abs=0.02)


def test_a_files_own_parts_stand_and_only_the_missing_one_is_drawn():
    found = splits(texts(split=["train"] * 300 + ["test"] * 100))
    assert set(found[:300]) == {"train", "val"}
    assert set(found[300:]) == {"test"}


def test_a_test_text_is_never_trained_on_however_it_is_spelt():
    rows = texts(split=["train"] * 300 + ["val"] * 50 + ["test"] * 50)
    rows.loc[[0, 1, 300], "text"] = ["TEXT  399", "text 349", "Text 398"]
    assert splits(rows).index.tolist() == rows["text"].drop([0, 1, 300]).tolist()


def test_labels_that_differ_in_case_are_one_and_unlabelled_texts_stay_out():
    corpus = build_corpus(texts(label=["Joy", "Joy", "joy", "fear", None] * 80), Splitting())
    assert corpus["label"].value_counts().to_dict() == {"Joy": 240, "fear": 80}


def test_a_labels_only_text_is_trained_on():
    rows = texts()
    drawn = splits(rows).eq("test").argmax()
    rows.loc[drawn, "label"] = "rare"
    assert splits(rows).iloc[drawn] == "train"


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"label": None}, "No text has a label"),
        ({"label": "a"}, "the texts have 1"),
        ({"label": list(map(str, range(400)))}, "the texts have 400"),
        ({"split": "test"}, "The train part has 0"),
        ({"label": ["a", "b"] * 195 + ["c"] * 10, "split": [None] * 390 + ["test"] * 10}, "10 val"),
    ],
)
def test_a_corpus_that_cannot_teach_says_why(columns, cause):
    with pytest.raises(InputError, match=cause):
        splits(texts(**columns))
