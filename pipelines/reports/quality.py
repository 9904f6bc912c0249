"""What the loads of a domain's sources found, for any report."""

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
