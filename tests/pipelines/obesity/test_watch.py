from types import SimpleNamespace

import pandas as pd
import pytest

from data_contracts.obesity import HISTORY
from pipelines.obesity.watch import watch


def estimates(year, values):
    rows = [(place, "Q036", "OVERALL", year, v, v - 1.96, v + 1.96, 900) for place, v in values]
    return pd.DataFrame(rows, columns=HISTORY.names)


def test_new_estimates_are_set_beside_the_forecasts_made_a_year_before():
    old = pd.concat([estimates(2020, [("OH", 30.0)]), estimates(2021, [("OH", 31), ("TX", 35)])])
    new = pd.concat([estimates(2022, [("OH", 34.0), ("TX", 33)]), estimates(2023, [("OH", 34.0)])])
    made = new.iloc[:, :4].assign(horizon=[1, 1, 2], forecast=[32, 36, 99])
    since = SimpleNamespace(
        then=SimpleNamespace(read=lambda _: old),
        now=SimpleNamespace(read=lambda _: pd.concat([old, new])),
        arrived=lambda *_: new,
        predict=lambda _: made,
        backtest={"mae": 2.4},
    )
    before, after, [error] = watch(since)
    assert before["yearly change"].tolist() == pytest.approx([1])
    assert after["yearly change"].tolist() == pytest.approx([3, -2, 0])
    assert (error.outcomes, error.value, error.expected) == (2, 2.5, 2.4)
