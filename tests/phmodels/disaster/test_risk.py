import json

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import norm

from data_contracts.errors import InputError
from phmodels.disaster.graph import CANDIDATES
from phmodels.disaster.policy import log_exposure, sample_signals
from phmodels.disaster.risk_backtest import calibrated, folds, ranking_scores, score_fold
from phmodels.disaster.risk_model import RiskModel
from phmodels.disaster.scene import Scene
from phmodels.serving import answer
from tests.phmodels.disaster.conftest import QUICK

pytestmark = pytest.mark.xdist_group("disaster-models")
NUMBERS = ["probability", "priority", "surprise"]


@pytest.fixture(scope="module")
def scene(events):
    return Scene(events, QUICK.network.neighbours)


@pytest.fixture(scope="module")
def model(scene):
    backtest = calibrated([score_fold(scene, fold, QUICK) for fold in folds(scene, QUICK)])
    return RiskModel.fit(["get"], {"usgs": scene}, backtest, QUICK)["get"]


def scored(model, rows, policy=None, **params):
    params["policy"] = json.dumps(policy or {})
    return answer(model, rows, params).set_index("event_id").sort_index()


def test_every_fold_learns_only_from_earlier_events(scene):
    found = folds(scene, QUICK.model_copy(update={"folds": 3}))
    assert [fold.part for fold in found] == ["validation"] * 3 + ["test"]
    assert all(fold.known.max() < fold.scored.min() for fold in found)
    assert (np.diff(np.concatenate([fold.scored for fold in found])) == 1).all()


def test_precision_is_read_where_recall_first_reaches_four_fifths():
    scores = ranking_scores([1, 0, 1, 1, 0, 1, 0, 1], np.arange(8, 0, -1))
    assert scores["precision"] == pytest.approx(4 / 6)
    assert scores["ap"] == pytest.approx((1 + 2 / 3 + 3 / 4 + 4 / 6 + 5 / 8) / 5)


def test_probabilities_are_near_the_true_ones_and_reasons_name_the_cause(model, events):
    reply, truth = scored(model, events), norm.cdf((events["magnitude"] - 6) / 0.3)
    assert np.abs(reply["probability"] - truth).mean() < 0.04
    largest = reply.iloc[events["magnitude"].argmax()]
    assert largest["reasons"].startswith("Raised by: its size")
    assert "Earlier events: e" in largest["reasons"]
    assert largest["surprise"] > 0.99


def test_later_events_never_change_an_earlier_score(model, events):
    early = scored(model, events[:700])
    later = events[700:900].assign(magnitude=9.0, time=events["time"][699])  # the same instant, too
    both = scored(model, pd.concat([events[:700], later, events[900:1200]]))[:700]
    pd.testing.assert_frame_equal(both[NUMBERS], early[NUMBERS], atol=2e-6, rtol=1e-5)


def test_one_new_event_needs_only_a_bounded_history(model, events):
    dense = events.assign(time=events["time"][0] + (events["time"] - events["time"][0]) / 20)
    whole = scored(model, dense)[-1:]
    bounded = scored(model, dense[-3 * CANDIDATES - 1 :], since=str(dense["time"].max()))
    pd.testing.assert_frame_equal(bounded, whole, atol=2e-6, rtol=1e-5)


@pytest.mark.parametrize(
    ("policy", "factor"),
    [
        ({"zones": [{"area": "HTI", "weight": 4}]}, 4),
        ({"zones": [{"polygon": [[-80, 10], [-65, 10], [-65, 25], [-80, 25]]}]}, 3),
        ({"shelters": [{"latitude": 18, "longitude": -73, "radius_km": 900}]}, 0.7),
        ({"closed_routes": [{"path": [[-90, 18], [-60, 18]], "radius_km": 600}]}, 1.5),
        ({"zones": [{"area": "HTI", "weight": 1.02}]}, 1.02),
        ({"zones": [{"area": "HTI", "end": "2009-12-31"}]}, 1),
    ],
)
def test_a_policy_moves_priority_as_asked_and_nothing_else(model, events, policy, factor):
    weights = {name: tensor.clone() for name, tensor in model.salvage.state_dict().items()}
    before, after = scored(model, events[:200]), scored(model, events[:200], policy)
    ratio, inside = after["priority"] / before["priority"], before["area"] == "HTI"
    likely = inside & (before["probability"] > 0.01)  # the reply rounds
    assert np.log(ratio[likely]).tolist() == pytest.approx(
        [np.log(factor)] * likely.sum(), rel=0.15
    )
    assert after["priority"][~inside].equals(before["priority"][~inside])
    assert after[["probability", "surprise"]].equals(before[["probability", "surprise"]])
    torch.testing.assert_close(model.salvage.state_dict(), weights, atol=0, rtol=0)


def test_a_weight_favours_the_places_that_have_that_need(model, events):
    rows = events[:200].assign(vulnerability=np.where(events["area"][:200] == "HTI", 0.9, 0.1))
    before, after = (scored(model, rows, {"weights": {"vulnerability": w}}) for w in (0, 5))
    gain = (after["priority"] / before["priority"]).groupby(before["area"]).median()
    assert gain.to_dict() == pytest.approx({"CA": 2.5 / 2, "HTI": 6.5 / 2}, rel=0.15)


def test_salvage_follows_policies_that_it_has_not_seen(model):
    rng = np.random.default_rng(99)
    signals, latent = sample_signals(500, rng), rng.normal(size=(500, 8)).astype(np.float32)
    error = np.log(model.salvage.exposure(latent, signals)) - log_exposure(signals)
    assert np.abs(error).mean() < 0.1


def test_a_source_that_was_not_learned_is_refused(model, events):
    with pytest.raises(InputError, match="learned from usgs, not from fema"):
        scored(model, events[:3].assign(source="fema"))
