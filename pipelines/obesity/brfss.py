"""BRFSS: CDC's Nutrition, Physical Activity, and Obesity table, as exported or from its API."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from data_contracts.brfss import ESTIMATES, STRATA
from data_contracts.errors import InputError
from data_contracts.places import PLACES
from pipelines.ingest.header import Layout
from pipelines.ingest.socrata import Socrata
from pipelines.ingest.source import Part, Reading, Rhythm, Source
from pipelines.storage import sql

# The API's field names differ from these only in case.
LAYOUT = Layout(
    ESTIMATES,
    headings={
        "location": ["LocationAbbr"],
        "question_id": ["QuestionID"],
        "stratum_id": ["StratificationID1"],
        "year": ["YearStart"],
        "value": ["Data_Value"],
        "ci_low": ["Low_Confidence_Limit"],
        "ci_high": ["High_Confidence_Limit"],
        "sample_size": ["Sample_Size"],
        "missing_reason": ["Data_Value_Footnote"],
        "location_name": ["LocationDesc"],
        "question": ["Question"],
    },
    optional=("missing_reason", "location_name", "stratum_category", "stratum"),
)


def read(reading: Reading) -> Iterator[Part]:
    """Of several exports in a folder, the one that reaches furthest wins."""
    from pipelines.ingest.tabular import read_tables

    parts = read_tables(reading, LAYOUT)
    for part in sorted(parts, key=lambda part: _newest_year(reading, part)):
        # Names come from the codes, so that both layouts give the same rows (Gender became Sex).
        labels = {code: label for strata in STRATA.values() for code, label in strata.items()}
        categories = {code: category for category, strata in STRATA.items() for code in strata}
        yield part._replace(
            query=f"""SELECT * REPLACE (
                coalesce({_named("location", PLACES)}, location_name) AS location_name,
                {_named("stratum_id", labels)} AS stratum,
                {_named("stratum_id", categories)} AS stratum_category,
                CASE WHEN value IS NULL THEN coalesce(missing_reason, 'No reason given.') END
                    AS missing_reason
            ) {part.query}"""
        )


def _newest_year(reading: Reading, part: Part) -> int:
    """Also refuses two faults that no single row shows."""
    year, count, largest, limits = sql.one_row(
        reading.db,
        f"""SELECT max(year), count(value), max(value),
                   count(ci_high) FILTER (_problem IS NULL) {part.query}""",
    )
    if limits and not count:
        raise InputError(f"{part.file} has confidence limits, but no number in Data_Value.")
    if count > 1 and largest <= 1:
        raise InputError(f"{part.file} has fractions in Data_Value, not percentages (0 to 100).")
    return int(year or 0)


def _named(column: str, names: Mapping[str, str]) -> str:
    cases = " ".join(f"WHEN {sql.text(code)} THEN {sql.text(name)}" for code, name in names.items())
    return f"CASE {column} {cases} END"


BRFSS = Source(
    name="brfss",
    credit="Behavioral Risk Factor Surveillance System, CDC Division of Nutrition, Physical "
    "Activity, and Obesity. A work of the US government.",
    tables=(ESTIMATES,),
    read=read,
    encoding="utf-8",
    publisher="https://data.cdc.gov/resource/hn4x-zwk7.json",
    pull=Socrata("hn4x-zwk7"),
    # A survey year comes out about a year after its end, and stays the newest for another.
    rhythm=Rhythm("0 5 * * 1", stale_after=timedelta(days=800)),
)
