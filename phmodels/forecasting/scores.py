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


def over_horizons(losses: pd.DataFrame) -> pd.Series:
    """A column for each horizon → their geometric mean, weighted by 1 / horizon.

    Errors h steps ahead overlap, and so hold about 1 / h of the evidence. Pooled, one season's luck
    far ahead would decide.
    """
    weights = 1 / losses.columns.to_numpy(float)
    return (losses ** (weights / weights.sum())).prod(axis=1)


def validation_loss(task: Task, backtest: pd.DataFrame) -> pd.Series:
    rows = judged(task, backtest[backtest["part"] == "validation"])
    return over_horizons(scores_by(rows, "candidate", "horizon")[task.metric].unstack())


def leaderboard(task: Task, backtest: pd.DataFrame) -> pd.DataFrame:
    """Each candidate's test scores, best first by `validation_<metric>`, which alone chooses."""
    board = scores_by(judged(task, backtest[backtest["part"] == "test"]), "candidate")
    board.insert(0, f"validation_{task.metric}", validation_loss(task, backtest))
    return board.sort_values(f"validation_{task.metric}", kind="stable")
