import pandas as pd

from data_contracts.obesity import HISTORY
from phmodels.obesity.paper import cleaned, paper_features


def series(values):
    rows = [("OH", "Q036", "OVERALL", year, v, v - 1, v + 1, 100) for year, v in values.items()]
    return pd.DataFrame(rows, columns=HISTORY.names)


def test_only_the_leaking_features_give_the_target_away():
    values = series({2011: 20.0, 2012: 23.0, 2013: 21.0, 2014: 28.0})
    sound, leaking = (paper_features(values, leak).set_index("year") for leak in (False, True))
    assert sound.loc[2014, ["lag_1", "diff_1", "mean_3", "value"]].tolist() == [21, -2, 64 / 3, 28]
    assert leaking.loc[2014, ["lag_1", "diff_1", "mean_3", "value"]].tolist() == [21, 7, 24, 28]


def test_the_preset_puts_the_earlier_years_mean_in_gaps_and_for_outliers():
    values = series({2011: 20.0, 2012: 22.0, 2014: 24.0, 2015: 60.0, 2016: 25.0})
    assert cleaned(values, until=2014)["value"].tolist() == [20, 22, 22, 24, 22, 25]
