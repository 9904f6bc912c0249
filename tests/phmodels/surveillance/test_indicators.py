"""Indicators that start late, that only the nation reports, or that have a ceiling."""

import numpy as np
import pandas as pd
import pytest

from data_contracts.surveillance import BACKTEST
from phmodels.serving import answer
from phmodels.surveillance.candidates import REGRESSION
from phmodels.surveillance.model import SurveillanceModel
from phmodels.surveillance.panel import chosen_indicators
from pipelines.surveillance.sample import epidemics, sample_panel
from tests.phmodels.surveillance.conftest import EDGES, forecaster_of

WIDE = sample_panel(6, 160).replace({"district 6": "US"})
OTHER = pd.Series(np.random.default_rng(0).poisson(300 * epidemics(6, 160, 5)).ravel())


def long(**others):
    return WIDE.assign(**others).melt(["location", "date"], var_name="indicator")


def from_week(week):
    return OTHER.where(WIDE["date"] >= WIDE["date"][week])


def backtest_of(indicator, rows):
    made = forecaster_of(rows, REGRESSION).backtest()
    return made[(made["indicator"] == indicator) & (made["part"] == "test")]


def forecasts_of(indicator, rows, **settings):
    forecaster = forecaster_of(rows, REGRESSION, **settings)
    model = SurveillanceModel.fit(forecaster, EDGES, BACKTEST.empty())[REGRESSION]
    return answer(model, rows, {"reasons": False}).query(f"indicator == '{indicator}'")


def test_an_indicator_that_starts_late_leaves_the_others_intervals_alone():
    alone, beside = (backtest_of("admissions", long(**more)) for more in ({}, {"a": from_week(70)}))
    np.testing.assert_allclose(beside[["low", "high"]], alone[["low", "high"]], rtol=0.01)
    assert chosen_indicators(long(a=from_week(70)), []) == ["admissions", "a"]


def test_an_indicator_of_three_weeks_is_not_sure_of_itself():
    made = forecasts_of("new", long(new=from_week(157)))
    assert (made["high"] > 1.5 * made["forecast"]).all()


def test_an_indicator_that_only_the_nation_reports_is_learned_and_scored():
    made = backtest_of("national", long(national=OTHER.where(WIDE["location"] == "US")))
    assert set(made["location"]) == {"US"}
    assert made["actual"].between(made["low"], made["high"]).mean() == pytest.approx(0.9, abs=0.12)


@pytest.mark.parametrize(
    ("name", "named", "is_capped"),
    [("full_percent", [], True), ("full", ["full"], True), ("full", [], False)],
)
def test_only_a_percentage_stops_at_100(name, named, is_capped):
    rising = np.minimum(100, np.tile(np.linspace(60, 101, 160), 6) + OTHER / 200)
    made = forecasts_of(name, long(**{name: rising}), percentages=named)
    assert (made[["forecast", "high"]].max(axis=None) == 100) == is_capped
