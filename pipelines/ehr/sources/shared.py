"""What the record readers have in common."""

from data_contracts.contract import Contract
from pipelines.ehr.codes import RACES
from pipelines.ingest.source import Part
from pipelines.storage import sql


def part(source: str, contract: Contract, file: str, query: str) -> Part:
    """Columns that `query` lacks are null."""
    return Part(contract, file, f"SELECT {sql.text(source)} AS source, * FROM ({query})")


def race_sql(name: str, is_hispanic: str) -> str:
    """One set of names for every source, from the source's own name for the race."""
    cases = " ".join(f"WHEN {name} ILIKE '%{word}%' THEN '{own}'" for word, own in RACES.items())
    unknown = f"regexp_matches(coalesce({name}, ''), '(?i)^$|unknown|asked|declin|no match')"
    return f"CASE WHEN {is_hispanic} THEN 'hispanic' {cases} WHEN NOT {unknown} THEN 'other' END"
