"""What the daemon does by itself: polls publishers, watches the inboxes, and reports failures."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import dagster as dg

from data_contracts.errors import InputError
from pipelines.domain import Domain
from pipelines.domains import DOMAINS
from pipelines.hashing import hash_value
from pipelines.home import DEFAULT_DATASET, Home, qualified
from pipelines.ingest.arrivals import from_inbox, last_written
from pipelines.ingest.ledger import Ledger
from pipelines.ingest.source import Source
from pipelines.orchestration import attendance
from pipelines.orchestration.instance import add_dataset
from pipelines.orchestration.loading import POLL
from pipelines.orchestration.outcome import failure_messages
from pipelines.settings import check_dataset_name, datasets_in, load_settings
from pipelines.storage.tables import Tables

_RUNNING = dg.DefaultSensorStatus.RUNNING
_AGAIN = "phflow/again"


def _request(
    instance: dg.DagsterInstance, domain: Domain, dataset: str, poll: str = "", **more: Any
) -> dg.RunRequest:
    add_dataset(instance, domain, dataset)
    tags = {POLL: poll or "inbox"} | more.pop("tags", {})
    return dg.RunRequest(job_name=domain.job, partition_key=dataset, tags=tags, **more)


def schedules(home: Home, domain: Domain, job: Any) -> Iterator[dg.ScheduleDefinition]:
    """One for each source that has an origin to ask, or a limit to its data's age."""
    everywhere = [load_settings(home, dataset) for dataset in datasets_in(home)]
    for source in domain.sources:
        own = [settings.source(source.name) for settings in everywhere]
        is_set = any(each.origin or each.stale_after_days for each in own)
        if source.publisher or source.rhythm.stale_after or is_set:
            yield _schedule(home, domain, source, job, own[0].cron or source.rhythm.cron)


def _schedule(
    home: Home, domain: Domain, source: Source, job: Any, cron: str
) -> dg.ScheduleDefinition:
    @dg.schedule(
        cron,
        job=job,
        name=f"poll_{source.name}",
        description=f"Asks {source.name}'s origin for news, in each dataset that uses the source.",
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def poll(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        requests = [
            _request(context.instance, domain, dataset, source.name, run_key=dataset)
            for dataset in datasets_in(home)
            if load_settings(home, dataset).source(source.name).origin
            or Ledger.of(source, Tables(home, dataset)).loaded
        ]
        return requests or dg.SkipReason(f"{source.name} is not set up: refresh it once first.")

    return poll


def sensors(home: Home, jobs: Sequence[Any]) -> list[dg.SensorDefinition]:
    @_described(dg.sensor, jobs=jobs, minimum_interval_seconds=10)
    def inboxes(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Refreshes a domain once its inboxes have changed and come to rest, or it is nudged."""
        seen, requests = json.loads(context.cursor or "{}"), []
        settle = load_settings(home).operations.settle
        for domain in DOMAINS.values():
            for dataset, files in _settled(home, domain, settle).items():
                name, nudge = qualified(domain.name, dataset), home.nudge(domain.name, dataset)
                nudged = [nudge.stat().st_mtime] if nudge.exists() else []
                state = hash_value([*files, *nudged])[:16]
                if state != seen.get(name, hash_value([])[:16]):
                    seen[name] = state
                    requests.append(_request(context.instance, domain, dataset))
        return dg.SensorResult(requests, cursor=json.dumps(seen))

    @_described(dg.sensor, jobs=jobs, minimum_interval_seconds=30)
    def killed_runs(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Closes the runs whose process died, and starts each of the daemon's own once more."""
        attendance.close_abandoned_runs(home, context.instance)
        killed = dg.RunsFilter(tags={attendance.ABANDONED: "true"})
        for run in context.instance.get_runs(killed, limit=20):
            if POLL in run.tags and _AGAIN not in run.tags and (d := attendance.domain_of_run(run)):
                dataset, again = attendance.dataset_of_run(run), {_AGAIN: run.run_id}
                yield _request(
                    context.instance, d, dataset, run.tags[POLL], run_key=run.run_id, tags=again
                )

    @_described(dg.run_failure_sensor, minimum_interval_seconds=10)
    def failed_runs(context: dg.RunFailureSensorContext) -> None:
        """Tells the webhook. A command, and whoever closes a killed run, tells it directly."""
        run = context.dagster_run
        if not run.tags.keys() & {attendance.COMMAND, attendance.ABANDONED}:
            messages = failure_messages(context.get_step_failure_events(), run.run_id)
            attendance.report_failure(home, run, messages)

    return [inboxes, killed_runs, failed_runs]


def _described(sensor: Callable[..., Any], **options: Any) -> Callable[[Any], dg.SensorDefinition]:
    """A running sensor. Dagster shows an asset's docstring by itself, but not a sensor's."""
    return lambda tick: sensor(description=tick.__doc__, default_status=_RUNNING, **options)(tick)


def _settled(home: Home, domain: Domain, settle: float) -> dict[str, list[tuple[str, float]]]:
    """By dataset, what rests in the domain's inboxes. `<source>-<name>/` starts a dataset."""
    found: dict[str, list[tuple[str, float]]] = {}
    for source in domain.sources:
        default = home.inbox(source.name, DEFAULT_DATASET)
        for inbox in (default, *sorted(default.parent.glob(f"{source.name}-*/"))):
            with suppress(InputError):
                dataset = check_dataset_name(inbox.name.partition("-")[2] or DEFAULT_DATASET)
                paths = [inbox / arrival.location for arrival in from_inbox(inbox, settle)]
                found.setdefault(dataset, []).extend((p.name, last_written(p)) for p in paths)
    return found


def cleaning(home: Home) -> dg.ScheduleDefinition:
    """It deletes history, so it is off until someone turns it on."""

    @dg.op(name="clean_home")
    def work(context: dg.OpExecutionContext) -> None:
        from pipelines.history.cleaning import clean

        context.log.info(clean(home, load_settings(home).operations.keep_days).summary)

    @dg.job(name="clean", description="`phflow clean`", executor_def=dg.in_process_executor)
    def job() -> None:
        work()

    return dg.ScheduleDefinition(
        "clean_weekly",
        cron_schedule="0 3 * * 0",
        job=job,
        execution_timezone="UTC",
        description="Deletes old table versions and raw files that no registered model needs.",
    )
