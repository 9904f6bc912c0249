"""How a domain's run went, from its events."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import dagster as dg

from pipelines.domain import Domain
from pipelines.orchestration.loading import FAILED, HELD

INTERRUPTED = "Interrupted. The next refresh goes on from here."


@dataclass
class Outcome:
    domain: Domain
    assets: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each materialized asset's metadata."""
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, domain: Domain, result: Any) -> Self:
        outcome = cls(domain)
        for event in result.get_asset_materialization_events():
            made = event.step_materialization_data.materialization
            values = {name: entry.value for name, entry in made.metadata.items()}
            outcome.assets[made.asset_key.to_user_string()] = values
        for check in (check for check in result.get_asset_check_evaluations() if not check.passed):
            if check.check_name in (FAILED, HELD):
                own = outcome.held if check.check_name == HELD else outcome.errors
                own += check.description.splitlines()
            elif result.success:
                outcome.warnings.append(f"{check.asset_key.to_user_string()}: {check.description}")
        if not result.success:
            outcome.errors += failure_messages(result.get_step_failure_events(), result.run_id)
        return outcome


def failure_messages(failures: Sequence[dg.DagsterEvent], run_id: str) -> list[str]:
    messages = [_message(event, run_id) for event in failures]
    return messages or [f"Run {run_id} failed outside its steps. The trace is in the UI."]


def _message(event: dg.DagsterEvent, run_id: str) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data and failure.user_failure_data.description:
        return failure.user_failure_data.description
    error = failure.error
    if error and error.cls_name == "DagsterExecutionInterruptedError":
        return INTERRUPTED
    cause = (error.cause or error).message.strip() if error else "its process died"
    return f"{event.step_key} failed: {cause}\nSee run {run_id} in the UI."
