"""Scores of a backtest. Importing this loads no network."""

import pandas as pd

from phmodels.metrics import forecast_scores


def leaderboard(backtest: pd.DataFrame, horizon: int = 1) -> pd.DataFrame:
    """Each candidate's test scores, best `validation_mae` first: that alone picks the champion."""
    rows = backtest[backtest["horizon"] == horizon]
    test = rows[rows["part"] == "test"].groupby("candidate")
    board = pd.DataFrame.from_dict({name: forecast_scores(own) for name, own in test}, "index")
    board.insert(0, "validation_mae", validation_error(rows))
    return board.sort_values("validation_mae", kind="stable").rename_axis("candidate")


def validation_error(rows: pd.DataFrame) -> pd.Series:
    """Each candidate's mean absolute error on the validation years."""
    rows = rows[rows["part"] == "validation"]
    return (rows["forecast"] - rows["actual"]).abs().groupby(rows["candidate"]).mean()
