import numpy as np
import pandas as pd
import pytest

from data_contracts.obesity import HISTORY
from phmodels.obesity.features import build_features
from phmodels.obesity.years import feature_years


def one_series(values):
    rows = [("OH", "Q036", "OVERALL", y, v, v - 1, v + 2, 10 * y) for y, v in values.items()]
    history = pd.DataFrame(rows, columns=HISTORY.names)
    return lambda year: build_features(history, [year]).iloc[0]


def test_features_worked_by_hand():
    row = one_series({2011: 99, 2012: 20, 2013: 22, 2014: 23, 2015: 26, 2016: 34, 2017: 77})(2017)
    assert row["lag_1":"last_value"].to_dict() == pytest.approx(
        {
            "lag_1": 34,
            "lag_2": 26,
            "diff_1": 8,
            "diff_2": 5,
            "mean_3": 83 / 3,
            "mean_5": 25,
            "sample_size": 20160,
            "interval_width": 3,
            "last_value": 34,
        }
    )


@pytest.mark.parametrize("gap", [{}, {2014: np.nan}], ids=["absent", "suppressed"])
def test_a_gap_is_not_closed_up(gap):
    features = one_series({2012: 20, 2013: 22, 2015: 30} | gap)
    after, during = features(2016), features(2015)
    assert (after["lag_1"], after["mean_3"]) == (30, 26)
    assert after[["lag_2", "diff_1", "diff_2"]].isna().all()
    assert (during["lag_2"], during["last_value"]) == (22, 22)
    assert during[["lag_1", "sample_size", "interval_width"]].isna().all()


def test_years_run_to_the_first_unpublished_one(history):
    assert feature_years(history) == range(2015, 2023)
