import math

import numpy as np
import pandas as pd
import pytest

from phmodels.anomaly.baselines import Ears, Poisson
from phmodels.anomaly.features import Context
from phmodels.anomaly.protocols import nab_scores, outbreak_scores
from phmodels.anomaly.series import as_series, by_stream
from phmodels.anomaly.settings import AnomalySettings
from tests.phmodels.anomaly.conftest import stream
from tests.support.homes import real


def z_scores(detector, rows):
    return detector(AnomalySettings()).judge(Context(as_series(rows), 2), "up").strength


def nab(**scores):
    """Streams of 1,000 readings with a window over 400 to 499, and scores at some positions."""
    frames = [stream(np.zeros(1000), name=name).assign(score=0.0) for name in scores]
    for rows, own in zip(frames, scores.values(), strict=True):
        rows.loc[list(own), "score"] = list(own.values())
    rows, window = pd.concat(frames), tuple(frames[0]["time"][[400, 499]])
    return nab_scores(rows.assign(alert=rows["score"] > 0), {name: [window] for name in scores})


def sigmoid(position):
    return 2 / (1 + math.exp(5 * position)) - 1


def test_nab_gives_100_to_the_earliest_detection_and_0_to_none():
    assert nab(a={400: 1.0})["nab"] == pytest.approx(100)
    assert nab(a={})["nab_of_alerts"] == 0


def test_nab_by_hand():
    # 149 is in the probation, 470 is a second detection, and 520 is soon after the window.
    scores = nab(a=dict.fromkeys([149, 150, 450, 470, 520], 1.0), b={})
    raw = sigmoid(-0.5) / sigmoid(-1) - 0.11 + 0.11 * sigmoid(21 / 99) - 1
    assert scores["nab_of_alerts"] == pytest.approx(100 * (raw + 2) / 4)


def test_nab_takes_one_threshold_for_all_streams():
    scores = nab(a={400: 5.0, 200: 3.0, 210: 1.0}, b={400: 2.0})
    assert (scores["windows_found"], scores["false_alarms"]) == (2, 1)
    assert scores["nab"] == pytest.approx(100 * (4 - 0.11) / 4)


def test_ears_and_poisson_by_hand():
    rows = stream([1, 2, 3, 4, 5, 6, 7, 50, 12, 20])
    assert z_scores(Ears, rows)[-1] == pytest.approx((20 - 4) / math.sqrt(28 / 6))
    assert z_scores(Poisson, rows)[-1] == pytest.approx((20 - 10) / math.sqrt(10))
    assert z_scores(Ears, stream([0] * 9 + [2]))[-1] == 4


def test_ears_gives_its_reference_scores_on_rki():
    rows = pd.read_csv(real("streams/rki_outbreaks.csv"), parse_dates=["time"])
    scored = pd.concat(own.assign(score=z_scores(Ears, own)) for _, own in by_stream(rows))
    scores = outbreak_scores(scored.assign(alert=scored["score"] > 3), recall=0.2)
    assert (round(scores["ap"], 2), round(scores["recall_of_alerts"], 2)) == (0.18, 0.21)
    assert scores["false_alerts"] == 84
