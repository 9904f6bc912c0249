"""What was known of each patient before their index date. Training and prediction share this."""

from collections.abc import Iterator, Mapping

import pandas as pd
import pyarrow as pa

from data_contracts.contract import Kind
from data_contracts.ehr import ONE_VISIT
from data_contracts.ehr_study import INPUTS, LIST_BREAK, LISTS, NOTE_BREAK, TOKENS
from phmodels.ehr.settings import MIN_PATIENTS, Cohort
from pipelines.ehr import codes
from pipelines.ehr.cohort import AGE, disorder, matches
from pipelines.ehr.units import VALUE, in_usual_unit
from pipelines.storage import sql
from pipelines.storage.tables import Tables

FIXED = ("already_diagnosed", "text")
COMMON = {
    "age": "Age in years",
    "sex": "female, male or other",
    "race": "hispanic, white, black, asian, native american, pacific islander or other",
    "conditions": "Titles of diagnoses, separated by semicolons",
    "medications": "Names of drugs, separated by semicolons",
    "condition_count": "Distinct diagnoses",
    "medication_count": "Distinct drugs",
    "outpatient_visits": "In the look-back",
    "inpatient_visits": "In the look-back",
    "emergency_visits": "In the look-back",
}
"""The inputs that do not come from an observation's code."""

_PATIENTS_AT_ONCE = 10_000
_EVER = 50_000  # days
_COVERAGE, _MOST_INPUTS = 0.05, 150
_PLAIN = " ".join(f"WHEN '{code}' THEN '{name}'" for code, name in codes.PLAIN_NAMES.items())
INPUT_NAME = f"""CASE code {_PLAIN} ELSE CASE WHEN source IN {ONE_VISIT} THEN code
    ELSE 'code_' || regexp_replace(lower(code), '[^a-z0-9]+', '_', 'g') END END"""


def gather_inputs(
    db: sql.Connection, source: str, index: pd.DataFrame, settings: Cohort, units: dict[str, str]
) -> pa.RecordBatchReader:
    """Rows of `ehr_inputs` for the patients of `index`, in batches to bound memory."""

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(index), _PATIENTS_AT_ONCE):
            db.register("batch", index[start : start + _PATIENTS_AT_ONCE])
            columns = "patient_id, index_date, encounter_id"
            db.execute(f"CREATE OR REPLACE TABLE cohort AS SELECT {columns} FROM batch")
            yield from (
                db.sql(_query(source, settings, units))
                .to_arrow_table()
                .cast(INPUTS.schema)
                .to_batches()
            )

    return pa.RecordBatchReader.from_batches(INPUTS.schema, batches())


