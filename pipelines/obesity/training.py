"""Running the obesity backtest into MLflow, and entering its candidates for the registry."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from data_contracts.brfss import ESTIMATES
from data_contracts.obesity import BACKTEST, FEATURES, OTHER_BACKTEST
from phmodels.forecasting.scores import leaderboard, validation_loss
from phmodels.obesity.backtest import backtest_question, backtest_years, other_questions
from phmodels.obesity.candidates import CANDIDATES, NAIVE, TASK
from phmodels.obesity.forecasting import Forecasters
from phmodels.obesity.model import ObesityModel
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.years import scored, split_years
from pipelines.forecasting import backtest_result
from pipelines.obesity.brfss import BRFSS
from pipelines.obesity.domain import MODEL
from pipelines.progress import log, track
from pipelines.registry.contest import Contest
from pipelines.step import Result, Step


def run_backtest(step: Step) -> Result:
    settings = step.settings.obesity
    history, features = step.tables.read(ESTIMATES), step.tables.read(FEATURES)
    parts = split_years(history, settings)
    with step.experiment(MODEL, "backtest", step.own_settings) as run:
        forecasters = Forecasters(CANDIDATES, features, scored(history), settings, run.epochs)
        rows = backtest_years(forecasters, parts, _announced(parts))
        result = backtest_result(TASK, run, rows)
    step.tables.replace(BACKTEST, rows)
    return result


def run_other_backtest(step: Step) -> Result:
    history = step.tables.read(ESTIMATES)
    frames = [backtest_question(history, q) for q in track(other_questions(history), "Questions")]
    rows = pd.concat([OTHER_BACKTEST.empty(), *frames])
    step.tables.replace(OTHER_BACKTEST, rows)
    return Result(summary=f"{rows['question_id'].nunique()} other questions backtested")


def contest(step: Step) -> Contest:
    """The model is fitted with the settings that were backtested, whatever this run's are."""
    settings = ObesitySettings.model_validate(step.last(BACKTEST).settings)
    history, features, rows = (step.tables.read(table) for table in (ESTIMATES, FEATURES, BACKTEST))
    board, errors = leaderboard(TASK, rows), pd.concat([rows, step.tables.read(OTHER_BACKTEST)])

    def rerun(candidate: str, theirs: dict[str, Any]) -> float:
        same_years = settings.model_dump(include={"test_years", "validation_years"})
        rival = ObesitySettings.model_validate(theirs | same_years)
        alone = Forecasters({candidate: CANDIDATES[candidate]}, features, scored(history), rival)
        parts = split_years(history, rival)
        years = [year for year, part in parts.items() if part == "validation"]
        again = backtest_years(alone, parts, track(years, "Rerunning the champion"))
        return float(validation_loss(TASK, again)[candidate])

    return Contest(
        spec=MODEL,
        scores=board,
        losses=board["validation_mae"].to_dict(),
        naive=NAIVE,
        settings=step.last(BACKTEST).settings,
        fit=lambda candidates: ObesityModel.fit(candidates, features, history, errors, settings),
        rerun=rerun,
        about=partial(_about, rows, board),
    )


def _announced(parts: dict[int, str]) -> Iterator[int]:
    for year in track(list(parts), "Backtest"):
        log.info("obesity_backtest: forecasting %d (%s)", year, parts[year])
        yield year


def _about(backtest: pd.DataFrame, board: pd.DataFrame, candidate: str) -> str:
    years, own = backtest.loc[backtest["part"] == "test", "year"], board.loc[candidate]
    return f"""
Forecasts the share of adults with obesity (BRFSS question Q036) by location and population group,
one to three years ahead, with 90% intervals and reasons.

**Method:** `{candidate}`. {CANDIDATES[candidate].description}. Fitted on years to {years.max()}.

**Scores,** one year ahead, on {own["n"]:,.0f} estimates of {years.min()} to {years.max()}, each
forecast from earlier years: MAE {own["mae"]:.2f} points (last value: {board["mae"][NAIVE]:.2f}),
RMSE {own["rmse"]:.2f}; the intervals held {own["coverage"]:.1%}.

**History needed:** at least one value for each series to forecast; other questions' rows help.
The model carries the estimates it was fitted on and lays your rows over them, for that call only.
Forecasts start the year after the request's last, unless few series have that year: then only
those start after it.

**Parameters:** `horizon` (1 to 3) is the number of years returned. `question` picks another BRFSS
question, which the multilevel model forecasts. `reasons` set to false skips SHAP.

**Limits:** it forecasts the survey's estimate, which rests on self-reported height and weight. It
extends trends, and cannot foresee a policy, a drug or a change in the survey. It describes
groups, never a person.

**Data:** {BRFSS.credit}
"""
