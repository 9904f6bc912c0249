"""streams → first parts → trials → model → scores → report.

Each function imports its heavy modules itself, so that loading the definitions stays quick.
"""

from data_contracts.anomaly import SCORES, STARTS, STREAMS, TRIALS
from data_contracts.errors import InputError
from pipelines.anomaly.domain import ANOMALY, MODEL, REPORT
from pipelines.home import qualified
from pipelines.orchestration.loading import source_tables
from pipelines.orchestration.steps import asset
from pipelines.step import Result, Step

_FIRST_PART = {"first_share", "first_points"}

streams = source_tables(ANOMALY)


@asset(
    ANOMALY,
    STARTS,
    reads=[STREAMS],
    settings=lambda step: step.settings.anomaly.model_dump(include=_FIRST_PART),
)
def stream_starts(step: Step) -> Result:
    """Each stream's first part. Once these stop growing, new readings cause no retraining."""
    from phmodels.anomaly.series import first_parts

    starts = first_parts(step.tables.read(STREAMS), step.settings.anomaly)
    if starts.empty:
        raise InputError("No stream has a value yet.")
    step.tables.replace(STARTS, starts)
    return Result(summary=f"{len(starts):,} readings of {starts['stream'].nunique():,} stream(s)")


@asset(
    ANOMALY,
    TRIALS,
    reads=[STARTS],
    settings=lambda step: step.settings.anomaly.model_dump(),
    checks={
        "beats_ears": "The chosen detector ranks injected anomalies at least as well as EARS C2.",
        "within_budget": "On normal readings, it raises at most twice the false alarms allowed.",
    },
    trains=True,
)
def stream_trials(step: Step) -> Result:
    """Every candidate's scores for anomalies injected into readings that it was not fitted on."""
    from pipelines.anomaly.training import run_trials

    return run_trials(step)


@asset(
    ANOMALY,
    MODEL,
    reads=[STARTS, TRIALS],
    settings=lambda step: step.last(TRIALS).settings,
    checks={"promotion_gate": "The best candidate in the trials became the champion."},
    trains=True,
)
def stream_model(step: Step) -> Result:
    """`stream-anomaly` in MLflow: the best candidate and the LSTM + transformer detector."""
    from pipelines.anomaly.training import contest
    from pipelines.registry.contest import crown

    return crown(step, contest(step))


@asset(ANOMALY, SCORES, reads=[STREAMS, MODEL])
def stream_scores(step: Step) -> Result:
    """The champion's score for every reading, and its alerts with their reasons."""
    from pipelines.prediction import predict

    scores = predict(step.home, qualified(MODEL.name, step.dataset))
    step.tables.replace(SCORES, scores)
    alerts = int(scores["alert"].sum())
    return Result(
        summary=f"{alerts:,} alert(s) in {len(scores):,} readings", figures={"alerts": alerts}
    )


@asset(
    ANOMALY,
    REPORT,
    reads=[STREAMS, TRIALS, SCORES],
    settings=lambda step: {"synthetic": step.settings.synthetic},
)
def anomaly_report(step: Step) -> Result:
    """One HTML file to pass on: the newest alerts, timelines, and precision-recall curves."""
    from pipelines.anomaly.report import write_report

    return write_report(step)
