"""Dagster's Celery executor with the queues `cpu` and `gpu`, and the workers that serve them."""

import os
import socket
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

import dagster as dg
from celery import signals
from dagster._core.execution.retries import RetryMode
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor, _submit_task
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from data_contracts.errors import InputError
from pipelines.cluster import address
from pipelines.domain import Domain
from pipelines.home import Home
from pipelines.orchestration.launchpad import WORKER, ship_settings
from pipelines.orchestration.steps import HOME_QUEUE
from pipelines.registry.address import is_served, team_server
from pipelines.settings import load_settings

QUEUES = ("cpu", "gpu")


def celery_executor(home: Home) -> CeleryExecutor:
    settings = load_settings(home)
    needed = {
        "PHFLOW_REDIS_URL": address(home, "REDIS"),
        "PHFLOW_POSTGRES_URL": address(home, "POSTGRES"),
        "PHFLOW_TABLES_URL": address(home, "TABLES"),
        "MLFLOW_TRACKING_URI (an MLflow server)": is_served(team_server(settings)),
    }
    if missing := [name for name, value in needed.items() if not value]:
        raise InputError(f"Workers share no folder, so they need {', '.join(missing)}.")
    config = {
        # Without these two, the run of a killed worker's step would wait for good.
        "task_acks_late": True,
        "task_reject_on_worker_lost": True,
        "broker_transport_options": {"visibility_timeout": settings.operations.redo_after},
        "broker_connection_retry_on_startup": True,
        "task_default_queue": "cpu",
        "worker_max_tasks_per_child": 1,  # each step starts with no CUDA state and no stale cache
    }
    redis = address(home, "REDIS")
    return CeleryExecutor(RetryMode.ENABLED, redis, redis, config_source=config)


def execute_on_workers(
    home: Home, domain: Domain, context: Any, plan: Any
) -> Iterator[dg.DagsterEvent]:
    """Steps that use the home's own files run in this process instead."""

    def submit(app: Any, context: Any, step: Any, queue: str, *rest: Any) -> Any:
        app.conf.task_always_eager = queue == HOME_QUEUE
        return _submit_task(app, context, step, queue, *rest)

    ship_settings(home, domain, context.instance, context.dagster_run)
    on_celery = type(context)(context.plan_data, context.log, celery_executor(home), None)
    yield from core_celery_execution_loop(on_celery, plan, submit)


def work(home: Home, queues: Sequence[str], concurrency: int | None) -> None:
    """Serve steps until stopped. A `gpu` worker runs one for each GPU, which it alone sees."""
    if unknown := set(queues) - set(QUEUES):
        raise InputError(f"There is no queue {min(unknown)!r}. Choose from: {', '.join(QUEUES)}.")
    app = make_app(celery_executor(home).app_args())
    create_task(app)
    os.environ.update({"PHFLOW_HOME": str(home.root), WORKER: "true"})
    import_module("pipelines.preload")
    gpus = visible_gpus() if "gpu" in queues else []

    @signals.worker_process_init.connect(weak=False)
    def take_a_gpu(**_: Any) -> None:
        from billiard.process import current_process

        os.environ["CUDA_VISIBLE_DEVICES"] = (
            gpus[current_process().index % len(gpus)] if gpus else ""
        )

    name = f"{'-'.join(queues)}-{os.getpid()}@{socket.gethostname()}"
    options = f"--queues {','.join(queues)} --concurrency {concurrency or len(gpus) or 1} -n {name}"
    app.worker_main(["worker", *options.split(), "--loglevel", "INFO", "--without-mingle"])


def visible_gpus() -> list[str]:
    """Counted without starting CUDA, which would not survive the fork."""
    import torch

    count, named = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else [str(index) for index in range(count)]
