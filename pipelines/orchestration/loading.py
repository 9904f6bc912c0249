"""The asset that loads a domain's sources into their tables."""

import json
from collections.abc import Iterator
from typing import Any

import dagster as dg

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.journal import LOADS
from pipelines.domain import Domain
from pipelines.errors import PassingError
from pipelines.ingest.freshness import staleness
from pipelines.ingest.gate import check_names
from pipelines.ingest.ledger import Ledger
from pipelines.ingest.loader import Loader
from pipelines.ingest.source import Source
from pipelines.orchestration.instance import datasets_of
from pipelines.orchestration.launchpad import settings_key
from pipelines.orchestration.metadata import result_metadata, table_metadata
from pipelines.orchestration.steps import HOME_QUEUE, QUEUE, check_results, check_specs, step_of
from pipelines.step import Check, Result, Step
from pipelines.storage.tables import Record, period
from pipelines.webhook import notify

_COUNTS = ("rows_read", "added", "revised", "removed", "quarantined")
POLL = "phflow/poll"
"""The tag of the daemon's runs, which ask the origin of the source that it names and no other."""
FAILED, HELD, FRESH = "nothing_failed", "nothing_held", "fresh"
_SOURCE_CHECKS = {
    FAILED: "Everything that arrived could be loaded.",
    HELD: "No load waits for `phflow accept` or `phflow reject`.",
    FRESH: "The newest period is as recent as the publisher's rhythm leads one to expect.",
}


def source_tables(domain: Domain) -> dg.AssetsDefinition:
    """One step, with an asset for each table. A domain that never had data is skipped."""

    def described(table: Contract) -> dict[str, str]:
        checks = {name: f"Fails where {fault}." for name, fault in check_names(table).items()}
        return checks | (_SOURCE_CHECKS if _leading(domain, table) else {})

    @dg.multi_asset(
        name=f"load_{domain.name}",
        specs=[_spec(domain, table) for table in domain.loaded],
        check_specs=[s for t in domain.loaded for s in check_specs(domain, t.name, described(t))],
        required_resource_keys={settings_key(domain)},
        can_subset=True,
        op_tags={QUEUE: HOME_QUEUE},
    )
    def load(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with step_of(context, domain) as step:
            loads = _load(context, step, domain)
            failures = [load for load in loads if load["status"] == "failed"]
            stops = bool(failures) and _stops(step, domain, loads, context.retry_number)
            for event in _failed(domain, failures) if stops else _loaded(step, domain, loads):
                if _is_selected(context, event):
                    yield event
            for status in ("held",) if stops else ("held", "failed"):
                messages = [load["message"] for load in loads if load["status"] == status]
                notify(step.home, status, domain.name, step.dataset, messages, context.run.run_id)
            if stops:
                kind = PassingError if any(load["passing"] for load in failures) else InputError
                raise kind("\n".join(load["message"] for load in failures))

    return load


def _stops(step: Step, domain: Domain, loads: list[Record], retry: int) -> bool:
    """A new failure ends the run, unless something else did load. A standing one must not keep
    the rest of the domain from ever being brought up to date.
    """
    if any(load["status"] == "loaded" for load in loads):
        return False
    has_rows = any(step.tables.contents(table).rows for table in domain.loaded)
    is_retrying = 0 < retry < step.settings.operations.retries
    return is_retrying or not has_rows or not all(load.get("again", True) for load in loads)


def _is_selected(context: dg.AssetExecutionContext, event: Any) -> bool:
    if isinstance(event, dg.MaterializeResult):
        return event.asset_key in context.selected_asset_keys
    return dg.AssetCheckKey(event.asset_key, event.check_name) in context.selected_asset_check_keys


def _load(context: dg.AssetExecutionContext, step: Step, domain: Domain) -> list[Record]:
    once, polled = getattr(context.resources, settings_key(domain)).once, context.run.tags.get(POLL)
    settle = step.settings.operations.settle if polled else 0
    return [
        load
        for source in domain.sources
        for load in Loader(source, step.tables, step.settings).refresh(
            once[source.name], polled in (None, source.name), settle
        )
    ]


def _leading(domain: Domain, table: Contract) -> list[Source]:
    """The sources whose own checks show on this table."""
    return [source for source in domain.sources if source.tables[0] == table]


def _source_checks(
    step: Step, table: Contract, sources: list[Source], loads: list[Record]
) -> Iterator[dg.AssetCheckResult]:
    names = [source.name for source in sources]
    found = {
        FAILED: [r["message"] for r in loads if r["status"] == "failed" and r["source"] in names],
        HELD: [r["message"] for s in sources for r in Ledger.of(s, step.tables).set_aside("held")],
        FRESH: [*filter(None, (staleness(s, step.tables, step.settings) for s in sources))],
    }
    for name, faults in found.items() if sources else ():
        yield dg.AssetCheckResult(
            asset_key=table.name,
            check_name=name,
            passed=not faults,
            description="\n".join(faults) or "Passed",
            severity=dg.AssetCheckSeverity.WARN if name == FRESH else dg.AssetCheckSeverity.ERROR,
        )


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
        own = [r for r in loads if (r["table_name"], r["status"]) == (table.name, "loaded")]
        counts = {name: sum(load[name] for load in own) for name in _COUNTS}
        result = Result(summary=f"{contents.rows:,} rows", figures=counts)
        if contents.newest:
            result.figures["newest_period"] = period(contents.newest)
            result.summary += f", to {period(contents.newest)}"
        if own:
            result.summary += ": " + ", ".join(f"{counts[n]:,} {n}" for n in _COUNTS[1:])
        if blocked := sum(load["blocked"] for load in own):
            result.summary += f", {blocked:,} of erased people left out"
        if past:
            result.figures |= {"origin": past[-1]["origin"], "snapshot": past[-1]["snapshot"]}
            result.checks = _checks(table, past[-1])
        yield dg.MaterializeResult(
            asset_key=table.name,
            metadata=result_metadata(step, table, result, ran=bool(own)),
            data_version=dg.DataVersion(contents.digest),
        )
        yield from check_results(table.name, result)
        yield from _source_checks(step, table, _leading(domain, table), loads)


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
