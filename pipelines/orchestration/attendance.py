"""One run of a domain at a time, and clearing up after runs whose process died."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from pipelines.domain import Domain
from pipelines.domains import DOMAINS, TABLES
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.orchestration.event_log import kept_open
from pipelines.progress import log
from pipelines.storage.locks import is_held, lock
from pipelines.storage.warehouse import update_warehouse
from pipelines.webhook import notify

COMMAND, ATTENDED, ABANDONED = "phflow/command", "phflow/attended", "phflow/abandoned"
_UNFINISHED = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
_KILLED = "The process of this run was killed. The next refresh goes on from where it stopped."


def domain_of_run(run: dg.DagsterRun) -> Domain | None:
    """A run holds one domain's assets, since each domain has partitions of its own."""
    keys = {key.to_user_string() for key in run.asset_selection or ()}
    keys |= {check.asset_key.to_user_string() for check in run.asset_check_selection or ()}
    return next((d for d in DOMAINS.values() if run.job_name == d.job or keys & d.assets), None)


def dataset_of_run(run: dg.DagsterRun) -> str:
    first = run.tags.get("dagster/asset_partition_range_start", DEFAULT_DATASET)
    return run.tags.get("dagster/partition", first)


@contextmanager
def attending(
    home: Home, instance: dg.DagsterInstance, domain: Domain, run_id: str
) -> Iterator[None]:
    """For the life of a run. Its lock is how others know that it lives."""
    try:
        with lock(home, f"run-{run_id}"):
            if instance.has_run(run_id):
                instance.add_run_tags(run_id, {ATTENDED: "true"})
            if is_held(home, domain.job):
                log.info("Waiting for another run of %s to finish", domain.name)
            with lock(home, domain.job), kept_open():
                close_abandoned_runs(home, instance)
                yield
                update_warehouse(home, TABLES)
    finally:
        home.forget_lock(f"run-{run_id}")


def close_abandoned_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """A killed run would stay started, and keep its training slot, for good."""
    home.sweep()
    with lock(home, "abandoned-runs"):
        for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
            in_process = COMMAND in run.tags and run.job_code_origin is None
            if not (in_process or ATTENDED in run.tags) or is_held(home, f"run-{run.run_id}"):
                continue
            home.forget_lock(f"run-{run.run_id}")
            if (found := instance.get_run_by_id(run.run_id)) and not found.is_finished:
                instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)
                instance.add_run_tags(run.run_id, {ABANDONED: "true"})
                instance.report_run_failed(run, _KILLED)
                report_failure(home, run, [_KILLED])


def report_failure(home: Home, run: dg.DagsterRun, messages: list[str]) -> None:
    domain = domain_of_run(run)
    name = domain.name if domain else run.job_name
    notify(home, "failed", name, dataset_of_run(run), messages, run.run_id)
