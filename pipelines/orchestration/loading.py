"""The asset that loads a domain's sources into their tables."""

import json
from collections.abc import Iterator
from typing import Any

import dagster as dg

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.journal import LOADS
from pipelines.domain import Domain
from pipelines.domains import TABLES
from pipelines.ingest.gate import check_names
from pipelines.ingest.loader import Loader
from pipelines.orchestration.instance import datasets_of
from pipelines.orchestration.launchpad import settings_key
from pipelines.orchestration.metadata import result_metadata, table_metadata
from pipelines.orchestration.steps import check_results, check_specs, step_of
from pipelines.step import Check, Result, Step
from pipelines.storage.tables import Record, period
from pipelines.storage.warehouse import write_warehouse

_COUNTS = ("rows_read", "added", "revised", "removed", "quarantined")


def source_tables(domain: Domain) -> dg.AssetsDefinition:
    """One step, with an asset for each table. A domain that never had data is skipped."""
    checks = [
        spec
        for table in domain.loaded
        for spec in check_specs(
            domain,
            table.name,
            {name: f"Fails where {fault}." for name, fault in check_names(table).items()},
        )
    ]

    @dg.multi_asset(
        name=f"load_{domain.name}",
        specs=[_spec(domain, table) for table in domain.loaded],
        check_specs=checks,
        required_resource_keys={settings_key(domain)},
        can_subset=True,
    )
    def load(context: dg.AssetExecutionContext) -> Iterator[Any]:
        once = getattr(context.resources, settings_key(domain)).once
        with step_of(context, domain) as step:
            loads = [
                load
                for source in domain.sources
                for load in Loader(source, step.tables, step.settings).refresh(once[source.name])
            ]
            write_warehouse(step.home, TABLES)
            failures = [load for load in loads if load["status"] == "failed"]
            events = _failed(domain, failures) if failures else _loaded(step, domain, loads)
            for event in events:
                if isinstance(event, dg.AssetCheckResult):
                    key = dg.AssetCheckKey(event.asset_key, event.check_name)  # type: ignore[arg-type]
                    if key in context.selected_asset_check_keys:
                        yield event
                elif event.asset_key in context.selected_asset_keys:
                    yield event
            if failures:
                raise InputError("\n".join(load["message"] for load in failures))

    return load


def _spec(domain: Domain, table: Contract) -> dg.AssetSpec:
    credits = (
        f"`{source.name}`: {source.credit}" for source in domain.sources if table in source.tables
    )
    return dg.AssetSpec(
        table.name,
        description="\n\n".join([table.description, *credits]),
        group_name=domain.name,
        kinds={"deltalake", "greatexpectations"},
        metadata=table_metadata(table),
        partitions_def=datasets_of(domain),
        skippable=True,
    )


def _failed(domain: Domain, failures: list[Record]) -> Iterator[dg.AssetCheckResult]:
    for table in domain.loaded:
        judged = [f for f in failures if f["table_name"] == table.name and "faults" in f]
        if judged:
            result = Result(summary="", checks=_checks(table, judged[-1]))
            yield from check_results(table.name, result, dg.AssetCheckSeverity.ERROR)


def _loaded(step: Step, domain: Domain, loads: list[Record]) -> Iterator[Any]:
    if not any(step.tables.contents(table).rows for table in domain.loaded):
        return
    for table in domain.loaded:
        contents = step.tables.contents(table)
        past = step.tables.records(LOADS, table_name=table.name, status="loaded")
        own = [load for load in loads if load["table_name"] == table.name]
        counts = {name: sum(load[name] for load in own) for name in _COUNTS}
        result = Result(summary=f"{contents.rows:,} rows", figures=counts)
        if contents.newest:
            result.figures["newest_period"] = period(contents.newest)
            result.summary += f", to {period(contents.newest)}"
        if own:
            result.summary += ": " + ", ".join(f"{counts[n]:,} {n}" for n in _COUNTS[1:])
        if past:
            result.figures |= {"origin": past[-1]["origin"], "snapshot": past[-1]["snapshot"]}
            result.checks = _checks(table, past[-1])
        yield dg.MaterializeResult(
            asset_key=table.name,
            metadata=result_metadata(step, table, result, ran=bool(own)),
            data_version=dg.DataVersion(contents.digest),
        )
        yield from check_results(table.name, result)


def _checks(table: Contract, load: Record) -> dict[str, Check]:
    counts = json.loads(load["faults"])
    fate = "quarantined" if load["status"] == "loaded" else "refused"
    return {
        name: Check(
            passed=name not in counts,
            description=f"{counts[name]:,} row(s) {fate}: {fault}" if name in counts else "Passed",
        )
        for name, fault in check_names(table).items()
    }
