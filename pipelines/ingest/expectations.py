"""A contract's row rules, run as a Great Expectations suite."""

import warnings
from collections.abc import Iterator
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

from data_contracts.rules import Rule

# Without both of the last two, a result holds the failing values themselves.
_POSITIONS_ONLY = {
    "result_format": "COMPLETE",
    "return_unexpected_index_query": False,
    "exclude_unexpected_values": True,
    "partial_unexpected_count": 0,
}


def expectation(rule: Rule) -> Any:
    kind, arguments = rule.expectation
    return getattr(gx.expectations, kind)(**arguments, meta={"rule": rule.name})


class Suite:
    def __init__(self) -> None:
        config = DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(),
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
        )
        context = gx.get_context(config, mode="ephemeral")
        asset = context.data_sources.add_pandas("arrival").add_dataframe_asset("rows")
        self.batches = asset.add_batch_definition_whole_dataframe("batch")

    def failures(self, rules: list[Rule], rows: pd.DataFrame) -> Iterator[tuple[Rule, list[int]]]:
        """Each rule that some of `rows` break, with those rows' index labels."""
        suite = gx.ExpectationSuite("contract", [expectation(rule) for rule in rules])
        with warnings.catch_warnings(action="ignore"):
            batch = self.batches.get_batch({"dataframe": rows})
            outcome = batch.validate(suite, result_format=_POSITIONS_ONLY)
        by_name = {rule.name: rule for rule in rules}
        for result in outcome.results:
            if not result.success:
                rule = by_name[result.expectation_config.meta["rule"]]
                if "unexpected_index_list" not in result.result:
                    raise RuntimeError(f"Great Expectations could not run {rule.name}.")
                yield rule, result.result["unexpected_index_list"]
