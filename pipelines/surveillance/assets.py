"""surveillance_observations → backtest → model → forecasts → report.

Each function imports its heavy modules itself, so that loading the definitions stays quick.
"""

from data_contracts.surveillance import BACKTEST, EDGES, FORECASTS, OBSERVATIONS
from pipelines.home import qualified
from pipelines.orchestration.loading import source_tables
from pipelines.orchestration.steps import asset
from pipelines.step import Check, Result, Step
from pipelines.surveillance.domain import MODEL, REPORT, SURVEILLANCE

surveillance_tables = source_tables(SURVEILLANCE)


@asset(
    SURVEILLANCE,
    BACKTEST,
    reads=[OBSERVATIONS],
    optional=[EDGES],
    settings=lambda step: step.settings.surveillance.model_dump(exclude={"panel"}),
    checks={
        "beats_last_value": "In the test, the chosen method beats the last reported value.",
        "interval_coverage": "In the test, its 90% intervals hold 85 to 95% of the values.",
    },
    trains=True,
)
def surveillance_backtest(step: Step) -> Result:
    """Every candidate's forecasts of the newer half of the history, from earlier periods alone."""
    from pipelines.surveillance.training import run_backtest

    return run_backtest(step)


@asset(
    SURVEILLANCE,
    MODEL,
    reads=[OBSERVATIONS, BACKTEST],
    optional=[EDGES],
    settings=lambda step: step.last(BACKTEST).settings,
    checks={"promotion_gate": "The best candidate on the validation part became the champion."},
    trains=True,
)
def surveillance_model(step: Step) -> Result:
    """`surveillance-forecast` in MLflow: the best candidate and HealthNet, refitted on all data."""
    from pipelines.registry.contest import crown
    from pipelines.surveillance.training import contest

    return crown(step, contest(step))


@asset(
    SURVEILLANCE,
    FORECASTS,
    reads=[OBSERVATIONS, MODEL],
    checks={"still_reporting": "No location has stopped reporting."},
)
def surveillance_forecasts(step: Step) -> Result:
    """The champion's forecasts up to 15 periods ahead, with 90% intervals and reasons."""
    from pipelines.prediction import predict

    forecasts = predict(step.home, qualified(MODEL.name, step.dataset))
    step.tables.replace(FORECASTS, forecasts)
    stopped = forecasts[forecasts["stopped"]].groupby("location")["last_reported"].min()
    named = ", ".join(f"{place} after {date:%Y-%m-%d}" for place, date in stopped[:10].items())
    silence = f"{len(stopped):,} location(s) stopped reporting: {named}" if named else "All report"
    dates = f"{forecasts['date'].min():%Y-%m-%d} to {forecasts['date'].max():%Y-%m-%d}"
    return Result(
        summary=f"{len(forecasts):,} rows, for {dates}",
        checks={"still_reporting": Check(passed=stopped.empty, description=silence)},
    )


@asset(
    SURVEILLANCE,
    REPORT,
    reads=[OBSERVATIONS, BACKTEST, FORECASTS],
    optional=[EDGES],
    settings=lambda step: {"synthetic": step.settings.synthetic},
)
def surveillance_report(step: Step) -> Result:
    """One HTML file to pass on: forecasts, a map, reasons, the leaderboard and data quality."""
    from pipelines.surveillance.report import write_report

    return write_report(step)
