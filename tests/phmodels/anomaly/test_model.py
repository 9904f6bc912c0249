import json

import numpy as np
import pandas as pd
import pytest

from data_contracts.errors import InputError
from phmodels.anomaly.candidates import CANDIDATES
from phmodels.anomaly.model import StreamModel, history_needed
from phmodels.serving import answer
from tests.phmodels.anomaly.conftest import daily_cycle, stream

pytestmark = pytest.mark.xdist_group("anomaly-models")


def assert_same(first, second):
    first, second = (rows.reset_index(drop=True) for rows in (first, second))
    pd.testing.assert_frame_equal(first, second, atol=1e-5)


@pytest.mark.parametrize("candidate", CANDIDATES)
@pytest.mark.parametrize("cut", [9, 40, 600])
def test_later_readings_never_change_an_earlier_reply(models, candidate, cut):
    rows = stream(daily_cycle(900).round())
    # The future is of another size, sign, grain and cadence, and another stream joins in.
    future = rows[cut:].assign(value=-1e6 * np.pi, time=rows["time"] + pd.Timedelta("401D 7min"))
    changed = pd.concat([rows[:cut], future, stream(np.arange(50), name="b")])
    expected = answer(models[candidate], rows[:cut], None)
    for request in (rows, changed):
        assert_same(answer(models[candidate], request, None)[:cut], expected)


def test_one_new_reading_needs_only_a_bounded_history(model):
    needed = history_needed(model.settings)
    values = daily_cycle(needed + 4000, per_day=288)
    values[[100, 3900]], values[-1] = 900, 75
    rows = stream(values, "5min")
    since = {"since": str(rows["time"].iloc[-2])}
    from_all = answer(model, rows, None).tail(1)
    assert from_all["alert"].item()
    assert_same(answer(model, rows.tail(needed + 1), since), from_all)


def test_scoring_in_pieces_changes_nothing(model, monkeypatch):
    rows = stream(daily_cycle(700))
    whole = answer(model, rows, None)
    monkeypatch.setattr("phmodels.anomaly.model._PIECE", 300)
    assert_same(answer(model, rows, None), whole)


@pytest.mark.parametrize("candidate", CANDIDATES)
def test_a_saved_model_gives_the_same_reply(models, candidate, tmp_path):
    models[candidate].save(tmp_path)
    rows = stream(daily_cycle(100))
    assert_same(
        answer(StreamModel.load(tmp_path), rows, None), answer(models[candidate], rows, None)
    )


def test_an_alert_says_what_was_seen_and_what_was_expected(model):
    values = np.tile([40.0, 42, 38, 41, 39], 12)
    values[-1] = 1250
    reply = answer(model, stream(values, "D"), None)
    assert list(reply.index[reply["alert"]]) == [59]
    last = reply.iloc[-1]
    assert last["low"] < 40 < last["high"] < 50
    assert last["reasons"].startswith(f"Saw 1,250, expected {round(last['expected'], 1):g} (")
    assert reply["reasons"][0].startswith("Not judged")
    assert reply["reasons"][58] == ""


def test_the_forecast_follows_the_season_and_its_range_holds_most_readings(model):
    reply = answer(model, stream(daily_cycle(1500)), None)[200:]
    assert (reply["value"] - reply["expected"]).abs().mean() < 1.2  # the last value misses by 1.9
    assert 0.8 < reply["value"].between(reply["low"], reply["high"]).mean() < 0.99


def test_a_midday_value_at_midnight_is_an_anomaly(model):
    values = daily_cycle(1003)
    values[-1] = 58  # the cycle is at 40 here, and reaches 60
    assert answer(model, stream(values), None)["alert"].iloc[-1]


def test_the_unit_of_a_sensor_makes_no_difference(model):
    values = daily_cycle(400)
    scores = [answer(model, stream(v), None)["score"] for v in (values, 1e-4 * values + 0.03)]
    assert np.allclose(*scores, atol=0.01)


def test_false_alarms_follow_the_budget(model):
    random = np.random.default_rng(1)
    rows = pd.concat(stream(random.poisson(30, 500), "D", name) for name in "abcdefgh")
    strict, loose = (
        answer(model, rows, {"false_alarm_share": share, "false_alarms_per_year": 365.0})
        for share in (0.01, 0.1)
    )
    assert strict["threshold"].to_numpy() == pytest.approx(2)
    assert 0 < strict["alert"].mean() <= 0.01
    assert loose["alert"].mean() == pytest.approx(0.1, rel=0.5)


def test_the_yearly_budget_sets_a_fast_streams_threshold(model):
    reply = answer(model, stream(daily_cycle(30)), {"false_alarms_per_year": 8.766})
    assert reply["threshold"].iloc[-1] == pytest.approx(3)  # 8,766 hours in a year


def test_an_incident_alerts_at_its_start_and_not_at_each_reading(model):
    values = daily_cycle(3000, per_day=288)
    values[2900:2960] += 40
    alerts = np.flatnonzero(answer(model, stream(values, "5min"), None)["alert"][2800:]) + 2800
    assert alerts[0] == 2900
    assert len(alerts) <= 3


def test_direction_leaves_out_the_other_side(model):
    values = daily_cycle(500)
    values[[300, 450]] = 0, 100
    for direction, expected in {"both": [1, 1], "up": [0, 1], "down": [1, 0]}.items():
        reply = answer(model, stream(values), {"direction": direction})
        assert list(reply["alert"][[300, 450]]) == expected


@pytest.mark.parametrize("level", [0, 7, -2.5, 1e25])
def test_a_constant_stream_is_quiet_until_it_moves(model, level):
    reply = answer(model, stream([level] * 200 + [2 * level + 20], "D"), None)
    assert np.isfinite(reply["score"]).all()
    assert list(reply.index[reply["alert"]]) == [200]


def test_row_order_makes_no_difference_and_a_blank_is_no_zero(model):
    rows = stream(daily_cycle(120))
    blanked = rows.assign(value=rows["value"].mask(rows.index == 60)).sample(frac=1, random_state=0)
    assert_same(answer(model, blanked, None), answer(model, rows.drop(60), None))


def test_since_may_differ_by_stream(model):
    rows = pd.concat(stream(daily_cycle(30), "D", name) for name in "abc")
    since = json.dumps({"a": "2020-02-02", "b": "2020-02-04T01:00+01:00"})
    assert answer(model, rows, {"since": since})["stream"].value_counts().to_dict() == {
        "a": 2,
        "c": 30,
    }
    assert answer(model, rows, {"since": "2030-01-01"}).empty


@pytest.mark.parametrize(
    ("values", "params", "message"),
    [
        ([1] * 8, {}, "Too little history"),
        ([1] * 20 + [np.inf], {}, "value is outside"),
        ([1] * 20, {"since": "last week"}, "since must be a time"),
        ([1] * 20, {"false_alarms_per_year": 0.0}, "false_alarms_per_year"),
        ([1] * 20, {"direction": "sideways"}, "direction"),
    ],
)
def test_a_bad_request_names_its_fault(model, values, params, message):
    with pytest.raises(InputError, match=message):
        answer(model, stream(values), params)
