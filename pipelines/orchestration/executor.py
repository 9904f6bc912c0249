"""Where the steps of a launched run execute: forked on this machine, or on Celery's workers."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import dagster as dg
from dagster._core.execution.retries import RetryMode
from dagster._core.executor.multiprocess import MultiprocessExecutor

from pipelines.cluster import address
from pipelines.home import Home
from pipelines.orchestration.attendance import attending, domain_of_run


def executor(home: Home) -> dg.ExecutorDefinition:
    @dg.executor(name="phflow", requirements=dg.multiple_process_executor_requirements())
    def create(_: dg.InitExecutorContext) -> dg.Executor:
        return _Executor(home)

    return create


class _Executor(dg.Executor):
    def __init__(self, home: Home) -> None:
        self.home = home

    @property
    def retries(self) -> RetryMode:
        return RetryMode.ENABLED

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        instance, run = plan_context.instance, plan_context.dagster_run
        domain = domain_of_run(run)
        with attending(self.home, instance, domain, run.run_id) if domain else nullcontext():
            if domain and address(self.home, "REDIS"):
                from pipelines.orchestration.workers import execute_on_workers

                yield from execute_on_workers(self.home, domain, plan_context, execution_plan)
            else:
                # Each step forks from a server that has already paid for the slow imports.
                yield from MultiprocessExecutor(
                    self.retries,
                    max_concurrent=None,
                    start_method="forkserver",
                    explicit_forkserver_preload=["pipelines.preload"],
                ).execute(plan_context, execution_plan)
