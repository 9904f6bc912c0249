import numpy as np
import pandas as pd
import pytest

from data_contracts.errors import InputError
from phmodels.forecasting.scores import leaderboard, over_horizons
from phmodels.surveillance.candidates import LAST_YEAR, NAIVE, PAPER, REGRESSION, TASK
from phmodels.surveillance.experiments import ENCODERS, WITHOUT_ACAM, Experiments
from phmodels.surveillance.settings import SurveillanceSettings
from pipelines.surveillance.sample import sample_panel
from tests.phmodels.surveillance.conftest import EDGES, forecaster_of


def long(wide):
    return wide.rename(columns={"admissions": "value"}).assign(indicator="cases")


def test_changing_the_future_moves_no_forecast(rows):
    origin = rows["date"].unique()[90]
    late = rows[(rows["location"] != "district 4") | (rows["date"] >= rows["date"].unique()[80])]
    changed = late.assign(value=late["value"].where(late["date"] <= origin, -7 * late["value"]))
    made = []
    for table in (late, changed):
        forecaster = forecaster_of(table)
        forecaster.fit(rows["date"].unique()[70])
        made.append(forecaster.forecast([origin]))
    assert len(made[0]) == 6 * 5 * 2 * 4
    assert np.isfinite(made[0][["forecast", "spread"]]).all(axis=None)
    pd.testing.assert_frame_equal(*made)


def test_the_baselines_are_the_values_they_are_named_for(rows):
    made = forecaster_of(rows, NAIVE, LAST_YEAR).backtest()
    back = made["horizon"].where(made["candidate"] == NAIVE, 52)
    then = made.assign(date=made["date"] - pd.to_timedelta(7 * back, "D")).merge(rows, how="left")
    np.testing.assert_allclose(then["forecast"], then["value"], rtol=1e-5)
    test = made[made["part"] == "test"]
    assert (test.groupby("horizon").size() == 2 * 5 * 2 * 39).all()  # 30% of 130 weeks
    assert made.loc[made["part"] == "validation", "date"].max() < test["date"].min()


def test_learning_beats_the_last_value_with_honest_intervals():
    forecaster = forecaster_of(long(sample_panel(8, 420)), NAIVE, REGRESSION, horizon=8, window=52)
    board = leaderboard(TASK, forecaster.backtest())
    assert board["rmse"][REGRESSION] < 0.6 * board["rmse"][NAIVE]
    assert 0.85 < board["coverage"][REGRESSION] < 0.95


@pytest.mark.parametrize(("frequency", "periods"), [("YS", 12), ("MS", 40)])
def test_short_yearly_and_monthly_panels_follow_a_trend(frequency, periods):
    dates = pd.date_range("2005", periods=periods, freq=frequency)
    rows = pd.DataFrame(
        [
            (name, date, start + at)
            for name, start in (("A", 200), ("B", 300))
            for at, date in enumerate(dates)
        ],
        columns=["location", "date", "value"],
    ).assign(indicator="share")
    forecaster = forecaster_of(rows, horizon=15)
    made = forecaster.backtest()
    assert made["horizon"].max() == periods // 4
    board = leaderboard(TASK, made)
    assert board["rmse"][REGRESSION] < 0.6 * board["rmse"][NAIVE]
    assert np.isfinite(board["rmse"]).all()


def test_too_short_a_history_is_refused(rows):
    with pytest.raises(InputError, match="at least 10 weeks; the table has 9"):
        forecaster_of(rows[rows["date"] < rows["date"].unique()[9]])


def test_a_large_panel_is_scored_on_a_sample():
    forecaster = forecaster_of(long(sample_panel(40, 60)), NAIVE, most_scored=1000)
    made = forecaster.backtest()
    assert len(made) <= 1000
    assert made["location"].nunique() == 4


def test_every_encoder_gives_forecasts_of_its_own(rows):
    sums = set()
    for changes in ENCODERS.values():
        forecaster = forecaster_of(rows, PAPER, **changes)
        forecaster.fit(forecaster.panel.dates[20])
        sums.add(forecaster.forecast([forecaster.panel.dates[30]])["forecast"].sum())
    assert len(sums) == 6
    assert np.isfinite(list(sums)).all()


def test_acam_halves_the_harm_of_spikes():
    lab, extra = Experiments(long(sample_panel(12, 210)), EDGES), []
    quick = {"window": 13, "horizon": 2, "training": {"epochs": 2, "batch_size": 120}}
    for network in ({}, WITHOUT_ACAM):
        settings = SurveillanceSettings(**quick, **network, corruption={"gaps": 0, "spikes": 0.05})
        scores = lab.robustness(settings).mean()
        extra.append(scores["damaged"] - scores["intact"])
    assert 0 < extra[0] < extra[1] / 2


def test_near_horizons_count_more_in_choosing_a_champion():
    losses = pd.DataFrame({1: [1.0, 8.0], 2: [8.0, 1.0]}, index=["near", "far"])
    assert over_horizons(losses).to_dict() == pytest.approx({"near": 2, "far": 4})
