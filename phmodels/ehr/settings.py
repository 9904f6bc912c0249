"""Settings of the cohort and the mental-health models."""

from datetime import date
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from phmodels.settings import MultiHead, Section, Training

MIN_PATIENTS = 11
"""No vocabulary entry, tree leaf or reported group rests on fewer patients."""


class Cohort(Section):
    source: Literal["auto", "fhir", "omop", "ehr_table", "nhanes"] = Field(
        default="auto", description="The source to train on; auto prefers your own to NHANES"
    )
    outcome: Literal["phq9", "gad7", "codes"] = Field(
        default="phq9", description="A questionnaire's total, or a new diagnosis from `codes`"
    )
    threshold: float = Field(default=10, gt=0, description="The lowest total that is positive")
    codes: list[str] = Field(default=[], description="SNOMED codes, or ICD-10 codes' beginnings")
    index_date: str = Field(
        default="", description="One date (YYYY-MM-DD) for all; empty takes an encounter of each"
    )
    look_back_days: int = Field(default=1825, ge=1, description="Inputs come from this far back")
    window_days: int = Field(default=365, ge=1, description="The outcome counts this far ahead")
    min_age: int = Field(default=18, ge=0, description="The youngest age at the index date")
    max_age: int = Field(default=120, ge=0, description="The oldest")
    max_notes: int = Field(default=20, ge=1, description="Newest notes used per patient")

    @field_validator("index_date", mode="before")
    @classmethod
    def _is_a_date(cls, value: object) -> str:
        return date.fromisoformat(str(value)).isoformat() if value else ""

    @model_validator(mode="after")
    def _has_its_codes(self) -> Self:
        if (self.outcome == "codes") != bool(self.codes):
            raise ValueError('outcome = "codes" and a list of codes go together')
        return self


class Columns(Section):
    patient_id: str = Field(default="patient_id", description="ehr_table's column of ids")
    label: str = Field(default="label", description="Its column of outcomes: 1 or 0, yes or no")
    text: str = Field(default="text", description="Its column of notes, if it has one")
    income: str = Field(default="income", description="Its column of incomes, if it has one")
    site: str = Field(default="site", description="Its column of sites, if it has one")
    ignore: list[str] = Field(default=[], description="Its columns that are not to be inputs")


class Text(Section):
    encoder: str = Field(default="bert-base-uncased", description="Hugging Face name, or a folder")
    chunk: int = Field(default=256, ge=16, description="Tokens in a chunk of a long note")
    components: int = Field(default=32, ge=1, description="Principal components of the pooling")
    topics: int = Field(default=16, ge=2, description="LDA topics")
    word_width: int = Field(default=32, ge=2, description="Size of a Word2Vec vector")


class Network(MultiHead):
    width: int = Field(default=16, ge=2, description="Size of a column's embedding")
    heads: int = Field(default=2, ge=1, description="Attention heads; must divide the width")
    layers: int = Field(default=1, ge=0, description="TabTransformer layers")
    hidden: int = Field(default=32, ge=1, description="Size of each modality's vector")
    dropout: float = Field(default=0.3, ge=0, lt=1, description="Dropout rate")
    bert: bool = Field(default=True, description="Give the network the encoder's pooling")
    topics: bool = Field(default=True, description="Give it the LDA topics")
    word_vectors: bool = Field(default=True, description="Give it the Word2Vec vectors")
    tfidf: bool = Field(default=True, description="Give it TF-IDF")


class NetworkTraining(Training):
    epochs: int = Field(default=5, ge=1, description="Most passes over the training rows")
    learning_rate: float = Field(default=3e-3, gt=0, description="AdamW's peak step size")


class Learning(Section):
    """All that decides a fit, once the features are made."""

    inner_folds: int = Field(
        default=3,
        ge=2,
        description="Folds within the training patients; a member is fitted on each",
    )
    soft_labels: bool = Field(default=True, description="Learn from how near a total is to the cut")
    recall: float = Field(
        default=0.7, gt=0, le=1, description="Share of validation positives that the flag catches"
    )
    network: Network = Network()
    training: NetworkTraining = NetworkTraining()


class EhrSettings(Section):
    folds: int = Field(default=3, ge=2, description="Folds of a refresh; a study has ten")
    low_income: float = Field(
        default=0, ge=0, description="Under this is low; 0 is the lowest third (NHANES: ratio 1.3)"
    )
    high_income: float = Field(
        default=0, ge=0, description="From this is high; 0 is the top third (NHANES: ratio 3.5)"
    )
    cohort: Cohort = Cohort()
    columns: Columns = Columns()
    text: Text = Text()
    learning: Learning = Learning()
