import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from phmodels.ehr import text_features
from phmodels.ehr.settings import Text
from phmodels.ehr.tabular import Tabular
from phmodels.ehr.tokens import stems
from phmodels.ehr.vocabulary import fit_vocabulary, term_hash

MOOD, HEART = ["sad", "tear", "tire"], ["chest", "pulse", "murmur"]
RNG = np.random.default_rng(0)
DOCUMENTS = [list(RNG.choice(words, 8)) for words in [MOOD, HEART] * 100]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The patient is FEELING tired!!", "patient feel tire"),
        ("Denies suicidal thoughts. Sleeping poorly", "no_suicidal_ideation sleep poor"),
        ("no fever but coughing; doesn\u2019t smoke", "no_fever cough no_smoke"),
        ("Hx of HTN, high blood pressure", "history hypertension hypertension"),
        ("[redacted] has F32.9, PHQ-9 <b>done</b> 12", "f32.9 phq-9"),
        (None, ""),
    ],
)
def test_tokens(text, expected):
    assert stems(text) == expected


def test_a_term_needs_eleven_patients_however_often_one_repeats_it():
    documents = [["common"]] * 11 + [["rare"] * 50] * 10
    assert fit_vocabulary(documents, 100).tolist() == [term_hash("common")]


def test_tfidf_equals_scikit_learns():
    ours = text_features.tfidf(text_features.fit_tfidf(DOCUMENTS), DOCUMENTS)
    theirs = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(DOCUMENTS)
    assert (ours @ ours.T).toarray() == pytest.approx((theirs @ theirs.T).toarray(), abs=1e-5)


def test_topics_and_word_vectors_tell_two_subjects_apart_and_are_zero_without_notes():
    probe, settings = [MOOD[:2], MOOD[1:], HEART, []], Text(topics=2)
    for fit, apply in (
        (text_features.fit_topics, text_features.topics),
        (text_features.fit_word_vectors, text_features.word_vectors),
    ):
        mood, more_mood, heart, nothing = apply(fit(DOCUMENTS, settings), probe)
        assert np.linalg.norm(mood - more_mood) < np.linalg.norm(mood - heart)
        assert not nothing.any()


def test_a_patients_notes_are_pooled_over_all_their_tokens():
    notes = {"a": (1, np.array([4.0, 9])), "b": (3, np.array([0.0, 2]))}
    assert text_features.pool_notes(["a\fb", None], notes, 2).tolist() == [[1, 9], [0, 0]]


def test_the_table_is_scaled_clipped_imputed_and_one_hot():
    height = RNG.normal(170, 10, 2000)
    rows = pd.DataFrame({"patient_id": "", "text": "", "height": height, "weight": height - 100})
    rows = rows.assign(sex=["F", "M"] * 1000, conditions=["asthma; gout", None] * 1000)
    rows.loc[0, "height"], rows.loc[1:50, "weight"] = 17_000, np.nan
    tabular = Tabular.fit(rows)
    new = rows[:2].assign(height=[190, 17_000], weight=np.nan, sex=["f", "unheard of"])
    (tall, slip) = tabular.transform(new)
    assert tall[:2] == pytest.approx([2, 2], abs=0.25)
    assert slip[0] == 4
    assert sorted(tall[2:4]) == [-0.5, 0.5]
    assert slip[2:].tolist() == [0, 0, -0.5, -0.5]
