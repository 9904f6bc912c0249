import numpy as np
import pandas as pd
import pytest

from data_contracts.errors import InputError
from data_contracts.surveillance import BACKTEST
from phmodels.forecasting.explanation import Explanation
from phmodels.serving import answer
from phmodels.surveillance.candidates import CANDIDATES, NAIVE
from phmodels.surveillance.model import SurveillanceModel
from tests.phmodels.surveillance.conftest import EDGES, forecaster_of

PLAIN = {"reasons": False}


@pytest.fixture(scope="module")
def models(rows):
    return SurveillanceModel.fit(forecaster_of(rows), EDGES, BACKTEST.empty())


@pytest.mark.parametrize("candidate", CANDIDATES)
def test_shap_values_add_up_to_the_forecast(models, rows, candidate):
    reply = answer(models[candidate], rows, None)
    found = Explanation.read(reply["explanation"])
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), reply["forecast"], atol=0.011)
    assert reply["reasons"].str.contains("to start").all()
    if candidate == NAIVE:
        assert list(found.values.columns[found.values.any()]) == ["last week"]


def test_a_saved_model_answers_alike_whatever_the_rows_order(models, rows, tmp_path):
    models["ensemble"].save(tmp_path)
    loaded = answer(SurveillanceModel.load(tmp_path), rows.sample(frac=1, random_state=0), PLAIN)
    pd.testing.assert_frame_equal(loaded, answer(models["ensemble"], rows, PLAIN))
    lowest = loaded.groupby("indicator")["low"].min()
    assert lowest["admissions"] >= 0 > lowest["temperature"]
    assert ((loaded["low"] <= loaded["forecast"]) & (loaded["forecast"] < loaded["high"])).all()


@pytest.mark.parametrize("silent", [3, 60])
def test_a_series_that_stopped_is_flagged_and_less_sure(models, rows, silent):
    last = rows["date"].unique()[-1 - silent]
    cut = rows[(rows["location"] != "district 2") | (rows["date"] <= last)]
    before, after = (answer(models["healthnet"], table, PLAIN) for table in (rows, cut))
    stopped = after[after["stopped"]].query("indicator == 'admissions' and horizon == 1")
    assert stopped[["location", "last_reported"]].to_numpy().tolist() == [["district 2", last]]
    width, usual = (
        ((r["high"] - r["low"]) / r["forecast"])[stopped.index] for r in (after, before)
    )
    assert (width > usual).all()


def test_a_new_location_is_forecast_at_its_own_level(models, rows):
    own = rows.query("location == 'district 5' and indicator == 'admissions'")
    known = answer(models["ensemble"], own, PLAIN)
    new = answer(models["ensemble"], own.assign(location="new", value=100 * own["value"]), PLAIN)
    np.testing.assert_allclose(new["forecast"], 100 * known["forecast"], rtol=0.25)


def test_requests_that_cannot_be_answered_say_why(models, rows):
    for table, params, message in (
        (rows, {"horizon": 5}, "horizon must be from 1 to 4 weeks"),
        (rows.assign(value=np.nan), {}, "no row has a value of admissions or temperature"),
        (rows[rows["date"].dt.day <= 7], {}, "needs a value for each week"),
    ):
        with pytest.raises(InputError, match=message):
            answer(models[NAIVE], table, params)
