from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.linalg import logm
from sklearn import metrics

from data_contracts.errors import InputError
from phmodels.eeg import augmentation
from phmodels.eeg.descriptions import descriptions, label_prompts, parse_prompts, reworded
from phmodels.eeg.experiments import ABLATIONS, POOLED, shuffled, trial
from phmodels.eeg.fitting import fit_ph_clip
from phmodels.eeg.model import EegModel, Facts
from phmodels.eeg.ph_clip import electrode_graph
from phmodels.eeg.scores import measure, with_intervals
from phmodels.eeg.settings import Cleaning, Learning
from phmodels.eeg.spectra import FrontEnd
from phmodels.eeg.start import shared
from phmodels.eeg.validation import AS_RECORDED, CANDIDATES, Validation
from phmodels.serving import answer
from phmodels.training import seeded
from pipelines.eeg.sample import made_up

QUICK = {"training": {"epochs": 2}, "conv_training": {"epochs": 1}}


@pytest.fixture(scope="module")
def model(cohort, words):
    settings = Learning(**QUICK)
    names = {"sites": cohort.sites, "labels": cohort.labels}
    facts = Facts(**names, cleaning=Cleaning(), tower=settings.tower, sharpness=1)
    asked = words.ask(label_prompts(cohort.labels, {}))
    return EegModel(facts, fit_ph_clip(cohort, words, settings), words, asked)


def request(subjects=(50,), seconds=20, rate=128):
    rows = [
        (f"{subject} {at_work}", f"EEG {site}-LE", rate, x)
        for subject in subjects
        for at_work in (True, False)
        for site, x in made_up(subject, at_work, seconds, rate).items()
    ]
    return pd.DataFrame(rows, columns=["file", "channel", "rate", "samples"])


def test_it_tells_the_states_of_new_people_at_another_rate_and_length(model):
    reply = answer(model, request(range(50, 58), seconds=33, rate=250), None)
    at_work = reply[reply["label"] == "mental arithmetic"]
    assert metrics.roc_auc_score(at_work["file"].str.endswith("True"), at_work["probability"]) > 0.9
    np.testing.assert_allclose(reply.groupby("file")["probability"].sum(), 1, atol=1e-6)
    assert set(reply["windows"]) == {6}
    assert reply["bands"].str.contains("theta|alpha").all()


def test_unit_channel_order_and_other_channels_change_nothing(model):
    rows = request()
    other = rows[rows["channel"].str.contains("|".join(model.facts.sites))][::-1]
    other = other.assign(samples=[1e-6 * x for x in other["samples"]])
    first, second = (answer(model, r, None).sort_values(["file", "label"]) for r in (rows, other))
    np.testing.assert_allclose(first["probability"], second["probability"], atol=1e-3)


def test_an_average_reference_is_not_taken_for_a_state(model):
    rows = request(range(50, 54))
    rows = rows[rows["channel"].str.contains("|".join(model.facts.sites))]
    centred = [
        x - np.mean(list(own), 0)
        for _, own in rows.groupby("file", sort=False)["samples"]
        for x in own
    ]
    first, second = (answer(model, r, None) for r in (rows, rows.assign(samples=centred)))
    assert (first["probability"] - second["probability"]).abs().mean() < 0.08


def test_a_missing_site_is_credited_with_nothing(model):
    rows = request()
    reply = answer(model, rows[rows["channel"].str.contains("[FT][78]")], {"by": "window"})
    assert reply["start"].unique().tolist() == [0, 5, 10, 15]
    assert set(reply["sites"]) == {4}
    assert not reply["channels"].str.contains("z|O").any()


def test_prompts_replace_the_labels(model):
    own = answer(model, request(), None)
    asked = answer(model, request(), {"prompts": '{"b": "rest", "a": ["mental arithmetic"]}'})
    assert asked["label"].tolist() == ["b", "a", "b", "a"]
    np.testing.assert_allclose(asked["probability"][[1, 0, 3, 2]], own["probability"], atol=1e-5)


