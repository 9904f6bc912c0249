from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from data_contracts.errors import InputError
from phmodels.ehr.candidates import CANDIDATES
from phmodels.ehr.design import Featurizer, Patients
from phmodels.ehr.fitting import fit_candidates, soften
from phmodels.ehr.learners import Labelled
from phmodels.ehr.model import EhrModel
from phmodels.ehr.scores import auroc, classification_scores, scores_by
from phmodels.ehr.settings import Learning, Text
from phmodels.ehr.tokens import stems
from phmodels.serving import answer

pytestmark = pytest.mark.xdist_group("ehr-models")
LEARNING, TRAIN = Learning(inner_folds=2), np.arange(3000) < 1500
INPUTS = {"pain": ("number", ""), "shoe": ("number", ""), "conditions": ("text", "")}


@pytest.fixture(scope="module")
def cohort():
    """Pain, insomnia and the word "hopeless" raise the risk; shoe size does not."""
    rng = np.random.default_rng(0)
    pain, shoe = rng.normal(size=(2, 3000))
    insomnia, hopeless, has_notes = rng.random((3, 3000)) < [[0.2], [0.3], [0.8]]
    label = rng.random(3000) < expit(-2.5 + pain + 1.5 * insomnia + 2.5 * (hopeless & has_notes))
    rows = pd.DataFrame({"patient_id": map(str, range(3000)), "already_diagnosed": False})
    rows["text"] = pd.Series(np.where(hopeless, "Feels hopeless.", "Denies feeling hopeless."))
    rows = rows.assign(
        pain=pain, shoe=shoe, conditions=np.where(insomnia, "gout; insomnia", "gout")
    )
    rows.loc[~has_notes, "text"] = None
    patients = Patients(rows, [stems(t).split() for t in rows["text"]], np.zeros((3000, 0)))
    featurizer = Featurizer.fit(patients[TRAIN], Text(topics=2))
    return (
        rows,
        featurizer,
        Labelled(featurizer.transform(patients), label, label * 1.0, np.ones(3000)),
    )


@pytest.fixture(scope="module")
def fitted(cohort):
    return fit_candidates(CANDIDATES, cohort[2][TRAIN], LEARNING)


def scores(classifier, data):
    probability = classifier.probability(data.design)
    flag = probability >= classifier.threshold
    return classification_scores(
        pd.DataFrame({"label": data.label, "probability": probability, "flag": flag})
    )


def test_every_learner_learns_and_notes_add_to_it(cohort, fitted):
    found = {name: scores(own, cohort[2][~TRAIN]) for name, own in fitted.items()}
    assert found.pop("prevalence")["auroc"] == 0.5
    assert min(own["auroc"] for own in found.values()) > 0.65
    for name in ("logistic-tfidf", "fusion"):
        assert found[name]["auroc"] > found["logistic"]["auroc"] + 0.05
        assert found[name]["ece"] < 0.04
        assert found[name]["recall"] == pytest.approx(0.7, abs=0.1)  # three standard errors


def test_the_modality_weights_are_learned(fitted):
    weights = fitted["fusion"].members["fusion"][0].network.modality_weights
    assert weights.sum().item() == pytest.approx(1)
    assert weights[0].item() != pytest.approx(0.5, abs=1e-4)


def test_shuffled_labels_give_chance(cohort):
    label = np.random.default_rng(1).permutation(cohort[2].label)
    data = replace(cohort[2], label=label, target=label * 1.0)
    classifier = fit_candidates(["ensemble"], data[TRAIN], LEARNING)["ensemble"]
    assert scores(classifier, data[~TRAIN])["auroc"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("candidate", CANDIDATES)
def test_a_saved_model_answers_the_same_and_holds_no_word(cohort, fitted, candidate, tmp_path):
    model = EhrModel(INPUTS, cohort[1], fitted[candidate], LEARNING, None)
    model.save(tmp_path)
    rows = cohort[0][:60]
    pd.testing.assert_frame_equal(
        answer(EhrModel.load(tmp_path), rows, None), answer(model, rows, None)
    )
    assert not any(
        word in f.read_bytes() for f in tmp_path.iterdir() for word in (b"hopeless", b"gout")
    )


def test_reasons_name_what_raised_each_patients_risk(cohort, fitted):
    rows = cohort[0][:3].assign(
        pain=[0, 2.5, -1],
        shoe=0.0,
        conditions=["gout", "gout; insomnia", None],
        text=["Hopeless, she says", None, "Denies feeling hopeless"],
    )
    reply = answer(EhrModel(INPUTS, cohort[1], fitted["ensemble"], LEARNING, None), rows, None)
    assert reply["reasons"][0].startswith("notes: hopeless")
    assert reply["reasons"][1].startswith("pain: 2.5; conditions: insomnia")
    assert reply["flag"].tolist() == [True, True, False]


def test_a_soft_label_crosses_a_half_between_nine_and_ten():
    soft = soften(np.array([False, False, True, True]), np.array([np.nan, -1, 0, np.nan]))
    assert soft[0] == 0 < soft[1] < 0.5 < soft[2] < 1 == soft[3]


def test_delongs_interval_agrees_with_the_bootstrap():
    rng = np.random.default_rng(0)
    label = rng.random(600) < 0.2
    score = (label + rng.normal(size=600)).round(1)
    resampled = [roc_auc_score(label[at], score[at]) for at in rng.integers(600, size=(300, 600))]
    area, margin = auroc(label, score)
    assert area == pytest.approx(roc_auc_score(label, score))
    assert margin == pytest.approx(1.96 * np.std(resampled), rel=0.15)


def test_calibration_error_by_hand_and_small_groups_are_left_out():
    rows = pd.DataFrame(
        {"probability": [0.2] * 11 + [0.9] * 11, "label": [False] * 11 + [True] * 11}
    )
    rows = pd.concat([rows.assign(group="shown"), rows[1:].assign(group="small")]).assign(flag=True)
    assert scores_by(rows, "group")["ece"].to_dict() == {"shown": pytest.approx(0.15)}


@pytest.mark.parametrize(
    "columns",
    [{}, {"medications": [1.0, 4.0], "age": ["young", "old"], "smoker": ["Yes", "No"]}],
    ids=["notes alone", "familiar names, other kinds"],
)
def test_any_columns_make_a_model_that_answers_plain_pandas(cohort, columns):
    rows = cohort[0][:300][["patient_id", "already_diagnosed", "text"]]
    rows = rows.assign(**{name: pair * 150 for name, pair in columns.items()})
    patients = Patients(rows, [stems(t).split() for t in rows["text"]], np.zeros((300, 0)))
    featurizer = Featurizer.fit(patients, Text(topics=2))
    data = replace(cohort[2][np.arange(300)], design=featurizer.transform(patients))
    kinds = {
        n: ("text" if isinstance(pair[0], str) else "number", "") for n, pair in columns.items()
    }
    classifier = fit_candidates(CANDIDATES, data, LEARNING)["ensemble"]
    model = EhrModel(kinds, featurizer, classifier, LEARNING, None)
    assert len(answer(model, model.example(), None)) == 1
    expected, plain = (
        answer(model, rows, None),
        rows.assign(patient_id=range(300), already_diagnosed=0),
    )
    if columns:
        plain = plain.assign(medications=[1, 4] * 150, smoker=["Y", "n"] * 150)
        with pytest.raises(InputError, match="Most values of smoker are unknown"):
            answer(model, rows.assign(smoker="daily"), None)
    pd.testing.assert_frame_equal(answer(model, plain, None).iloc[:, :4], expected.iloc[:, :4])
