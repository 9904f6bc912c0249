"""Running the detectors' trials into MLflow, and entering the candidates for the registry."""

from functools import partial
from typing import Any

import pandas as pd

from data_contracts.anomaly import STARTS, TRIALS
from phmodels.anomaly.candidates import CANDIDATES, NAIVE
from phmodels.anomaly.lessons import WARM_UP, Lessons
from phmodels.anomaly.model import StreamModel, history_needed
from phmodels.anomaly.series import all_series
from phmodels.anomaly.settings import AnomalySettings
from phmodels.anomaly.trials import Trials, leaderboard
from pipelines.anomaly.domain import MODEL
from pipelines.progress import log, track
from pipelines.registry.contest import Contest
from pipelines.step import Check, Result, Step

_CHANCE_ALARMS = 3
"""So few more than the budget allows say nothing against it."""


def run_trials(step: Step) -> Result:
    settings = step.settings.anomaly
    trials = Trials(all_series(step.tables.read(STARTS)), settings)
    lessons, outcomes = trials.lessons(settings), []
    with step.experiment(MODEL, "trials", settings.model_dump()) as run:
        for candidate in track(list(CANDIDATES), "Trials"):
            log.info("stream_trials: trying %s", candidate)
            model = StreamModel.fit(candidate, lessons, run.epochs(candidate))
            outcomes.append(trials.run(model))
        rows = pd.concat(outcomes)
        board = leaderboard(rows)
        run.compare(board)
    step.tables.replace(TRIALS, rows)
    best, naive = board.iloc[0], board["ap"][NAIVE]
    precision = f"AP {best['ap']:.3f} on injected anomalies, against {naive:.3f} for EARS C2"
    spent = f"{best['false_alarms']:,.0f} false alarms, where the budget is {best['allowed']:,.0f}"
    within = best["false_alarms"] <= 2 * best["allowed"] + _CHANCE_ALARMS
    return Result(
        summary=f"{best.name} leads; {precision}",
        figures={name: best[name] for name in ("ap", "caught")},
        scores=board.round(3).reset_index().to_dict("records"),
        checks={
            "beats_ears": Check(passed=best["ap"] >= naive, description=precision),
            "within_budget": Check(passed=within, description=spent),
        },
        mlflow={"mlflow_run": run.link},
    )


def contest(step: Step) -> Contest:
    """The model is fitted with the settings that were tried, whatever this run's are."""
    settings = AnomalySettings.model_validate(step.last(TRIALS).settings)
    starts, board = all_series(step.tables.read(STARTS)), leaderboard(step.tables.read(TRIALS))
    lessons = Lessons(starts, settings)

    def rerun(candidate: str, theirs: dict[str, Any]) -> float:
        # What counts as an alert is the user's to say, so the rival is held to today's terms.
        terms = settings.model_dump(include={"alerts", "cooldown_hours"})
        trials = Trials(starts, settings)
        rival = trials.lessons(AnomalySettings.model_validate(theirs | terms))
        return float(1 - leaderboard(trials.run(StreamModel.fit(candidate, rival)))["ap"].iloc[0])

    return Contest(
        spec=MODEL,
        scores=board,
        losses=(1 - board["ap"]).to_dict(),
        naive=NAIVE,
        settings=settings.model_dump(),
        fit=lambda candidates: {name: StreamModel.fit(name, lessons) for name in candidates},
        rerun=rerun,
        about=partial(_about, settings, board),
        tags={"history": str(history_needed(settings))},
    )


def _about(settings: AnomalySettings, board: pd.DataFrame, candidate: str) -> str:
    own = board.loc[candidate]
    return f"""
Scores each reading of any stream from the readings before it, and raises alerts within a budget of
false alarms. It keeps nothing of any stream, so new streams need no retraining.

**Method:** `{candidate}`. {CANDIDATES[candidate]}. Fitted on made-up streams and on the first
part of each stream, with no labels.

**Scores,** on anomalies injected into held-out readings: average precision {own["ap"]:.2f}
(EARS C2: {board["ap"][NAIVE]:.2f}). Its alerts caught {own["caught"]:.0%} of them, with
{own["false_alarms"]:,.0f} false alarms where the budget allowed {own["allowed"]:,.0f}.

**History needed:** a reading is judged once {WARM_UP} come before it, and never needs more than
{history_needed(settings):,}. Send the history with the new readings, and set `since` to the
history's last time (or to a JSON object of a time per stream): only later rows are returned. A
row with no value gets no reply.

**Budget:** `false_alarms_per_year` for each stream, and at most `false_alarm_share` of its
readings. `direction` is `both`, `up` or `down`.

**Limits:** an alert says that a reading is unusual, not why. The budget is an aim, and a stream
whose normal behaviour changes will overspend it for a while.
"""
