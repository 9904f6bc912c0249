"""Running the obesity backtest into MLflow, and entering its candidates for the registry."""

from functools import partial
from typing import Any

import pandas as pd

from data_contracts.brfss import ESTIMATES
from data_contracts.obesity import BACKTEST, FEATURES
from phmodels.obesity.backtest import Backtest
from phmodels.obesity.candidates import CANDIDATES, NAIVE
from phmodels.obesity.model import ObesityModel
from phmodels.obesity.scores import leaderboard, validation_error
from phmodels.obesity.settings import ObesitySettings
from pipelines.home import qualified
from pipelines.obesity.brfss import BRFSS
from pipelines.obesity.domain import MODEL
from pipelines.progress import log, track
from pipelines.registry.client import Run
from pipelines.registry.contest import Contest, log_scores
from pipelines.step import Check, Result, Step


def run_backtest(step: Step) -> Result:
    settings, experiment = step.settings.obesity, qualified(MODEL.name, step.dataset)
    backtest = Backtest(step.tables.read(FEATURES), step.tables.read(ESTIMATES), settings)
    with step.registry.run(experiment, "backtest", settings.model_dump()) as run:
        for year in track(list(backtest.parts), "Backtest"):
            log.info("obesity_backtest: forecasting %d (%s)", year, backtest.parts[year])
            backtest.forecast_from(year, partial(_log_epoch, run, year))
        board = leaderboard(backtest.rows)
        log_scores(step, experiment, run, board)
    step.tables.replace(BACKTEST, backtest.rows)
    best, naive = board.iloc[0], board["mae"][NAIVE]
    error = f"test MAE {best['mae']:.3f}, against {naive:.3f} for the last value"
    held = f"the 90% intervals held {best['coverage']:.1%} of {best['n']:,.0f} test values"
    return Result(
        summary=f"{best.name} leads on validation; {error}",
        figures={f"test_{name}": best[name] for name in ("mae", "rmse", "coverage")},
        scores=board.drop(columns=["width", "n"]).round(3).reset_index().to_dict("records"),
        checks={
            "beats_last_value": Check(passed=best["mae"] <= naive, description=error),
            "interval_coverage": Check(passed=0.85 <= best["coverage"] <= 0.95, description=held),
        },
        mlflow={"mlflow_run": run.link},
    )


def contest(step: Step) -> Contest:
    """The model is fitted with the settings that were backtested, whatever this run's are."""
    settings = ObesitySettings.model_validate(step.last(BACKTEST).settings)
    history, features, rows = (step.tables.read(table) for table in (ESTIMATES, FEATURES, BACKTEST))
    board = leaderboard(rows)

    def rerun(candidate: str, theirs: dict[str, Any]) -> float:
        same_years = settings.model_dump(include={"test_years", "validation_years"})
        here = {"training": theirs["training"] | {"device": settings.training.device}}
        rival = ObesitySettings.model_validate(theirs | same_years | here)
        backtest = Backtest(features, history, rival, [candidate])
        years = [year for year, part in backtest.parts.items() if part == "validation"]
        for year in track(years, "Rerunning the champion"):
            backtest.forecast_from(year)
        return float(validation_error(backtest.rows[backtest.rows["horizon"] == 1])[candidate])

    return Contest(
        spec=MODEL,
        scores=board,
        losses=board["validation_mae"].to_dict(),
        naive=NAIVE,
        settings=settings.model_dump(),
        fit=lambda candidates: ObesityModel.fit(candidates, features, history, rows, settings),
        rerun=rerun,
        about=partial(_about, rows, board),
    )


def _log_epoch(run: Run, year: int, epoch: int, losses: dict[str, float]) -> None:
    run.log({f"{year}/{name}": loss for name, loss in losses.items()}, epoch)


def _about(backtest: pd.DataFrame, board: pd.DataFrame, candidate: str) -> str:
    years, own = backtest.loc[backtest["part"] == "test", "year"], board.loc[candidate]
    return f"""
Forecasts the share of adults with obesity (BRFSS question Q036) by location and population group,
one to three years ahead, with 90% intervals.

**Method:** `{candidate}`. {CANDIDATES[candidate].description}. Fitted on years to {years.max()}.

**Scores,** one year ahead, on {own["n"]:,.0f} estimates of {years.min()} to {years.max()}, each
forecast from earlier years: MAE {own["mae"]:.2f} points (last value: {board["mae"][NAIVE]:.2f}),
RMSE {own["rmse"]:.2f}; the intervals held {own["coverage"]:.1%}.

**History needed:** at least one Q036 value for each series to forecast; Q037 and Q047 rows help.
The model carries the estimates it was fitted on and lays your rows over them, for that call only.
Forecasts start the year after the request's last Q036 year. The parameter `horizon` (1 to 3) is
the number of years returned.

**Limits:** it forecasts the survey's estimate, which rests on self-reported height and weight. It
extends trends, and cannot foresee a policy, a drug or a change in the survey. It describes
groups, never a person.

**Data:** {BRFSS.credit}
"""
