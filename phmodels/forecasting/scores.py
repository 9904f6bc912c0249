"""Scores of a backtest. Importing this loads no network."""

import pandas as pd

from phmodels.forecasting.task import Task
from phmodels.metrics import forecast_scores


def judged(task: Task, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows at the horizons on which candidates are compared."""
    return rows[rows["horizon"].isin(task.judged)] if task.judged else rows


def scores_by(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """A row of scores for each value of these columns."""
    needed = ["actual", "forecast", "low", "high", "naive_error"]
    groups = rows.groupby(list(columns))[needed]
    return pd.DataFrame(groups.apply(lambda own: pd.Series(forecast_scores(own))))


def validation_loss(task: Task, backtest: pd.DataFrame) -> pd.Series:
    """The geometric mean over horizons. Pooled, one season's luck far ahead would decide."""
    rows = judged(task, backtest[backtest["part"] == "validation"])
    losses = scores_by(rows, "candidate", "horizon")[task.metric].unstack()
    return (losses ** (1 / losses.shape[1])).prod(axis=1)


def leaderboard(task: Task, backtest: pd.DataFrame) -> pd.DataFrame:
    """Each candidate's test scores, best first by `validation_<metric>`, which alone chooses."""
    board = scores_by(judged(task, backtest[backtest["part"] == "test"]), "candidate")
    board.insert(0, f"validation_{task.metric}", validation_loss(task, backtest))
    return board.sort_values(f"validation_{task.metric}", kind="stable")