def test_a_prompt_that_denies_a_label_means_the_other(model):
    own = answer(model, request(), None)["probability"]
    asked = answer(model, request(), {"prompts": "not rest; rest"})["probability"]
    assert ((asked > 0.5) == (own > 0.5)).all() and (asked - 0.5).abs().min() > 0.05


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(samples=[x[:600] for x in rows["samples"]]), "has no 5 s"),
        (lambda rows: rows.assign(samples=[0 * x for x in rows["samples"]]), "not flat"),
        (lambda rows: rows.assign(samples="Ann Lee"), "not a list of numbers"),
        (lambda rows: rows.assign(rate=50), "rate is outside"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(model, change, message):
    with pytest.raises(InputError, match=message):
        answer(model, change(request(seconds=5)), None)


@pytest.mark.parametrize("text", ["rest", "[1, 2]", '{"a": [], "b": "x"}', "{", "a;" + "b" * 501])
def test_bad_prompts_are_refused(text):
    with pytest.raises(InputError, match="prompts"):
        parse_prompts(text)


def test_reworded_prompts_are_not_among_the_training_descriptions():
    for label, prompts in reworded(["rest", "healthy", "drowsy"], {}, {}).items():
        assert not set(prompts) & set(descriptions([label], ""))


def test_links_are_the_log_covariance_of_the_sites_that_are_there():
    x = torch.randn(1, 4, 640, generator=torch.Generator().manual_seed(0)).cumsum(1)
    x[0, 2] = torch.nan
    theta = np.fft.rfft(x[0, [0, 1, 3]].double().numpy())[:, 20:40]
    expected = logm((theta @ theta.conj().T).real)
    links = FrontEnd(4, shrinkage=1e-9)(x).links[0, :, 1]
    ratios = [float(links[0, 1] / expected[0, 1]), float(links[1, 3] / expected[1, 2])]
    assert ratios[0] == pytest.approx(ratios[1], rel=1e-3)
    assert not links[2].any()


@pytest.mark.parametrize("sites", [("F7", "Fz", "F8", "T7", "T8"), ("F7", "F8", "T7")])
def test_sharing_among_like_sites_is_its_own_adjoint(sites):
    with seeded(0):
        a, b = torch.randn(2, 1, len(sites), 8, len(sites))
    torch.testing.assert_close((shared(a, sites) * b).sum(), (a * shared(b, sites)).sum())


def test_shuffling_moves_the_graph_with_the_channels(cohort):
    graph, x = electrode_graph(cohort.sites), torch.arange(8.0)[:, None].expand(5, 8, 3)
    with seeded(0):
        moved, graphs = augmentation.shuffled(x, graph, share=1)
    for order, own in zip(moved[..., 0].long(), graphs, strict=True):
        assert (order != torch.arange(8)).sum() == 2
        assert torch.equal(own, graph[order][:, order])


def test_cropping_slicing_noise_and_dropout(cohort):
    ramp = torch.arange(1280.0).expand(50, 8, -1)
    wave = torch.sin(2 * torch.pi * 50 * torch.arange(600) / 600).expand(50, 8, -1)
    with seeded(0):
        crops = augmentation.cropped(ramp[..., :640], ramp[..., 640:], 600, anywhere=True)
        spectrum = torch.fft.rfft(augmentation.perturbed(wave, 640, 0.1), norm="forward").abs()
        noise = augmentation.noisy(wave, 0.1) - wave
        kept = ~augmentation.thinned(wave, cohort.sites, 1)[..., 0].isnan()
    assert (crops.diff() == 1).all() and len(crops[:, 0, 0].unique()) > 40
    assert (spectrum.argmax(-1) == 50).all() and 0.04 < (2 * spectrum[:, 0, 50]).std() < 0.15
    assert 0.02 < noise.std() < 0.06
    assert kept.sum(1).min() >= 2 and kept.float().mean() < 0.8


def test_a_long_recording_weighs_no_more_than_a_short_one(cohort):
    rows = cohort.rows
    uneven = cohort.where((rows["label"] == "rest") | (rows["start"] <= 5 * (rows["group"] % 3)))
    totals = pd.Series(uneven.weights.numpy()).groupby(uneven.rows["signal"].to_numpy()).sum()
    np.testing.assert_allclose(totals, totals.iloc[0], rtol=1e-5)


def test_missing_sites_say_nothing_of_the_label(cohort):
    rows = pd.concat([cohort.rows] * 10, ignore_index=True)
    lacking = (rows["label"] == "rest") & (rows["group"] < 4)
    rows.loc[lacking, "sites"] = "F7 F8 T7 T8"
    evened = replace(cohort, rows=rows).evened()
    missing = pd.Series(evened.read(range(len(rows)))[..., 0].isnan().any(1), rows.index)
    assert missing[lacking].all()
    assert missing.groupby(rows["label"]).mean().tolist() == pytest.approx([0.4, 0.4], abs=0.06)


def test_wordings_reach_their_label_in_any_letter_case():
    assert label_prompts(["MDD"], {"mdd": ["depression"]}) == {"MDD": ("depression",)}
    assert reworded(["MDD"], {}, {"Mdd": ["low mood"]}) == {"MDD": ["low mood"]}


def test_no_model_is_scored_on_a_subject_that_it_saw(cohort, words, monkeypatch):
    seen = []

    def spy(windows, *rest):
        seen.append(set(windows.rows["group"]))
        return fit_ph_clip(windows, *rest)

    monkeypatch.setattr("phmodels.eeg.validation.fit_ph_clip", spy)
    rows = Validation(cohort, words, Learning(**QUICK), {}).run("ph-clip")
    assert rows["condition"].value_counts().tolist() == [len(cohort)] * 3
    for fold, taught in enumerate(seen):
        assert taught == set(range(10)) - set(rows["group"][rows["fold"] == fold])


@pytest.mark.parametrize("method", [name for name in CANDIDATES if name != "ph-clip"])
def test_each_baseline_gives_a_trial(cohort, words, method):
    rows = trial(Validation(cohort, words, Learning(**QUICK), {}), method).set_index("fold")
    assert set(rows["condition"]) == {AS_RECORDED}
    assert rows["auroc_low"][POOLED] <= rows["auroc"][POOLED] <= rows["auroc_high"][POOLED]
    assert "net" in method or rows["auroc"][POOLED] > 0.7


@pytest.mark.parametrize("change", ABLATIONS.values(), ids=ABLATIONS)
def test_each_ablation_changes_the_model(cohort, words, model, change):
    network = fit_ph_clip(cohort, words, Learning(**QUICK, **change))
    ours, theirs = (
        n.explain(cohort.read([0, 9]), model.own_labels) for n in (model.network, network)
    )
    assert theirs[0].isfinite().all() and not torch.equal(ours[0], theirs[0])


def test_shuffling_keeps_each_subjects_windows_together(cohort):
    rows = cohort.rows.assign(label=np.where(cohort.rows["group"] < 5, "ill", "well"))
    moved = shuffled(replace(cohort, rows=rows), seed=0).rows
    assert (moved.groupby("group")[["label", "fold"]].nunique() == 1).all(axis=None)
    assert 0 < (moved["label"] != rows["label"]).mean() < 1


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=300)
    scores = (np.eye(3)[truth] + random.normal(size=(300, 3))).round(1)
    rows = pd.DataFrame({"label": truth.astype(str), "scores": list(scores), "group": range(300)})
    expected = [
        metrics.balanced_accuracy_score(truth, scores.argmax(1)),
        metrics.f1_score(truth, scores.argmax(1), average="macro"),
        metrics.roc_auc_score(np.eye(3)[truth], scores),
        metrics.label_ranking_average_precision_score(np.eye(3)[truth], scores),
    ]
    np.testing.assert_allclose(list(measure(rows, list("012")).values()), expected)
    # Five copies of each subject's window are no more evidence than one.
    once, often = (with_intervals(pd.concat([rows] * times), list("012")) for times in (1, 5))
    assert once == pytest.approx(often)
