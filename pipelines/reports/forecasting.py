"""The facts that both forecasting reports state; `forecasting.html.jinja` has their words."""

from typing import Any

import pandas as pd

from phmodels.forecasting.explanation import Explanation
from phmodels.forecasting.scores import judged, leaderboard, scores_by
from phmodels.forecasting.task import Task
from pipelines.domain import ModelSpec
from pipelines.home import qualified
from pipelines.reports import forecast_charts as charts
from pipelines.step import Step


def forecast_facts(
    step: Step,
    task: Task,
    spec: ModelSpec,
    backtest: pd.DataFrame,
    forecasts: pd.DataFrame,
    unit: str,
) -> dict[str, Any]:
    """Values for `write_page`. `forecasts` is the champion's reply, with `model_version`."""
    name, version = qualified(spec.name, step.dataset), forecasts["model_version"].iloc[0]
    tags, board = step.registry.version(name, str(version)).tags, leaderboard(task, backtest)
    champion = tags["candidate"] if tags["candidate"] in board.index else board.index[0]
    by_horizon = scores_by(backtest[backtest["part"] == "test"], "candidate", "horizon")
    errors = by_horizon[task.metric].unstack(0)[board.index]
    periods = backtest.groupby("part")[task.period].agg(["min", "max"]).astype(str)
    return {
        "task": task,
        "unit": unit,
        "paper": spec.paper,
        "model": {"name": name, "version": version, "candidate": champion},
        "from_this_backtest": tags["fingerprint"] == step.fingerprint_of(spec),
        "parts": {part: list(ends) for part, ends in periods.iterrows()},
        "board": board.to_dict("index"),
        "horizons": by_horizon.loc[[champion]].droplevel(0).to_dict("index"),
        "horizon_chart": charts.error_by_horizon(errors, champion, task.metric.upper()),
        "shap": _shap(task, forecasts, unit),
    }


def _shap(task: Task, forecasts: pd.DataFrame, unit: str) -> dict[str, Any] | None:
    """Nothing for a champion from a release that gave no explanations."""
    texts = judged(task, forecasts).reindex(columns=["explanation"])["explanation"].dropna()
    if texts.empty:
        return None
    explanation = Explanation.read(texts)
    return {
        "forecasts": len(texts),
        "importance": charts.importance(explanation, unit),
        "dependence": charts.dependence(explanation, unit),
    }
