"""MLflow runs, and what is logged to them."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pipelines.settings import flatten

if TYPE_CHECKING:
    import pandas as pd
    from mlflow import MlflowClient


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    experiment_id: str
    id: str
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def link(self) -> str:
        return f"/#/experiments/{self.experiment_id}/runs/{self.id}"

    def log(self, metrics: Mapping[Any, float], step: int = 0) -> None:
        from mlflow.entities import Metric

        at = int(time.time() * 1000)
        known = [Metric(name, v, at, step) for name, v in metrics.items() if math.isfinite(v)]
        self.client.log_batch(self.id, metrics=known)

    def epochs(self, fit: str) -> Callable[[int, dict[str, float]], None]:
        """For the training loop's `on_epoch`: logs each loss as `fit/name`."""
        return lambda epoch, losses: self.log({f"{fit}/{n}": v for n, v in losses.items()}, epoch)

    def compare(self, scores: pd.DataFrame) -> None:
        """A child run for each row's candidate, so that MLflow's UI can set them side by side."""
        tags = {**self.tags, "mlflow.parentRunId": self.id}
        for candidate, row in scores.iterrows():
            params = {"candidate": candidate}
            with started(self.client, self.experiment_id, str(candidate), params, tags) as child:
                child.log(row.to_dict())


@contextmanager
def started(
    client: MlflowClient,
    experiment_id: str,
    name: str,
    params: Mapping[str, Any],
    tags: Mapping[str, str],
) -> Iterator[Run]:
    from mlflow.entities import Param

    run_id = client.create_run(experiment_id, tags=dict(tags), run_name=name).info.run_id
    status = "FAILED"
    try:
        client.log_batch(run_id, params=[Param(k, str(v)) for k, v in flatten(params).items()])
        yield Run(client, experiment_id, run_id, tags)
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)
