"""Five sources → events, outcomes and field → two backtests → two models → scores → report.

Any one of FEMA, EM-DAT and USGS is enough, so every input is optional, and a step with too little
to work on says so. Each function imports its heavy modules itself, to keep loading quick.
"""

from pathlib import Path
from typing import Any

from data_contracts.disaster import (
    EVENTS,
    FIELD,
    FORECAST_BACKTEST,
    FORECASTS,
    OUTCOMES,
    RISK_BACKTEST,
    RISKS,
)
from data_contracts.disaster_sources import (
    EMDAT,
    FEMA_AREAS,
    FEMA_COSTS,
    FEMA_DECLARATIONS,
    KNOWLEDGE,
    UNOSAT,
    USGS,
)
from pipelines.disaster.domain import DISASTER, FORECAST_MODEL, REPORT, RISK_MODEL
from pipelines.hashing import hash_file
from pipelines.orchestration.loading import source_tables
from pipelines.orchestration.steps import asset
from pipelines.step import Result, Step

_GATE = {"promotion_gate": "The best candidate on the validation periods became the champion."}

disaster_sources = source_tables(DISASTER)


@asset(DISASTER, EVENTS, reads=[], optional=[FEMA_DECLARATIONS, FEMA_AREAS, EMDAT, USGS])
def disaster_events(step: Step) -> Result:
    """One row per event of every source, placed by coordinates, county, state or country."""
    from pipelines.disaster.events import build_events

    events = build_events(step.tables.read)
    step.tables.replace(EVENTS, events)
    counts = [f"{count:,} from {name}" for name, count in events["source"].value_counts().items()]
    if unplaced := int(events["placed_by"].isna().sum()):
        counts.append(f"{unplaced:,} in an area that is not on the map")
    return Result(summary=", ".join(counts) or "none yet: load fema, emdat or usgs")


@asset(
    DISASTER,
    OUTCOMES,
    reads=[],
    optional=[EVENTS, FEMA_COSTS, EMDAT],
    settings=lambda step: step.settings.disaster.severity.model_dump(),
)
def disaster_outcomes(step: Step) -> Result:
    """Costs, deaths and later shocks, and whether each event was severe. Unknown stays unknown."""
    from pipelines.disaster.outcomes import build_outcomes

    events, severity = step.tables.read(EVENTS), step.settings.disaster.severity
    outcomes = build_outcomes(step.tables.read, events, severity)
    step.tables.replace(OUTCOMES, outcomes)
    known = outcomes["severe"].dropna()
    return Result(summary=f"{len(known):,} known, of which {int(known.sum()):,} severe")


@asset(DISASTER, FIELD, reads=[], optional=[EVENTS, KNOWLEDGE, UNOSAT])
def disaster_field(step: Step) -> Result:
    """People, vulnerability, beds, mapped damage and your own sites around each event."""
    from pipelines.disaster.field import build_field

    field = build_field(*(step.tables.read(table) for table in (EVENTS, KNOWLEDGE, UNOSAT)))
    step.tables.replace(FIELD, field)
    enriched = field.select_dtypes("number").gt(0).any(axis=1).sum()
    return Result(summary=f"{enriched:,} events have knowledge or mapped damage around them")


@asset(
    DISASTER,
    RISK_BACKTEST,
    reads=[],
    optional=[EVENTS, OUTCOMES, FIELD],
    settings=lambda step: step.settings.disaster.model_dump(exclude={"policy", "study"}),
    checks={"beats_base_rate": "On the test period, the chosen method beats the base rate."},
    trains=True,
)
def disaster_risk_backtest(step: Step) -> Result:
    """Every candidate's scores of past events, each fitted on the events before them."""
    from pipelines.disaster.risk_training import run_backtest

    return run_backtest(step)


@asset(
    DISASTER,
    RISK_MODEL,
    reads=[],
    optional=[EVENTS, OUTCOMES, FIELD, RISK_BACKTEST],
    settings=lambda step: step.last(RISK_BACKTEST).settings,
    checks=_GATE,
    trains=True,
)
def disaster_risk_model(step: Step) -> Result:
    """`disaster-risk` in MLflow: the best candidate and GET, each with SALVAGE."""
    from pipelines.disaster.registering import crown_if_tested
    from pipelines.disaster.risk_training import contest

    return crown_if_tested(step, RISK_BACKTEST, contest)


def _policy(step: Step) -> dict[str, Any]:
    """A changed policy file changes the priorities, and trains nothing."""
    named = step.settings.disaster.policy
    path = step.home.root / Path(named).expanduser()
    return {"policy": named and str(path), "hash": path.is_file() and hash_file(path)}


@asset(
    DISASTER, RISKS, reads=[], optional=[EVENTS, FIELD, RISK_MODEL], settings=_policy, at_home=True
)
def disaster_risks(step: Step) -> Result:
    """Every event's probability, priority, surprise and reasons, under the home's policy."""
    from pipelines.disaster.registering import store_predictions

    return store_predictions(step, RISK_MODEL, RISKS, {"policy": _policy(step)["policy"] or "{}"})


@asset(
    DISASTER,
    FORECAST_BACKTEST,
    reads=[],
    optional=[EVENTS, FIELD],
    settings=lambda step: step.settings.disaster.model_dump(
        include={"test_years", "excluded_types", "network", "training"}
    ),
    checks={"beats_seasonal_mean": "On the test period, the chosen method beats seasonal means."},
    trains=True,
)
def event_forecast_backtest(step: Step) -> Result:
    """Every candidate's forecasts of past months, each made the month before."""
    from pipelines.disaster.forecast_training import run_backtest

    return run_backtest(step)


@asset(
    DISASTER,
    FORECAST_MODEL,
    reads=[],
    optional=[EVENTS, FIELD, FORECAST_BACKTEST],
    settings=lambda step: step.last(FORECAST_BACKTEST).settings,
    checks=_GATE,
    trains=True,
)
def event_forecast_model(step: Step) -> Result:
    """`event-forecast` in MLflow: the best candidate and GET, refitted on all months."""
    from pipelines.disaster.forecast_training import contest
    from pipelines.disaster.registering import crown_if_tested

    return crown_if_tested(step, FORECAST_BACKTEST, contest)


@asset(DISASTER, FORECASTS, reads=[], optional=[EVENTS, FORECAST_MODEL])
def event_forecasts(step: Step) -> Result:
    """Expected events by area and type for the next three months, with 90% intervals."""
    from pipelines.disaster.registering import store_predictions

    return store_predictions(step, FORECAST_MODEL, FORECASTS, {})


@asset(
    DISASTER,
    REPORT,
    reads=[],
    optional=[EVENTS, OUTCOMES, UNOSAT, RISK_BACKTEST, RISKS, FORECAST_BACKTEST, FORECASTS],
    settings=lambda step: {"synthetic": step.settings.synthetic},
)
def disaster_report(step: Step) -> Result:
    """One HTML file to pass on: a ranking, a map, alert timelines and precision-recall curves."""
    from pipelines.disaster.report import write_report

    return write_report(step)
