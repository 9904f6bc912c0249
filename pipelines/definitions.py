"""The Dagster code location. Loading it imports none of PyTorch, MLflow and Great Expectations."""

from collections.abc import Collection
from importlib import import_module
from typing import Any

import dagster as dg

from pipelines.domain import Domain
from pipelines.domains import DOMAINS
from pipelines.home import Home
from pipelines.orchestration import automation
from pipelines.orchestration.executor import executor
from pipelines.orchestration.launchpad import settings_key, settings_resource
from pipelines.orchestration.watching import watch_asset
from pipelines.settings import load_settings


class _InTables(dg.IOManager):
    """Steps hand nothing on but through tables, so Dagster stores no output."""

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        pass

    def load_input(self, context: dg.InputContext) -> None:
        pass


def build_definitions(
    home: Home, domains: Collection[Domain] = DOMAINS.values(), retry: dg.RetryPolicy | None = None
) -> dg.Definitions:
    modules = [import_module(f"pipelines.{domain.name}.assets") for domain in domains]
    return dg.Definitions(
        assets=[*dg.load_assets_from_modules(modules), *map(watch_asset, domains)],
        jobs=[
            dg.define_asset_job(
                domain.job,
                dg.AssetSelection.groups(domain.name),
                description=domain.description,
                op_retry_policy=retry,
            )
            for domain in domains
        ],
        resources={"io_manager": _InTables()}
        | {settings_key(domain): settings_resource(domain, home) for domain in domains},
        executor=executor(home),
    )


def job_of(name: str) -> dg.JobDefinition:
    """How a worker rebuilds the job that `phflow refresh` gave it a step of."""
    return build_definitions(Home.find(), [DOMAINS[name]]).resolve_job_def(DOMAINS[name].job)


@dg.definitions
def definitions() -> dg.Definitions:
    """What the UI and the daemon load. Nobody waits at a terminal, so failed steps are retried."""
    home = Home.find()
    own = load_settings(home).operations
    retry = dg.RetryPolicy(own.retries, own.retry_delay, dg.Backoff.EXPONENTIAL)
    base = build_definitions(home, retry=retry)
    jobs = list(base.jobs or ())
    polls = (
        automation.schedules(home, d, job) for d, job in zip(DOMAINS.values(), jobs, strict=True)
    )
    automated = dg.Definitions(
        schedules=[*(schedule for own in polls for schedule in own), automation.cleaning(home)],
        sensors=automation.sensors(home, jobs),
    )
    return dg.Definitions.merge(base, automated)
