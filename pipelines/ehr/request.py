"""Who `phflow predict` scores, as of when, and with which inputs."""

import json
from typing import Any

import pandas as pd

from data_contracts.ehr import ONE_VISIT, PATIENTS, RECORDS
from data_contracts.errors import InputError
from phmodels.ehr.settings import Cohort
from pipelines.ask import Ask
from pipelines.ehr.cohort import AGE, screenings, view_records
from pipelines.ehr.inputs import COMMON, FIXED, gather_inputs, widen
from pipelines.progress import log
from pipelines.storage import sql


def build_request(ask: Ask) -> pd.DataFrame:
    trained = json.loads(ask.tags["cohort"])
    settings = Cohort.model_validate(trained["settings"])
    kinds = {
        name: kind for name, kind in ask.inputs().items() if name not in ("patient_id", *FIXED)
    }
    with sql.connect(ask.tables.home) as db:
        source = _view_records(db, ask, trained["source"])
        index = _index(db, source, settings, ask.params.pop("as_of", None), ask.files is None)
        inputs = gather_inputs(db, source, index, settings, trained["units"]).read_pandas()
    rows = widen(inputs, index["patient_id"], kinds)
    _require_inputs(rows, list(kinds), source, trained)
    youngest, oldest = trained["ages"]
    outside = ~index["age"].between(youngest, oldest)
    if source == "ehr_table":  # an age is an input like any other, and may be unknown
        age = rows["age"] if kinds.get("age", "text") != "text" else index["age"]
        outside = (age < youngest) | (age > oldest)
    left_out = {
        "who have died": index["dead"],
        f"not known to be aged {youngest} to {oldest}": outside,
        "with no input at all": rows[[*kinds, "text"]].isna().all(axis=1),
    }
    return _without(rows, left_out)


def _view_records(db: sql.Connection, ask: Ask, trained_on: str) -> str:
    if ask.files is None:
        view_records(db, [ask.tables.query(contract) for contract in RECORDS], trained_on)
        return trained_on
    sources = ask.read(PATIENTS)["source"].unique()
    if len(sources) != 1:
        raise InputError("Give one source at a time, with its patients in it.")
    for contract in RECORDS:
        db.register(f"new_{contract.name}", contract.arrow(ask.read(contract)))
    view_records(db, [f"FROM new_{contract.name}" for contract in RECORDS], sources[0])
    return str(sources[0])


def _index(
    db: sql.Connection, source: str, settings: Cohort, as_of: str | None, stored: bool
) -> pd.DataFrame:
    """Each patient's index date, age and whether they had died by then."""
    if source in ONE_VISIT:
        if as_of:
            raise InputError(f"{source} has no dates, so it cannot be scored as of one.")
        rows = "SELECT patient_id, encounter_id, time AS index_date FROM encounters"
        if stored:  # the one visit's outcome, where there is one, is what the model learned from
            rows += f" ANTI JOIN ({screenings(source, settings)}) USING (patient_id)"
    else:
        day = _day(db, as_of)
        log.info("Scoring as of %s: only earlier records count.", f"{day:%Y-%m-%d}")
        rows = f"SELECT patient_id, NULL encounter_id, '{day}'::TIMESTAMP index_date FROM patients"
    query = f"""SELECT patient_id, encounter_id::VARCHAR AS encounter_id, index_date, {AGE} AS age,
                       coalesce(death_date < index_date, deceased, false) AS dead
                FROM ({rows}) JOIN patients USING (patient_id) ORDER BY patient_id"""
    index: pd.DataFrame = db.sql(query).to_arrow_table().to_pandas()
    if index.empty:
        raise InputError("No stored patient is without an outcome. Give new ones with --source.")
    return index


def _day(db: sql.Connection, as_of: str | None) -> pd.Timestamp:
    """The day asked for, else the one after the newest record that is not in the future."""
    if as_of:
        try:
            return pd.to_datetime(str(as_of), format="%Y-%m-%d")
        except ValueError:
            raise InputError("The date to score as of must be written YYYY-MM-DD.") from None
    times = [f"SELECT time FROM {contract.name.removeprefix('ehr_')}" for contract in RECORDS[1:]]
    times.append("SELECT death_date FROM patients")
    newest = f"SELECT max(time) FROM ({' UNION ALL '.join(times)}) WHERE time::DATE <= today()"
    return pd.Timestamp(sql.one_row(db, newest)[0] or "today").normalize() + pd.Timedelta(days=1)


def _without(rows: pd.DataFrame, left_out: dict[str, pd.Series]) -> pd.DataFrame:
    for reason, applies in left_out.items():
        if count := (own := applies[rows.index]).sum():
            log.warning("Left out %s patient(s) %s.", f"{count:,}", reason)
        rows = rows[~own]
    if rows.empty:
        raise InputError("No patient is left to score.")
    return rows.reset_index(drop=True)


def _require_inputs(
    rows: pd.DataFrame, inputs: list[str], source: str, trained: dict[str, Any]
) -> None:
    """Imputation would give a number for anyone, however little it rested on.

    Every source has the common inputs, so they do not count. From the model's own source, half of
    what a training patient typically had is enough, since a few patients cannot have everything.
    """
    own = [name for name in inputs if name not in COMMON] or inputs
    absent = [name for name in own if rows[name].isna().all()]
    expected = float(trained["usual_inputs"]) if source == trained["source"] else len(own)
    listed = ", ".join(absent[:8]) + (", …" if len(absent) > 8 else "")
    if len(own) - len(absent) < expected / 2:
        raise InputError(
            f"This {source} data lacks most of the model's inputs: {len(absent)} of {len(own)} "
            f"({listed}). The model was trained on {trained['source']}."
            + (
                ""
                if source in ONE_VISIT
                else " Only records in the look-back before the date count."
            )
        )
    if absent:
        log.warning("No patient has %s; the model does without.", listed)
