"""Running domains from this process, on the home's Dagster instance."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dagster as dg

from data_contracts.errors import InputError
from pipelines.cluster import address
from pipelines.definitions import build_definitions
from pipelines.domain import Domain
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.orchestration.attendance import COMMAND, attending
from pipelines.orchestration.instance import TRAINING_POOL, add_dataset, open_instance
from pipelines.orchestration.launchpad import giving, settings_key
from pipelines.orchestration.outcome import INTERRUPTED, Outcome, failure_messages
from pipelines.progress import log
from pipelines.settings import load_settings
from pipelines.storage.locks import is_held, lock
from pipelines.webhook import notify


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
    outcomes: list[Outcome] = []
    try:
        load_settings(home, dataset)  # a wrong setting is reported before anything starts
        if is_held(home, "refresh"):
            log.info("Waiting for another refresh of this home to finish")
        with lock(home, "refresh"), open_instance(home) as instance, giving(sources or {}):
            runs = _Runs(home, instance, build_definitions(home, domains), dataset, offline, train)
            for domain in domains:
                outcomes.append(runs.run(domain))
                if INTERRUPTED in outcomes[-1].errors:
                    break
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else type(error).__name__
        notify(home, "failed", "refresh", dataset, [cause])
        raise
    return outcomes


@dataclass(frozen=True)
class _Runs:
    home: Home
    instance: dg.DagsterInstance
    definitions: dg.Definitions
    dataset: str
    offline: bool
    train: bool

    def run(self, domain: Domain) -> Outcome:
        add_dataset(self.instance, domain, self.dataset)
        own = {"offline": True} if self.offline else {}
        options: dict[str, Any] = {
            "run_config": {
                "resources": {settings_key(domain): {"config": own}},
                "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            },
            "instance": self.instance,
            "raise_on_error": False,
            "asset_selection": None if self.train else self._before_training(domain),
            "tags": {COMMAND: "refresh"},
        }
        execute = self._on_workers if address(self.home, "REDIS") else self._here
        result = execute(domain, options)
        if not result.success:
            messages = failure_messages(result.get_step_failure_events(), result.run_id)
            notify(self.home, "failed", domain.name, self.dataset, messages, result.run_id)
        return Outcome.of(domain, result)

    def _here(self, domain: Domain, options: dict[str, Any]) -> Any:
        job, run_id = self.definitions.resolve_job_def(domain.job), str(uuid4())
        with attending(self.home, self.instance, domain, run_id):
            return job.execute_in_process(partition_key=self.dataset, run_id=run_id, **options)

    def _on_workers(self, domain: Domain, options: dict[str, Any]) -> Any:
        from pipelines.orchestration.workers import celery_executor

        celery_executor(self.home)  # so that what is missing is said plainly
        os.environ["PHFLOW_HOME"] = str(self.home.root)
        job = dg.build_reconstructable_job("pipelines.definitions", "job_of", (domain.name,))
        options["tags"]["dagster/partition"] = self.dataset
        return dg.execute_job(job, **options)

    def _before_training(self, domain: Domain) -> list[dg.AssetKey]:
        graph = self.definitions.resolve_asset_graph()
        training = [node.key for node in graph.asset_nodes if TRAINING_POOL in (node.pools or ())]
        after = dg.AssetSelection.assets(*training).downstream()
        return list((dg.AssetSelection.groups(domain.name) - after).resolve(graph))
