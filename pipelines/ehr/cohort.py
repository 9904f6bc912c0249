"""Who is in the cohort, from which date, and with what outcome. Queries read the record views."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from data_contracts.ehr import ONE_VISIT, RECORDS, SOURCES
from data_contracts.errors import InputError
from phmodels.ehr.settings import Cohort
from pipelines.ehr import codes
from pipelines.storage import sql
from pipelines.storage.tables import Tables

MIN_COHORT, MIN_CLASS = 100, 22
_PHQ2_POSITIVE = 3
_TOTALS = {codes.PHQ9: 27, codes.GAD7: 21, codes.PHQ2: 6, codes.LABEL: 1}  # 99 is a refusal
_HIGHEST = " ".join(f"WHEN '{code}' THEN {total}" for code, total in _TOTALS.items())
AGE = "date_sub('year', birth_date, index_date)"


def view_records(db: sql.Connection, queries: Sequence[str], source: str) -> None:
    """Views `patients`, `encounters`… of one source. An undated record has its encounter's time."""
    for contract, query in zip(RECORDS, queries, strict=True):
        rows = f"FROM ({query}) WHERE source = {sql.text(source)}"
        if contract.key[1] not in ("patient_id", "encounter_id"):
            rows = f"""SELECT r.* REPLACE (coalesce(r.time, e.time) AS time)
                       FROM ({rows}) r LEFT JOIN encounters e USING (encounter_id)"""
        db.execute(f"CREATE OR REPLACE VIEW {contract.name.removeprefix('ehr_')} AS {rows}")


@contextmanager
def records_of(tables: Tables, source: str) -> Iterator[sql.Connection]:
    with sql.connect(tables.home) as db:
        view_records(db, [tables.query(contract) for contract in RECORDS], source)
        yield db


def matches(column: str, wanted: Sequence[str]) -> str:
    """SQL for whether any of a cell's codes is wanted. A dot in an ICD-10 code is optional."""
    plain = ["".join(filter(str.isalnum, code)).upper() for code in wanted]
    pattern = "|".join(f"{code}( |$)" if code.isdigit() else code for code in plain)
    return f"regexp_matches(upper(replace({column}, '.', '')), {sql.text(f'(^| )({pattern})')})"


def disorder(settings: Cohort) -> Sequence[str]:
    """The codes that make a patient already diagnosed."""
    return {"phq9": codes.DEPRESSION, "gad7": codes.ANXIETY}.get(settings.outcome, settings.codes)


def choose_cohort(tables: Tables, settings: Cohort) -> tuple[pd.DataFrame, dict[str, int]]:
    """The cohort of one source, and how many labelled patients each loaded source has."""
    cohorts = {}
    for source in SOURCES if settings.source == "auto" else [settings.source]:
        with records_of(tables, source) as db:
            if sql.one_row(db, "SELECT count(*) FROM patients")[0]:
                cohorts[source] = build_cohort(db, source, settings)
    if not cohorts:
        wanted = "any source" if settings.source == "auto" else settings.source
        raise InputError(f"No patients have been loaded from {wanted}.")
    best = max(cohorts, key=lambda s: (not shortfall(cohorts[s]), s != "nhanes", len(cohorts[s])))
    return cohorts[best], {source: len(rows) for source, rows in cohorts.items()}


def shortfall(cohort: pd.DataFrame) -> str:
    """Why no model can be trained on the cohort; empty if one can."""
    positives = int(cohort["label"].sum())
    if cohort.empty:
        return (
            "The cohort is too small to train on: no patient has a known outcome. It is sought in "
            f"totals of PHQ-9 (LOINC {codes.PHQ9}) or GAD-7 ({codes.GAD7}), or in diagnoses, as "
            "`ehr.cohort` says; for ehr_table, in the column that `ehr.columns.label` names."
        )
    if len(cohort) < MIN_COHORT:
        return (
            f"The cohort is too small to train on: {len(cohort)} patients have a known outcome, "
            f"and at least {MIN_COHORT} are needed. `ehr.cohort` sets the outcome and the ages."
        )
    if positives in (0, len(cohort)):
        return (
            f"The cohort has one class: every outcome is {'positive' if positives else 'negative'}."
        )
    if min(positives, len(cohort) - positives) < MIN_CLASS:
        rarer = "positive" if positives < MIN_CLASS else "negative"
        return (
            f"The cohort is too small to train on: it has fewer than {MIN_CLASS} {rarer} outcomes."
        )
    return ""


