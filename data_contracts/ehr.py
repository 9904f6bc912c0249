"""The tables that every health-record source is read into. No name or address is in them."""

from dataclasses import replace
from typing import Any

from data_contracts.contract import Column, Contract, Kind

SOURCES = ("fhir", "omop", "ehr_table", "nhanes")
ONE_VISIT = ("ehr_table", "nhanes")
"""Sources with one visit a patient, and no true dates."""


def private(name: str, kind: Kind, description: str, unit: str = "", **rules: Any) -> Column:
    return Column(name, kind, description, unit, sensitive=True, **rules)


PATIENT_ID = private("patient_id", "text", "The patient, as the source has it", required=True)
_SOURCE = Column("source", "text", "The source it came from", one_of=SOURCES)
_ENCOUNTER = private("encounter_id", "text", "The encounter it belongs to")
_TIME = private("time", "time", "When it was recorded, by the clock of the place")


def _records(name: str, description: str, identifier: str, *columns: Column) -> Contract:
    own = private(identifier, "text", "Its id in the source")
    columns = (_SOURCE, own, PATIENT_ID, *columns)
    return Contract(
        f"ehr_{name}", description, columns, key=("source", identifier), person="patient_id"
    )


PATIENTS = Contract(
    "ehr_patients",
    "One row per patient.",
    (
        _SOURCE,
        PATIENT_ID,
        private("birth_date", "time", "Mid-year or mid-month where the source is less exact"),
        private("deceased", "flag", "Known to have died"),
        private("death_date", "time", "When, if that is known"),
        private("sex", "text", "Sex as recorded", one_of=("female", "male", "other")),
        private("race", "text", "Race and ethnicity"),
        private("site", "text", "Hospital or clinic; for NHANES, the cycle"),
        private("survey_weight", "number", "NHANES's exam weight; never a model input"),
    ),
    key=("source", "patient_id"),
    person="patient_id",
)

ENCOUNTERS = _records(
    "encounters",
    "Visits and stays.",
    "encounter_id",
    replace(_TIME, description="Its start, by the clock of the place"),
    private("kind", "text", "Kind of care", one_of=("outpatient", "inpatient", "emergency")),
    private("site", "text", "Hospital or clinic"),
)

CONDITIONS = _records(
    "conditions",
    "Diagnoses and problems.",
    "condition_id",
    _ENCOUNTER,
    _TIME,
    private("code", "text", "Its SNOMED and ICD-10 codes, separated by spaces"),
    private("name", "text", "The code's title"),
)

MEDICATIONS = _records(
    "medications",
    "Prescriptions.",
    "medication_id",
    _ENCOUNTER,
    _TIME,
    private("code", "text", "RxNorm code, or the source's own"),
    private("name", "text", "The drug"),
    private("reason_codes", "text", "Codes of what it is taken for, separated by spaces"),
)

OBSERVATIONS = _records(
    "observations",
    "Measurements, test results, questionnaire scores and coded answers.",
    "observation_id",
    _ENCOUNTER,
    _TIME,
    private("code", "text", "LOINC code, or a plain name where there is none", required=True),
    private("name", "text", "The code's title"),
    private("value", "number", "A number"),
    private("category", "text", "A coded answer's title"),
    private("unit", "text", "The number's unit"),
)

NOTES = _records(
    "notes",
    "Clinical notes, with the patient's known identifiers masked.",
    "note_id",
    _ENCOUNTER,
    _TIME,
    private("text", "text", "The note", required=True),
)

RECORDS = (PATIENTS, ENCOUNTERS, CONDITIONS, MEDICATIONS, OBSERVATIONS, NOTES)
