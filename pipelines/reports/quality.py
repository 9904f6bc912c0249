"""What the loads of a domain's sources, and watching its models, found: for any report."""

from collections import Counter
from typing import Any

from data_contracts.journal import LOADS, QUARANTINE
from pipelines.domain import Domain
from pipelines.storage.tables import Tables


def load_quality(tables: Tables, domain: Domain) -> list[dict[str, Any]]:
    """The newest load of each source that has had one. Local paths stay out of a report."""
    found = []
    for source in domain.sources:
        if loads := tables.records(LOADS, source=source.name, status="loaded"):
            at = loads[-1]["at"]
            newest = [load for load in loads if load["at"] == at]
            bad = tables.records(QUARANTINE, at=at)
            found.append(
                {
                    "name": source.name,
                    "credit": source.credit,
                    "at": at,
                    "snapshot": newest[0]["snapshot"][:12],
                    "rows_read": sum(load["rows_read"] for load in newest),
                    "quarantined": len(bad),
                    "reasons": Counter(row["reason"] for row in bad).most_common(5),
                }
            )
    return found


def newest_findings(tables: Tables, domain: Domain) -> list[dict[str, Any]]:
    """For each model, the errors and the most shifted inputs of the newest version judged."""
    found = []
    for model, rows in tables.read(domain.watch).groupby("model"):
        version = rows["model_version"].max()
        own = rows[rows["model_version"] == version]
        drift = own[own["kind"] == "drift"].nlargest(8, "value")
        shown = [*own[own["kind"] == "error"].to_dict("records"), *drift.to_dict("records")]
        found.append({"model": model, "version": version, "rows": shown})
    return found