def _query(source: str, settings: Cohort, units: dict[str, str]) -> str:
    def before(table: str, days: int = settings.look_back_days) -> str:
        return f"""(SELECT r.* FROM {table} r JOIN cohort c USING (patient_id)
                    WHERE time < index_date AND time >= index_date - INTERVAL {days} DAY
                      AND (r.encounter_id = c.encounter_id::VARCHAR) IS NOT TRUE)"""

    def put(name: str, rows: str, value: str = "NULL", category: str = "NULL") -> str:
        return f"""SELECT patient_id, {name} AS input, ({value})::DOUBLE AS value,
                          ({category})::VARCHAR AS category FROM {rows}"""

    people, each = "patients JOIN cohort USING (patient_id)", "GROUP BY patient_id"
    newest = f"""(SELECT DISTINCT ON (patient_id, code) * FROM {before("observations")}
                  WHERE (value IS NOT NULL OR category IS NOT NULL)
                    AND {in_usual_unit(INPUT_NAME, units)}
                  ORDER BY patient_id, code, time DESC, observation_id)"""
    note = f"replace(text, {sql.text(NOTE_BREAK)}, ' ')"
    notes = f"list({note} ORDER BY time DESC, note_id)[:{settings.max_notes}]"
    parts = [
        put(INPUT_NAME, newest, VALUE, "category"),
        put(
            "'text'",
            f"{before('notes')} {each}",
            category=f"array_to_string({notes}, {sql.text(NOTE_BREAK)})",
        ),
    ]
    if source != "ehr_table":
        wanted = disorder(settings)
        diagnoses = " UNION ".join(
            f"SELECT patient_id FROM {before(table, _EVER)} WHERE {matches(code, wanted)}"
            for table, code in (("conditions", "code"), ("medications", "reason_codes"))
        )
        parts += [
            put("'already_diagnosed'", f"({diagnoses})", "1"),
            put("'age'", people, AGE),
            put("'sex'", people, category="sex"),
            put("'race'", people, category="race"),
        ]
        for table in LISTS:
            name = "lower(replace(coalesce(name, code), ';', ','))"
            rows = f"cohort LEFT JOIN {before(table)} USING (patient_id) {each}"
            listed = f"string_agg(DISTINCT {name}, {sql.text(LIST_BREAK)} ORDER BY {name})"
            parts.append(put(f"'{table}'", rows, category=listed))
            parts.append(put(f"'{table[:-1]}_count'", rows, f"count(DISTINCT {name})"))
    for kind in ("outpatient", "inpatient", "emergency") if source not in ONE_VISIT else ():
        rows = f"cohort LEFT JOIN {before('encounters')} USING (patient_id) {each}"
        parts.append(put(f"'{kind}_visits'", rows, f"count(*) FILTER (kind = '{kind}')"))
    return f"FROM ({' UNION ALL '.join(parts)}) WHERE value IS NOT NULL OR category IS NOT NULL"


def store_tokens(tables: Tables) -> None:
    """A batch at a time, since a cohort's notes may not fit in memory."""
    from phmodels.ehr.tokens import stems

    with sql.connect(tables.home) as db:
        notes = db.sql(
            f"SELECT patient_id, category FROM ({tables.query(INPUTS)}) WHERE input = 'text'"
        )
        batches = (
            pa.record_batch([ids, [stems(text) for text in texts.to_pylist()]], TOKENS.schema)
            for ids, texts in (batch.columns for batch in notes.to_arrow_reader(2048))
        )
        tables.replace(TOKENS, pa.RecordBatchReader.from_batches(TOKENS.schema, batches))


def choose_columns(inputs: pd.DataFrame, patients: int) -> dict[str, Kind]:
    """The inputs that enough patients have, with their kinds. The outcome plays no part."""
    rows = inputs[~inputs["input"].isin(FIXED)]
    rows = rows.assign(whole=rows["value"].fillna(0) % 1 == 0)
    found = rows.groupby("input").agg(
        n=("input", "size"), numbers=("value", "count"), whole=("whole", "all")
    )
    found = found[found["n"] >= max(MIN_PATIENTS, _COVERAGE * patients)].nlargest(_MOST_INPUTS, "n")
    return {
        str(name): "text"
        if own["numbers"] < own["n"] / 2
        else "integer"
        if own["whole"]
        else "number"
        for name, own in found.sort_index().iterrows()
    }


def widen(inputs: pd.DataFrame, patients: pd.Series, columns: Mapping[str, str]) -> pd.DataFrame:
    """A row for each of `patients`, in the model's columns."""
    by_input = {name: rows.set_index("patient_id") for name, rows in inputs.groupby("input")}

    def column(name: str, kind: str) -> pd.Series:
        own = by_input.get(name, inputs[:0].set_index("patient_id")).reindex(patients)
        # A file's column is typed by its own cells, which may differ from the training file's.
        if kind == "text":
            as_text = own["value"].map("{:g}".format, na_action="ignore")
            return own["category"].astype(object).fillna(as_text.astype(object)).astype("str")
        return own["value"].fillna(pd.to_numeric(own["category"], errors="coerce"))

    diagnosed = column("already_diagnosed", "text").str.lower().isin(["1", "yes", "y", "true"])
    cells = {"already_diagnosed": diagnosed, "text": column("text", "text")}
    return pd.DataFrame(cells | {n: column(n, kind) for n, kind in columns.items()}).reset_index()
