"""What the two models' assets do alike."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from data_contracts.contract import Contract
from data_contracts.disaster import EVENTS, FIELD, KEY
from phmodels.disaster.settings import DisasterSettings
from pipelines.disaster.completeness import from_magnitude, least_magnitude
from pipelines.domain import ModelSpec
from pipelines.home import qualified
from pipelines.prediction import predict
from pipelines.registry.contest import Contest, crown
from pipelines.step import Check, Result, Step


def events_with(step: Step, *tables: Contract) -> dict[str, pd.DataFrame]:
    """Each source's events, joined with their field and these tables."""
    events = step.tables.read(EVENTS)
    events = from_magnitude(events, least_magnitude(events))
    for table in (FIELD, *tables):
        events = events.merge(step.tables.read(table), "left", list(KEY))
    return {str(source): own for source, own in events.groupby("source")}


def tags(step: Step, sources: Iterable[str]) -> dict[str, str]:
    """What a request must know of a version: the events that it is for."""
    least = least_magnitude(step.tables.read(EVENTS))
    return {"sources": " ".join(sorted(set(sources))), "least_magnitude": str(least)}


def by_candidate(board: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard as MLflow takes it: a row per candidate, with metrics such as `fema/ap`."""
    wide = pd.DataFrame(board.unstack("source"))
    return wide.set_axis(["/".join(reversed(names)) for names in wide.columns], axis=1)


def record_backtest(step: Step, model: ModelSpec, board: pd.DataFrame) -> dict[str, str]:
    """Log the scores, and give the link to their run."""
    with step.experiment(model, "backtest", step.settings.disaster.model_dump()) as run:
        run.compare(by_candidate(board))
    return {"mlflow_run": run.link}


def beats(ours: Any, theirs: Any, baseline: str) -> Check:
    """From two series of test losses, by source."""
    worse = ", ".join(ours.index[ours > theirs])
    verdict = f"loses to {baseline} for {worse}" if worse else f"matches or beats {baseline}"
    return Check(passed=not worse, description=f"on the test period, the best method {verdict}")


def nothing_tested(step: Step, table: Contract, check: str, why: str) -> Result:
    step.tables.replace(table, table.schema.empty_table().to_reader())
    return Result(summary=why, checks={check: Check(passed=False, description=why)})


def rival_settings(ours: DisasterSettings, theirs: dict[str, Any]) -> DisasterSettings:
    """A champion's settings, on our protocol."""
    protocol = ours.model_dump(include={"test_years", "folds", "first_year", "excluded_types"})
    return DisasterSettings.model_validate(theirs | protocol)


def crown_if_tested(step: Step, backtest: Contract, contest: Callable[[Step], Contest]) -> Result:
    if step.tables.contents(backtest).rows:
        return crown(step, contest(step))
    why = "not trained, for want of a backtest"
    return Result(summary=why, checks={"promotion_gate": Check(passed=True, description=why)})


def store_predictions(
    step: Step, model: ModelSpec, table: Contract, params: dict[str, Any]
) -> Result:
    name = qualified(model.name, step.dataset)
    if "champion" not in step.registry.aliases(name):
        return Result(summary=f"none, since {name} is not trained")
    rows = predict(step.home, name, params=params)
    step.tables.replace(table, rows)
    return Result(summary=f"{len(rows):,} rows")
