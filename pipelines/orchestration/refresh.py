"""Running domains in this process, on the home's Dagster instance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from pipelines.definitions import build_definitions
from pipelines.domain import Domain
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.orchestration.instance import add_dataset, open_instance
from pipelines.orchestration.launchpad import settings_key
from pipelines.orchestration.steps import TRAINING_POOL, job_name
from pipelines.progress import log
from pipelines.settings import load_settings

_INTERRUPTED = "Interrupted. The next refresh goes on from here."
_TAGS = {"phflow/command": "refresh"}


@dataclass
class Outcome:
    """How one domain's run went."""

    domain: Domain
    assets: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each materialized asset's metadata."""
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def refresh(
    home: Home,
    domains: Sequence[Domain],
    *,
    dataset: str = DEFAULT_DATASET,
    sources: Mapping[str, str] | None = None,
    offline: bool = False,
    train: bool = True,
) -> list[Outcome]:
    """Run each domain by itself, so that one's failure stops no other."""
    load_settings(home, dataset)  # a wrong setting is reported before anything starts
    definitions, outcomes, lock = build_definitions(home, sources), [], home.lock("refresh")
    if not _is_free(home):
        log.info("Waiting for another refresh of this home to finish")
    with lock, open_instance(home) as instance:
        _close_abandoned_runs(instance)
        for domain in domains:
            add_dataset(instance, domain, dataset)
            config = {"offline": True} if offline else {}
            result = definitions.resolve_job_def(job_name(domain)).execute_in_process(
                {
                    "resources": {settings_key(domain): {"config": config}},
                    "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
                },
                instance,
                partition_key=dataset,
                raise_on_error=False,
                asset_selection=None if train else _before_training(definitions, domain),
                tags=_TAGS,
            )
            outcomes.append(_outcome(domain, result))
            if _INTERRUPTED in outcomes[-1].errors:
                break
    return outcomes


def _is_free(home: Home) -> bool:
    try:
        with home.lock("refresh").acquire(blocking=False):
            return True
    except TimeoutError:
        return False


def _close_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """A killed command leaves its run started and its training slot taken; we hold its lock."""
    unfinished = dg.RunsFilter(tags=_TAGS, statuses=[dg.DagsterRunStatus.STARTED])
    for run in instance.get_runs(unfinished):
        if run.remote_job_origin is None:
            instance.report_run_failed(run, "The command that started this run was killed.")
            instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)


def _before_training(definitions: dg.Definitions, domain: Domain) -> list[dg.AssetKey]:
    graph = definitions.resolve_asset_graph()
    training = [node.key for node in graph.asset_nodes if TRAINING_POOL in (node.pools or ())]
    after = dg.AssetSelection.assets(*training).downstream()
    return list((dg.AssetSelection.groups(domain.name) - after).resolve(graph))


def _outcome(domain: Domain, result: dg.ExecuteInProcessResult) -> Outcome:
    outcome = Outcome(domain, errors=list(_errors(result)))
    for event in result.get_asset_materialization_events():
        made = event.step_materialization_data.materialization
        values = {name: entry.value for name, entry in made.metadata.items()}
        outcome.assets[made.asset_key.to_user_string()] = values
    if result.success:
        failed = (check for check in result.get_asset_check_evaluations() if not check.passed)
        outcome.warnings = [f"{c.asset_key.to_user_string()}: {c.description}" for c in failed]
    return outcome


def _errors(result: dg.ExecuteInProcessResult) -> Iterator[str]:
    failures = result.get_step_failure_events()
    for event in failures:
        failure = event.step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            yield failure.user_failure_data.description
        elif failure.error and failure.error.cls_name == "DagsterExecutionInterruptedError":
            yield _INTERRUPTED
        elif failure.error:
            cause = (failure.error.cause or failure.error).message.strip()
            yield f"{event.step_key} failed: {cause}\nSee run {result.run_id} in the UI."
    if not result.success and not failures:
        yield f"Run {result.run_id} failed before its first step. The trace is in the UI."
