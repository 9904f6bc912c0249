"""What an asset's function is given, what it returns, and how unchanged work is recognised."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.journal import STEPS
from pipelines.domain import ModelSpec, ReportSpec
from pipelines.hashing import hash_file, hash_value
from pipelines.home import Home, qualified
from pipelines.registry.client import Registry
from pipelines.registry.provenance import trained_on
from pipelines.registry.runs import Run
from pipelines.settings import Settings
from pipelines.storage.locks import lock
from pipelines.storage.tables import Tables, now

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

Product = Contract | ModelSpec | ReportSpec
"""What an asset makes or reads."""


def asset_name(product: Product) -> str:
    if isinstance(product, ReportSpec):
        return f"{product.name}_report"
    return product.asset if isinstance(product, ModelSpec) else product.name


class Check(BaseModel):
    passed: bool
    description: str


class Result(BaseModel):
    """An asset's account of its work. The UI and the terminal show it: it holds no data."""

    summary: str
    figures: dict[str, int | float | str] = {}
    scores: list[dict[Any, int | float | str | None]] = []
    checks: dict[str, Check] = {}
    mlflow: dict[str, str] = {}
    """Links, as paths within MLflow's UI."""
    inputs: dict[str, str] = {}
    settings: dict[str, Any] = {}
    """`Step.run` fills in these last two."""


@dataclass
class Step:
    home: Home
    dataset: str
    settings: Settings
    fingerprint: str = ""
    """A hash of the inputs, settings and code of the work in hand."""
    reads: Sequence[Product] = ()
    own_settings: dict[str, Any] = field(default_factory=dict)
    """The settings that the work in hand declared."""
    sources: Sequence[Contract] = ()
    """The domain's loaded tables, whose versions a model records beside those that it reads."""
    again: "ModelVersion | None" = None
    """The version that is being retrained, if one is. The tables are then as it saw them."""

    @cached_property
    def tables(self) -> Tables:
        tables = Tables(self.home, self.dataset)
        return trained_on(self.again, tables) if self.again else tables

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.home, self.settings)

    def experiment(
        self, model: ModelSpec, name: str, params: Mapping[str, Any]
    ) -> AbstractContextManager[Run]:
        """A run in the model's MLflow experiment for this dataset."""
        return self.registry.run(qualified(model.name, self.dataset), name, params)

    def last(self, product: Product) -> Result:
        """The account of an upstream asset's newest work."""
        if not (record := self._record(product)):
            raise InputError(f"{asset_name(product)} has not been materialized yet.")
        return Result.model_validate_json(record["result"])

    def fingerprint_of(self, product: Product) -> str:
        """The fingerprint of an upstream asset's newest work."""
        return str((self._record(product) or {}).get("fingerprint", ""))

    def require_current(self, products: Sequence[Product]) -> None:
        """Raise unless all of these exist, and none was made from another's older rows."""
        self.reads = products
        self._inputs(products)

    def run(
        self,
        product: Product,
        reads: Sequence[Product],
        optional: Sequence[Product],
        settings: dict[str, Any],
        code: str,
        work: Callable[["Step"], Result],
    ) -> tuple[Result, bool]:
        """Do `work`, unless its inputs, settings and code are as they were and its output stands.

        The record is written last, so work that failed is tried again. True if the work ran.
        """
        name = asset_name(product)
        with lock(self.home, qualified(name, self.dataset)):
            self.reads, self.own_settings = [*reads, *optional], settings
            inputs = self._inputs(reads)
            self.fingerprint = hash_value([inputs, settings, code])
            record = self._record(product)
            same = record and record["fingerprint"] == self.fingerprint
            if record and same and record["output"] == self._identify(product, as_output=True):
                return Result.model_validate_json(record["result"]), False
            started = time.perf_counter()
            result = work(self).model_copy(update={"inputs": inputs, "settings": settings})
            done = {
                "asset": name,
                "at": now(),
                "seconds": time.perf_counter() - started,
                "fingerprint": self.fingerprint,
                "output": self._identify(product, as_output=True),
                "result": result.model_dump_json(),
            }
            self.tables.append(STEPS, [done])
            return result, True

    def _inputs(self, required: Sequence[Product]) -> dict[str, str]:
        """Identify the inputs, and refuse a mix in which one was made from another's older rows."""
        inputs = {asset_name(product): self._identify(product) for product in self.reads}
        for product in self.reads:
            if product in required and not inputs[asset_name(product)]:
                raise InputError(f"{asset_name(product)} is empty. Materialize it first.")
            made_from = self.last(product).inputs if self._record(product) else {}
            if any(inputs.get(name, then) != then for name, then in made_from.items()):
                raise InputError(f"{asset_name(product)} is out of date. Materialize it first.")
        return inputs

    def _identify(self, product: Product, as_output: bool = False) -> str:
        """A hash of the product as it now stands; empty if it does not exist."""
        if isinstance(product, Contract):
            contents = self.tables.contents(product)
            return contents.digest if contents.rows else ""
        if isinstance(product, ReportSpec):
            path = self.home.report(product.name, self.dataset)
            return hash_file(path) if path.exists() else ""
        aliases = self.registry.aliases(qualified(product.name, self.dataset))
        if "champion" not in aliases:
            return ""
        # A champion moved by hand is no reason to train again, but is news to what reads the model.
        return hash_value(aliases.get(product.paper) if as_output else aliases["champion"])

    def _record(self, product: Product) -> dict[str, Any] | None:
        return self.tables.latest(STEPS, "asset").get(asset_name(product))
