"""What a domain's `watch` function is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import pandas as pd
from mlflow.entities.model_registry import ModelVersion

from data_contracts.contract import Contract
from pipelines.prediction import predict
from pipelines.registry.client import Registry
from pipelines.registry.scoring import score
from pipelines.step import Step
from pipelines.storage import sql
from pipelines.storage.tables import Tables


@dataclass(frozen=True)
class Since:
    """A version of a model, between its training and now."""

    step: Step
    version: ModelVersion
    then: Tables
    """The loaded tables, and those that the model's asset reads, as it was trained on them."""

    @property
    def now(self) -> Tables:
        return self.step.tables

    @property
    def registry(self) -> Registry:
        return self.step.registry

    def arrived(self, contract: Contract, having: str = "true") -> pd.DataFrame:
        """The rows that meet an SQL condition now, and whose keys did not then."""
        key = sql.names(contract.key)
        now, then = (f"FROM ({t.query(contract)}) WHERE {having}" for t in (self.now, self.then))
        with sql.connect(self.now.home) as db:
            rows = db.sql(f"FROM ({now}) ANTI JOIN ({then}) USING ({key}) ORDER BY {key}")
            return rows.to_arrow_table().to_pandas()

    def predict(self, tables: Tables, **params: Any) -> pd.DataFrame:
        """What `phflow predict` gives for this version on `then` or `now`."""
        model = f"{self.version.name}@{self.version.version}"
        return predict(tables.home, model, params=params, tables=tables)

    def score(self, request: pd.DataFrame, **params: Any) -> pd.DataFrame:
        return score(self.registry, self.version, request, params)

    @property
    def backtest(self) -> dict[str, float]:
        """The version's row of its contest's scores."""
        return dict(self.registry.client.get_run(self.version.run_id).data.metrics)


class Error(NamedTuple):
    """A measure in which lower is better."""

    measure: str
    outcomes: int
    value: float
    margin: float
    """Half the width of its 95% interval."""
    expected: float

    @classmethod
    def mean(cls, measure: str, losses: pd.Series, expected: float) -> Self:
        return cls(
            measure,
            len(losses),
            losses.mean(),
            1.96 * losses.std() / max(1, len(losses)) ** 0.5,
            expected,
        )


class Watched(NamedTuple):
    before: pd.DataFrame
    """The training data, with a column for each input to compare."""
    after: pd.DataFrame
    """The same columns of what arrived since."""
    errors: Sequence[Error] = ()
