import numpy as np
import pandas as pd
import pytest
from scipy.stats import nbinom
from sklearn.metrics import mean_poisson_deviance

from data_contracts.errors import InputError
from phmodels.disaster.counts import Asks, Counts, Futures
from phmodels.disaster.forecast_model import ForecastModel
from phmodels.disaster.forecaster import periods, score_period
from phmodels.disaster.scene import Scene
from phmodels.serving import answer
from tests.phmodels.disaster.conftest import QUICK

pytestmark = pytest.mark.xdist_group("disaster-models")


@pytest.fixture(scope="module")
def counts(events):
    return Counts(Scene(events, 8))


@pytest.fixture(scope="module")
def model(counts):
    return ForecastModel.fit(["get"], {"usgs": counts}, QUICK)["get"]


def test_it_finds_the_true_rates_and_starts_after_the_newest_month(model, events):
    reply = answer(model, events, {"horizon": 12})
    assert reply["period"].tolist() == [f"2018-{month:02}" for month in range(1, 13)] * 2
    assert reply["horizon"].tolist() == list(range(1, 13)) * 2
    monthly = 2400 / 2900 * 30.44
    rates = reply.groupby("area")["expected"].mean().to_dict()
    assert rates == pytest.approx({"CA": 0.75 * monthly, "HTI": 0.25 * monthly}, rel=0.1)
    assert (reply["low"] < reply["expected"]).all()
    assert (reply["expected"] < reply["high"]).all()


def test_a_forecast_uses_nothing_from_its_origin_on(model, counts, events):
    asks = Asks(np.array([counts.first + 48]), np.array([2]))
    cut = Counts(Scene(events[events["time"] < "2014-01-01"], 8))
    whole, early = (model.forecasters["usgs"].futures("get", own, asks) for own in (counts, cut))
    np.testing.assert_allclose(whole.rate, early.rate, rtol=1e-5)


def test_the_backtest_gives_poisson_deviance_and_intervals_that_hold(counts):
    rows, months = score_period(counts, "test", QUICK), np.array(periods(counts, QUICK)["test"])
    asks, totals = Asks(months, np.ones_like(months)), rows.groupby("candidate").sum()
    rates = counts.rates(asks)["seasonal-mean"]
    expected = mean_poisson_deviance(counts.actual(asks).ravel(), rates.ravel())
    assert (totals["deviance"] / totals["cells"])["seasonal-mean"] == pytest.approx(expected, 1e-4)
    assert (totals["covered"] / totals["cells"])["get"] > 0.85


def test_the_seasonal_mean_by_hand(events):
    times = pd.to_datetime(["2010-01-05", "2010-01-20", "2011-01-10", "2011-12-31"])
    counts = Counts(Scene(events[:4].assign(time=times, began=times, area="CA"), 8))
    rates = counts.rates(Asks(np.array([counts.last + 1]), np.array([1])))
    assert rates["seasonal-mean"].item() == pytest.approx((3 + rates["poisson"].item()) / 3)
    assert rates["poisson"].item() == pytest.approx(4 / 24, rel=0.15)


@pytest.mark.parametrize("share", [0.05, 0.95])
def test_one_futures_quantiles_are_the_negative_binomials(share):
    rate = np.array([0.001, 0.3, 4, 250])
    found = Futures(rate[None], np.array(2.0)).quantile(share)
    assert found.tolist() == nbinom.ppf(share, 2, 2 / (2 + rate)).tolist()


def test_too_little_history_is_refused(model, events):
    with pytest.raises(InputError, match="Too little history"):
        answer(model, events[:10], None)
