import pandas as pd
import pytest

from phmodels.metrics import forecast_scores


def test_scores_worked_by_hand():
    rows = pd.DataFrame(
        {"actual": [10, 20, 30], "forecast": [12, 20, 26], "low": [9, 20, 20], "high": [15, 23, 29]}
    )
    assert forecast_scores(rows.assign(naive_error=4)) == pytest.approx(
        {
            "mae": 2,
            "rmse": (20 / 3) ** 0.5,
            "smape": (400 / 22 + 800 / 56) / 3,
            "r2": 0.9,
            "mase": 0.5,
            "coverage": 2 / 3,
            "width": 6,
            "n": 3,
        }
    )
