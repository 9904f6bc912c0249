"""Running the forecast backtest, and entering its candidates for the registry."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from data_contracts.disaster import FORECAST_BACKTEST, MONTHS_AHEAD
from phmodels.disaster.candidates import FORECAST_CANDIDATES, FORECAST_NAIVE
from phmodels.disaster.counts import MEMORY, Counts, countable
from phmodels.disaster.forecast_model import LEAST_HISTORY, ForecastModel
from phmodels.disaster.forecaster import (
    LEAST_MONTHS,
    leaderboard,
    periods,
    score_period,
    validation_losses,
)
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import DisasterSettings
from pipelines.disaster import registering
from pipelines.disaster.domain import FORECAST_MODEL
from pipelines.progress import track
from pipelines.registry.contest import Contest
from pipelines.step import Result, Step

_CHECK = "beats_seasonal_mean"


def counts_of(step: Step, settings: DisasterSettings) -> dict[str, Counts]:
    """Of the sources that have enough history."""
    sources = {
        name: countable(own[~own["event_type"].isin(settings.excluded_types)])
        for name, own in registering.events_with(step).items()
    }
    neighbours = settings.network.neighbours
    counts = {name: Counts(Scene(own, neighbours)) for name, own in sources.items() if len(own)}
    return {name: own for name, own in counts.items() if periods(own, settings)}


def backtest(
    counts: Mapping[str, Counts],
    settings: DisasterSettings,
    parts: Sequence[str] = ("validation", "test"),
) -> pd.DataFrame:
    work = [(own, part) for own in counts.values() for part in parts]
    return pd.concat([score_period(*each, settings) for each in track(work, "Backtest")])


def run_backtest(step: Step) -> Result:
    if not (counts := counts_of(step, step.settings.disaster)):
        why = f"No source's events span {LEAST_MONTHS} months."
        return registering.nothing_tested(step, FORECAST_BACKTEST, _CHECK, why)
    rows = backtest(counts, step.settings.disaster)
    step.tables.replace(FORECAST_BACKTEST, rows)
    board, losses = leaderboard(rows), validation_losses(rows)
    best = min(losses, key=losses.__getitem__)
    own, naive = (board["deviance"].xs(name, level="candidate") for name in (best, FORECAST_NAIVE))
    scores = _test_scores(board, best)
    return Result(
        summary=f"{best} leads on validation; {scores}",
        figures={f"test_deviance_{source}": deviance for source, deviance in own.items()},
        scores=board.round(4).reset_index().to_dict("records"),
        checks={_CHECK: registering.beats(own, naive, "the seasonal mean")},
        mlflow=registering.record_backtest(step, FORECAST_MODEL, board),
    )


def contest(step: Step) -> Contest:
    tested, rows = step.last(FORECAST_BACKTEST).settings, step.tables.read(FORECAST_BACKTEST)
    settings, board = DisasterSettings.model_validate(tested), leaderboard(rows)

    def rerun(candidate: str, theirs: dict[str, Any]) -> float:
        rival = registering.rival_settings(settings, theirs)
        return validation_losses(backtest(counts_of(step, rival), rival, ["validation"]))[candidate]

    return Contest(
        spec=FORECAST_MODEL,
        scores=registering.by_candidate(board),
        losses=validation_losses(rows),
        naive=FORECAST_NAIVE,
        settings=tested,
        fit=lambda names: ForecastModel.fit(names, counts_of(step, settings), settings),
        rerun=rerun,
        about=partial(_about, board),
        tags=registering.tags(step, rows["source"]),
    )


def _test_scores(board: pd.DataFrame, candidate: str) -> str:
    deviance = board["deviance"].unstack()
    return "; ".join(
        f"{source} test deviance {row[candidate]:.4f}, against {row[FORECAST_NAIVE]:.4f} "
        "for the seasonal mean"
        for source, row in deviance.iterrows()
    )


def _about(board: pd.DataFrame, candidate: str) -> str:
    return f"""
Forecasts the number of events by area, type and month, with 90% intervals.

**Method:** `{candidate}`. {FORECAST_CANDIDATES[candidate]}. One month ahead:
{_test_scores(board, candidate)}.

**History needed:** all of a source's events of the last {MEMORY // 12} years, and at least
{LEAST_HISTORY} months of them: the rates come from the request. Forecasts start the month after
the newest event's. The parameter `horizon` (1 to {MONTHS_AHEAD}) is the number of months.

**Limits:** it forecasts what the source records, for the areas and types in the request. It knows
no weather forecast, and predicts no single event. Not endorsed by FEMA.
"""
