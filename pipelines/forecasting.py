"""A forecasting domain's backtest, as its asset and MLflow tell of it."""

import pandas as pd

from phmodels.forecasting.scores import leaderboard
from phmodels.forecasting.task import Task
from pipelines.registry.runs import Run
from pipelines.step import Check, Result


def backtest_result(task: Task, run: Run, backtest: pd.DataFrame) -> Result:
    """Log each candidate's scores under `run`. The asset must declare both checks made here."""
    board, metric = leaderboard(task, backtest), task.metric
    run.compare(board)
    best, naive = board.iloc[0], board[metric][task.naive]
    error = f"test {metric.upper()} {best[metric]:.3f}, against {naive:.3f} for the last value"
    held = f"the 90% intervals held {best['coverage']:.1%} of {best['n']:,.0f} test values"
    return Result(
        summary=f"{best.name} leads on validation; {error}",
        figures={f"test_{name}": best[name] for name in ("mae", "rmse", "coverage")},
        scores=board.drop(columns=["width", "n"]).round(3).reset_index().to_dict("records"),
        checks={
            "beats_last_value": Check(passed=best[metric] <= naive, description=error),
            "interval_coverage": Check(passed=0.85 <= best["coverage"] <= 0.95, description=held),
        },
        mlflow={"mlflow_run": run.link},
    )
