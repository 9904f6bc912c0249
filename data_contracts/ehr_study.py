"""The tables between health records and the mental-health model: cohort, features and scores."""

from collections.abc import Iterable

from data_contracts.contract import Column, Contract
from data_contracts.ehr import PATIENT_ID, private

NOTE_BREAK = "\f"
LIST_BREAK = "; "
LISTS = ("conditions", "medications")

_SPLIT = Column("split", "integer", "The fold that is held out for testing")
_LABEL = private("label", "flag", "The outcome", required=True)
_DIAGNOSED = private(
    "already_diagnosed",
    "flag",
    "A diagnosis of, or a drug taken for, the outcome's disorder is on record",
    required=True,
)
_TEXT = private("text", "text", "The notes as they were written, separated by form feeds")

COHORT = Contract(
    "ehr_cohort",
    "The patients with a known outcome, each with the date from which it is predicted.",
    (
        PATIENT_ID,
        Column("source", "text", "The one source that the dataset trains on", required=True),
        private("index_date", "time", "Nothing from this day on is an input", required=True),
        private("encounter_id", "text", "The index encounter, of which nothing is an input"),
        _LABEL,
        private("score", "number", "The questionnaire's total, where there is one"),
        private("site", "text", "Where the patient was seen"),
    ),
    key=("patient_id",),
    person="patient_id",
)

INPUTS = Contract(
    "ehr_inputs",
    "What was known of each cohort patient before the index date, a row per input.",
    (
        PATIENT_ID,
        Column("input", "text", "The name of the model's column"),
        private("value", "number", "A number"),
        private("category", "text", "A category, a list or the notes"),
    ),
    key=("patient_id", "input"),
    person="patient_id",
)

TOKENS = Contract(
    "ehr_tokens",
    "Each patient's notes as stems, with medical terms whole and negations marked.",
    (PATIENT_ID, private("tokens", "text", "Separated by spaces")),
    key=("patient_id",),
    person="patient_id",
)

SPLITS = Contract(
    "ehr_splits",
    "Each patient's fold. Split k tests on fold k, and is fitted on the others.",
    (PATIENT_ID, Column("fold", "integer", "From 0", required=True)),
    key=("patient_id",),
    person="patient_id",
)

EMBEDDINGS = Contract(
    "ehr_embeddings",
    "The encoder's pooled vector of each distinct note; also the cache of them.",
    (
        private("note_hash", "text", "Hash of the note and the encoder"),
        private("tokens", "integer", "The note's length", "tokens", required=True),
        private("vector", "vector", "The mean over tokens, then the maximum"),
    ),
    key=("note_hash",),
)


def _by_split(name: str, what: str) -> Contract:
    description = f"{what}, fitted on each split's training patients."
    columns = (_SPLIT, PATIENT_ID, private("vector", "vector", what))
    return Contract(
        f"ehr_{name}", description, columns, key=("split", "patient_id"), person="patient_id"
    )


TOPICS = _by_split("topics", "LDA topic shares")
WORD_VECTORS = _by_split("word_vectors", "The mean Word2Vec vector")
TABULAR = _by_split("tabular", "Structured inputs, scaled, imputed and one-hot")

VALIDATION = Contract(
    "ehr_validation",
    "Each candidate's prediction for each patient, from the split that held the patient out.",
    (
        Column("candidate", "text", "The method; `champion` is each split's own choice"),
        PATIENT_ID,
        _SPLIT,
        _LABEL,
        private("probability", "number", "Calibrated on the split's training patients"),
        private("flag", "flag", "At or over the threshold chosen on them"),
    ),
    key=("candidate", "patient_id"),
    person="patient_id",
)

RISK = Contract(
    "ehr_risk",
    "The model's reply.",
    (
        PATIENT_ID,
        private("probability", "number", "Calibrated chance of the outcome", required=True),
        private("flag", "flag", "At or over the decision threshold", required=True),
        _DIAGNOSED,
        private("reasons", "text", "Up to three inputs that raised the risk most", required=True),
    ),
    key=("patient_id",),
    person="patient_id",
)


def request(inputs: Iterable[Column]) -> Contract:
    """A model's request: its inputs follow the data that it was trained on."""
    columns = (PATIENT_ID, _DIAGNOSED, _TEXT, *inputs)
    return Contract("ehr_request", "One row per patient.", columns, key=("patient_id",))
