"""Running the surveillance backtest into MLflow, and entering its candidates for the registry."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from data_contracts.surveillance import BACKTEST, EDGES, OBSERVATIONS
from phmodels.forecasting.scores import leaderboard, validation_loss
from phmodels.surveillance.candidates import CANDIDATES, NAIVE, TASK
from phmodels.surveillance.forecaster import PanelForecaster, suited_to
from phmodels.surveillance.model import SurveillanceModel
from phmodels.surveillance.panel import Panel, chosen_indicators, default_edges
from phmodels.surveillance.settings import SurveillanceSettings
from phmodels.training import OnEpoch
from pipelines.forecasting import backtest_result
from pipelines.progress import log
from pipelines.registry.contest import Contest
from pipelines.registry.runs import Run
from pipelines.step import Result, Step
from pipelines.surveillance.domain import MODEL


def prepared(step: Step, settings: SurveillanceSettings) -> tuple[PanelForecaster, pd.DataFrame]:
    """The dataset's panel, ready to fit, and the edges of its graph."""
    rows, edges = step.tables.read(OBSERVATIONS), step.tables.read(EDGES)
    panel = Panel.of(rows, chosen_indicators(rows, settings.indicators))
    edges = default_edges(panel.locations) if edges.empty else edges
    return PanelForecaster(panel, panel.adjacency(edges), suited_to(panel, settings)), edges


def run_backtest(step: Step) -> Result:
    forecaster, _ = prepared(step, step.settings.surveillance)
    named = set(step.tables.read(EDGES)[list(EDGES.key)].to_numpy().ravel())
    if strangers := named.difference(forecaster.panel.locations):
        message = "The edge list names %d location(s) that have no values, such as %r."
        log.warning(message, len(strangers), min(strangers))
    with step.experiment(MODEL, "backtest", forecaster.settings.model_dump()) as run:
        rows = replace(forecaster, on_fit=partial(_announce, run)).backtest()
        result = backtest_result(TASK, run, forecaster.leading(rows))
    step.tables.replace(BACKTEST, rows)
    result.summary = f"{forecaster.panel.indicators[0]}: {result.summary}"
    return result


def contest(step: Step) -> Contest:
    """The model is fitted with the settings that were backtested, whatever this run's are."""
    settings = SurveillanceSettings.model_validate(step.last(BACKTEST).settings)
    (forecaster, edges), rows = prepared(step, settings), step.tables.read(BACKTEST)
    board, panel = leaderboard(TASK, forecaster.leading(rows)), forecaster.panel

    def rerun(candidate: str, theirs: dict[str, Any]) -> float:
        task = {"indicators", "horizon", "validation_share", "test_share", "most_scored"}
        rival = SurveillanceSettings.model_validate(theirs | settings.model_dump(include=task))
        again = replace(forecaster, settings=suited_to(panel, rival), candidates=[candidate])
        return float(validation_loss(TASK, again.leading(again.backtest()))[candidate])

    periods = max(forecaster.settings.window, panel.cadence.per_year)
    return Contest(
        spec=MODEL,
        scores=board,
        losses=board["validation_rmse"].to_dict(),
        naive=NAIVE,
        settings=settings.model_dump(),
        fit=lambda names: SurveillanceModel.fit(replace(forecaster, candidates=names), edges, rows),
        rerun=rerun,
        about=partial(_about, forecaster, board),
        task=[panel.cadence.unit, panel.indicators[0]],
        tags={
            "history_days": str(periods * panel.cadence.days),
            "indicators": json.dumps(list(panel.indicators)),
        },
    )


def _announce(run: Run, until: pd.Timestamp) -> OnEpoch:
    day = f"{until:%Y-%m-%d}"
    log.info("surveillance_backtest: fitting up to %s", day)
    return run.epochs(day)


def _about(forecaster: PanelForecaster, board: pd.DataFrame, candidate: str) -> str:
    panel, settings, own = forecaster.panel, forecaster.settings, board.loc[candidate]
    unit, first = panel.cadence.unit, panel.dates[forecaster.split()[1]]
    return f"""
Forecasts {", ".join(panel.indicators)} by location, 1 to {settings.horizon} {unit}s ahead, with 90%
intervals and reasons.

**Method:** `{candidate}`. {CANDIDATES[candidate].description}. Fitted on
{len(panel.locations):,} locations, up to {panel.dates[-1]:%Y-%m-%d}.

**Scores** for {panel.indicators[0]}, over all horizons, on {own["n"]:,.0f} forecasts of the {unit}s
from {first:%Y-%m-%d}, each made from earlier ones: RMSE {own["rmse"]:,.2f} (last value:
{board["rmse"][NAIVE]:,.2f}); the intervals held {own["coverage"]:.1%}.

**History needed:** the last {max(settings.window, panel.cadence.per_year)} {unit}s of every
location, since each informs the others. Less will do, down to one value, and is less accurate.
Gaps may be left out or null. Forecasts start after the request's newest date with a value. The
parameter `horizon` is the number of {unit}s returned; `reasons` false skips the SHAP values.

**Limits:** it expects the coming season to resemble past ones, and cannot foresee a new pathogen
or a change in who reports. The backtest uses values as last revised, so it is a little optimistic
where the newest ones arrive incomplete.
"""
