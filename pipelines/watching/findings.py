"""Judging a domain's champions, for its `watch` asset."""

from collections.abc import Iterator

import pandas as pd

from data_contracts.watch import watch_table
from phmodels.drift import stability
from pipelines.domain import Domain, ModelSpec
from pipelines.home import qualified
from pipelines.registry.champions import Champions
from pipelines.registry.provenance import has_its_data, trained_on
from pipelines.step import Check, Result, Step
from pipelines.storage.tables import Record
from pipelines.watching.since import Since, Watched

LEAST = 20
"""Fewer new rows than this say too little, and could say too much of one patient."""
_TOLERANCE = 1.25


def watch(step: Step, domain: Domain) -> Result:
    table = watch_table(domain.name)
    found = [row for spec in domain.models for row in _judge(step, domain, spec)]
    if found:
        rows = pd.concat([step.tables.read(table), pd.DataFrame(found)])
        step.tables.replace(table, rows.drop_duplicates(list(table.key), keep="last"))
    drift, error = ([row for row in found if row["kind"] == kind] for kind in ("drift", "error"))
    checks = {"input_drift": _drift_check(drift), "real_error": _error_check(error)}
    summary = "; ".join(check.description for check in checks.values())
    return Result(summary=summary if found else "no new data to judge by", checks=checks)


def _judge(step: Step, domain: Domain, spec: ModelSpec) -> list[Record]:
    """Of the champion; or, if it has just been trained on all there is, of the one before it."""
    name = qualified(spec.name, step.dataset)
    champions = Champions(step.registry, step.tables, name)
    for number in filter(None, (champions.current, champions.previous)):
        if not spec.watch or not step.registry.has_version(name, number):
            continue
        version = step.registry.version(name, number)
        if not has_its_data(version, step.tables):
            continue
        then = trained_on(version, step.tables)
        if any(then.contents(table) != step.tables.contents(table) for table in domain.loaded):
            watched = spec.watch(Since(step, version, then))
            if found := list(_findings(watched)):
                return [row | {"model": name, "model_version": int(number)} for row in found]
    return []


def _findings(watched: Watched) -> Iterator[Record]:
    before, after, errors = watched
    for name in before if min(len(before), len(after)) >= LEAST else ():
        value, limit = stability(before[name], after[name])
        own = {"kind": "drift", "measure": name, "rows": len(after), "expected": None}
        yield own | {"value": value, "limit": limit}
    for error in errors:
        if error.outcomes >= LEAST:
            own = {"kind": "error", "measure": error.measure, "rows": error.outcomes}
            limit = _TOLERANCE * error.expected + error.margin
            yield own | {"value": error.value, "expected": error.expected, "limit": limit}


def _drift_check(rows: list[Record]) -> Check:
    shifted = sorted((r for r in rows if r["value"] > r["limit"]), key=lambda r: -r["value"])
    if not shifted:
        said = f"none of {len(rows)} input(s) has shifted" if rows else "too few new inputs"
        return Check(passed=True, description=said)
    worst = ", ".join(f"{row['measure']} (PSI {row['value']:.2f})" for row in shifted[:5])
    return Check(passed=False, description=f"{len(shifted)} input(s) have shifted: {worst}")


def _error_check(rows: list[Record]) -> Check:
    said = "; ".join(
        f"{row['model']} version {row['model_version']} has {row['measure']} {row['value']:.3f} on "
        f"{row['rows']:,} new outcomes, against {row['expected']:.3f} in its backtest"
        for row in rows
    )
    passed = not any(row["value"] > row["limit"] for row in rows)
    return Check(passed=passed, description=said or "too few new outcomes")