def build_cohort(db: sql.Connection, source: str, settings: Cohort) -> pd.DataFrame:
    if source in ONE_VISIT:
        settings = settings.model_copy(update={"index_date": ""})
    by_codes = settings.outcome == "codes" and source != "ehr_table"
    outcomes = _diagnosed(settings) if by_codes else _screened(source, settings)
    rows = db.sql(f"""
        SELECT patient_id, p.source, index_date, o.encounter_id, label, score,
               coalesce(e.site, p.site) AS site
        FROM ({outcomes}) o JOIN patients p USING (patient_id)
        LEFT JOIN encounters e ON e.encounter_id = o.encounter_id
        WHERE label IS NOT NULL AND (death_date < index_date) IS NOT TRUE
          AND ({source == "ehr_table"} OR {AGE} BETWEEN {settings.min_age} AND {settings.max_age})
        ORDER BY patient_id""")
    cohort: pd.DataFrame = rows.to_arrow_table().to_pandas()
    return cohort


def screenings(source: str, settings: Cohort) -> str:
    """A row per screening. A negative PHQ-2 is a negative; a positive one alone says nothing."""
    total, cut = {"phq9": codes.PHQ9, "gad7": codes.GAD7}.get(settings.outcome), settings.threshold
    if source == "ehr_table":
        total, cut = codes.LABEL, 1
    short = f"code = '{codes.PHQ2}'" if total == codes.PHQ9 else "false"
    return f"""
        SELECT o.patient_id, encounter_id, least(e.time, o.time)::DATE::TIMESTAMP AS day,
               CASE WHEN code = '{total}' THEN value >= {cut}
                    WHEN value < {_PHQ2_POSITIVE} THEN false END AS label,
               CASE WHEN code = '{total}' AND code <> '{codes.LABEL}' THEN value END AS score
        FROM observations o LEFT JOIN encounters e USING (encounter_id)
        WHERE (code = '{total}' OR {short}) AND o.time IS NOT NULL
          AND value BETWEEN 0 AND CASE code {_HIGHEST} END"""


def _screened(source: str, settings: Cohort) -> str:
    """From each patient's last screening, or from the one index date."""
    index = f"TIMESTAMP '{settings.index_date}'" if settings.index_date else "last_day"
    return f"""
        SELECT patient_id, {index} AS index_date, bool_or(label) AS label, max(score) AS score,
               CASE WHEN {not settings.index_date} THEN min(encounter_id) END AS encounter_id
        FROM (SELECT *, max(day) FILTER (label IS NOT NULL) OVER (PARTITION BY patient_id) last_day
              FROM ({screenings(source, settings)}))
        WHERE day >= {index} AND day < {index} + INTERVAL {settings.window_days} DAY
        GROUP BY ALL"""


def _diagnosed(settings: Cohort) -> str:
    """A first diagnosis within the window, for patients whose whole window is in the data.

    The index encounter is picked by a hash: the last one would tell that no later visit came.
    """
    window = f"INTERVAL {settings.window_days} DAY"
    starts = "SELECT patient_id, encounter_id, time::DATE::TIMESTAMP AS index_date FROM encounters"
    if settings.index_date:
        start = f"TIMESTAMP '{settings.index_date}'"
        starts = f"""SELECT patient_id, NULL::VARCHAR AS encounter_id, {start} AS index_date
                     FROM encounters WHERE time >= {start} AND time < {start} + {window}"""
    # Whether the pick is already diagnosed is asked afterwards. Picking among the visits before
    # a diagnosis would give the positives shorter histories.
    return f"""
        SELECT patient_id, encounter_id, index_date, NULL::DOUBLE AS score,
               coalesce(first < index_date + {window}, false) AS label
        FROM (
            SELECT DISTINCT ON (patient_id) * FROM ({starts}) JOIN patients USING (patient_id)
            WHERE index_date + {window} <= (SELECT max(time) FROM encounters)
              AND {AGE} BETWEEN {settings.min_age} AND {settings.max_age}
            ORDER BY patient_id, md5(encounter_id)
        ) LEFT JOIN (
            SELECT patient_id, min(time) AS first FROM conditions
            WHERE {matches("code", settings.codes)} GROUP BY 1
        ) USING (patient_id)
        WHERE (first < index_date) IS NOT TRUE"""
