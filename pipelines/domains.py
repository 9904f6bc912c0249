"""Every domain, and through them every source, table and model."""

from collections.abc import Mapping
from typing import TypeVar

from data_contracts.errors import InputError
from data_contracts.journal import JOURNAL
from data_contracts.studies import TRIALS
from pipelines.anomaly.domain import ANOMALY
from pipelines.disaster.domain import DISASTER
from pipelines.domain import Domain, ModelSpec
from pipelines.eeg.domain import EEG
from pipelines.ehr.domain import EHR
from pipelines.home import DEFAULT_DATASET
from pipelines.ingest.source import Source
from pipelines.obesity.domain import OBESITY
from pipelines.surveillance.domain import SURVEILLANCE
from pipelines.text.domain import TEXT

DOMAINS = {
    domain.name: domain for domain in (OBESITY, SURVEILLANCE, EHR, DISASTER, ANOMALY, EEG, TEXT)
}

SOURCES = {source.name: source for domain in DOMAINS.values() for source in domain.sources}
MODELS = {model.name: model for domain in DOMAINS.values() for model in domain.models}
LOADED = {table.name: table for domain in DOMAINS.values() for table in domain.loaded}
TABLES = [
    *(table for domain in DOMAINS.values() for table in domain.tables),
    *JOURNAL,
    TRIALS,
]

T = TypeVar("T")


def look_up(kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise InputError(f"There is no {kind} {name!r}. Choose from: {', '.join(known)}.")
    return known[name]


def parse_model(name: str) -> tuple[ModelSpec, str]:
    """`obesity-forecast-pilot` is the model `obesity-forecast` of the dataset `pilot`."""
    for spec in MODELS.values():
        if name.startswith(f"{spec.name}-"):
            return spec, name.removeprefix(f"{spec.name}-")
    return look_up("model", name, MODELS), DEFAULT_DATASET


def domain_of(part: ModelSpec | Source) -> Domain:
    return next(domain for domain in DOMAINS.values() if part in (*domain.models, *domain.sources))
