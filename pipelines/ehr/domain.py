"""The EHR domain's entry. Readers are imported when they are used."""

from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path

from data_contracts import ehr_study
from data_contracts.ehr import RECORDS
from phmodels.ehr.candidates import PAPER
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.ehr.sources import nhanes_download
from pipelines.ingest.source import Part, Reading, Rhythm, Source
from pipelines.lazy import lazy

_OWN = "Your organization's own records."


def _reader(module: str) -> Callable[[Reading], Iterable[Part]]:
    return lambda reading: import_module(f"pipelines.ehr.sources.{module}").read(reading)


def _write_samples(folder: Path) -> dict[str, Path]:
    from pipelines.ehr.sample import write_export

    return {"fhir": write_export(folder / "fhir", 400)}


FHIR = Source("fhir", _OWN, RECORDS, _reader("fhir"), "utf-8-sig", restricted=True)
OMOP = Source("omop", _OWN, RECORDS, _reader("omop"), "utf-8", restricted=True)
TABLE = Source(
    "ehr_table",
    _OWN,
    RECORDS,
    _reader("table"),
    "utf-8",
    options=lambda settings: settings.ehr.columns,
    restricted=True,
)
NHANES = Source(
    "nhanes",
    "National Health and Nutrition Examination Survey, CDC National Center for Health Statistics. "
    "For statistical use only; no person may be identified.",
    RECORDS,
    _reader("nhanes"),
    "latin-1",
    publisher=nhanes_download.CDC,
    pull=nhanes_download.pull,
    rhythm=Rhythm("0 4 1 * *"),
    restricted=True,
)

MODEL = ModelSpec(
    "ehr-mental-health",
    "ehr_model",
    PAPER,
    lazy("pipelines.ehr.request:build_request"),
    lazy("pipelines.ehr.watch:watch"),
)
REPORT, STUDY = ReportSpec("ehr"), ReportSpec("ehr_study")

EHR = Domain(
    name="ehr",
    description="Load health records, build a cohort, and register a calibrated risk model.",
    sources=(FHIR, OMOP, TABLE, NHANES),
    derived=(
        ehr_study.COHORT,
        ehr_study.INPUTS,
        ehr_study.TOKENS,
        ehr_study.SPLITS,
        ehr_study.EMBEDDINGS,
        ehr_study.TOPICS,
        ehr_study.WORD_VECTORS,
        ehr_study.TABULAR,
        ehr_study.VALIDATION,
    ),
    models=(MODEL,),
    write_samples=_write_samples,
    demo_settings={
        "folds": 2,
        "text": {"encoder": "sentence-transformers/all-MiniLM-L6-v2"},
        "learning": {"inner_folds": 2},
    },
    has_study=True,
    traces=lazy("pipelines.ehr.traces:traces"),
)
