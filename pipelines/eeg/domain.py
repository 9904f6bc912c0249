"""The EEG domain's entry."""

from collections.abc import Iterable

from data_contracts.eeg import COHORT, RECORDINGS, SIGNALS, VALIDATION, WINDOWS
from phmodels.eeg.settings import PAPER
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.eeg.sources import eegmat
from pipelines.ingest.source import Bulk, Part, Reading, Rhythm, Source
from pipelines.lazy import lazy


def _read(reading: Reading) -> Iterable[Part]:
    from pipelines.eeg.sources.reader import read

    return read(reading)


EEG_FILES = Source(
    name="eeg",
    credit="Recordings supplied by the user, or PhysioNet's eegmat (Zyma et al. 2019, ODC-By).",
    tables=(RECORDINGS,),
    read=_read,
    encoding="utf-8",
    publisher=eegmat.PHYSIONET,
    pull=eegmat.pull,
    publishes_sample=True,
    options=lambda settings: settings.eeg.labels,
    bulk=Bulk(SIGNALS, lazy("pipelines.eeg.signals:keep"), lazy("pipelines.eeg.signals:staged")),
    rhythm=Rhythm("0 5 * * 1"),
    restricted=True,
)

MODEL = ModelSpec(
    name="eeg-state",
    asset="eeg_model",
    paper=PAPER,
    request=lazy("pipelines.eeg.request:build_request"),
    watch=lazy("pipelines.eeg.watch:watch"),
)
REPORT = ReportSpec("eeg")

EEG = Domain(
    name="eeg",
    description="Load EEG recordings, clean them, validate PH-CLIP by subject, and register it.",
    sources=(EEG_FILES,),
    derived=(SIGNALS, WINDOWS, COHORT, VALIDATION),
    models=(MODEL,),
    write_samples=lazy("pipelines.eeg.sample:write_samples"),
    demo_settings={
        "folds": 3,
        "baselines": ["band-power"],
        "learning": {"training": {"epochs": 3}},
    },
    has_study=True,
    traces=lazy("pipelines.eeg.traces:traces"),
)
