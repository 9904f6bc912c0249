"""Which loads wait for a person's word."""

from collections.abc import Collection, Sequence

from pipelines.home import DEFAULT_DATASET
from pipelines.ingest.ledger import Ledger
from pipelines.ingest.upsert import Upsert
from pipelines.storage.tables import Record


def why_hold(
    upserts: Sequence[Upsert],
    ledger: Ledger,
    facts: Record,
    most_removed: float,
    inbox: Collection[str],
) -> str:
    """Empty if nothing speaks against the load, or if it has been accepted."""
    if facts["snapshot"] in [record["snapshot"] for record in ledger.set_aside("accepted")]:
        return ""
    reasons = [upsert.drops_much(most_removed) for upsert in upserts]
    if not ledger.is_reread(facts, inbox):
        reasons += [upsert.is_older() for upsert in upserts]
        revised = sum(upsert.changes.revised for upsert in upserts)
        if revised and ledger.is_superseded(facts):
            reasons.append(f"it was loaded before, and would undo {revised:,} later revision(s)")
    if not (reason := next(filter(None, reasons), "")):
        return ""
    dataset = upserts[0].tables.dataset
    which = facts["source"] + ("" if dataset == DEFAULT_DATASET else f" --dataset {dataset}")
    return (
        f"{facts['origin']} is held: {reason}. "
        f"Settle it with `phflow accept {which}` or `phflow reject {which}`."
    )
