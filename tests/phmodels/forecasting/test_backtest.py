from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phmodels.forecasting.backtest import Fold, backtest
from phmodels.forecasting.intervals import Intervals
from phmodels.forecasting.scores import leaderboard
from phmodels.forecasting.task import Task

TASK = Task(("place",), "date", naive="last", metric="rmse")
DATES = pd.date_range("2020-01-04", periods=12, freq="7D")
PARTS = dict.fromkeys(DATES[4:8], "validation") | dict.fromkeys(DATES[8:], "test")
FOLDS = [Fold(DATES[3:7]), Fold(DATES[7:11], refit=False)]


class Carry:
    def __init__(self, values):
        self.values, self.fits = values, []

    def fit(self, until):
        self.fits.append(until)

    def forecast(self, origins):
        steps = pd.DataFrame({"horizon": [1, 2], "spread": 1.0})
        rows = self.values[self.values["date"].isin(origins)].merge(steps, how="cross")
        rows["date"] += pd.to_timedelta(7 * rows["horizon"], "D")
        last = rows.assign(candidate="last", forecast=rows.pop("value"))
        return pd.concat([last, last.assign(candidate="zero", forecast=0.0)])


def walks(later=0):
    values = np.random.default_rng(0).normal(0, 2, (12, 200)).cumsum(0)
    values[8:] += later
    wide = pd.DataFrame(values, DATES.rename("date")).rename_axis(columns="place")
    return wide.stack().rename("value").reset_index()


def run(values):
    forecaster = Carry(values)
    return backtest(TASK, forecaster, values, PARTS, FOLDS), forecaster.fits


def test_a_random_walk_gets_the_scores_of_theory():
    rows, fits = run(walks())
    board = leaderboard(replace(TASK, judged=(1,)), rows)
    assert fits == [DATES[3]]
    assert list(board.index) == ["last", "zero"]
    scores = board.loc["last", ["rmse", "mase", "coverage", "width", "n"]]
    assert scores.tolist() == pytest.approx([2, 1, 0.9, 2 * 2 * 1.645, 800], rel=0.06)


def test_each_indicator_is_scaled_by_its_own_changes():
    small = walks().assign(indicator="share")
    both = pd.concat([small, small.assign(indicator="count", value=small["value"] * 1000)])
    task = replace(TASK, series=("place", "indicator"))
    scales = backtest(task, Carry(both), both, PARTS, FOLDS).groupby("indicator")["naive_error"]
    assert scales.mean().tolist() == pytest.approx([1596, 1.596], rel=0.05)  # 2 * sqrt(2 / pi)


def test_an_interval_knows_nothing_after_its_origin():
    before, after = (
        run(walks(later))[0].query("date == @DATES[8] and horizon == 1") for later in (0, 50)
    )
    pd.testing.assert_frame_equal(before.drop(columns="actual"), after.drop(columns="actual"))


def test_skewed_ends_are_set_apart_and_bounded():
    task = replace(TASK, skewed=True, bounds=(0, 100))
    errors = pd.DataFrame({"actual": range(101), "forecast": 20, "spread": 5, "horizon": 2})
    made = pd.DataFrame({"forecast": [10.0, -4], "spread": [1, 2], "horizon": [1, 3]})
    ends = Intervals.calibrate(task, errors).around(task, made)[["low", "forecast", "high"]]
    np.testing.assert_allclose(ends, [[7, 10, 25], [0, 0, 30]])


def test_widening_holds_within_a_series_and_not_between_them():
    made = pd.DataFrame({"forecast": 0.0, "spread": [3, 2, 1, 2], "horizon": [1, 2, 1, 2]})
    ends = Intervals(below=[1], above=[1]).around(replace(TASK, widening=True), made)
    assert ends["high"].tolist() == [3, 3, 1, 2]
