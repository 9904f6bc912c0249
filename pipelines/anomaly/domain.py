"""The anomaly domain's entry."""

from pathlib import Path

from data_contracts.anomaly import SCORES, STARTS, TRIALS
from phmodels.anomaly.candidates import PAPER
from pipelines.anomaly.streams import STREAM_FILES
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.lazy import lazy


def _write_samples(folder: Path) -> dict[str, Path]:
    from pipelines.anomaly.sample import write_streams

    return {STREAM_FILES.name: write_streams(folder / "streams")}


MODEL = ModelSpec(
    name="stream-anomaly",
    asset="stream_model",
    paper=PAPER,
    request=lazy("pipelines.anomaly.request:build_request"),
    watch=lazy("pipelines.anomaly.watch:watch"),
)
REPORT = ReportSpec("anomaly")

ANOMALY = Domain(
    name="anomaly",
    description="Load streams, try the detectors, register the best, and report its alerts.",
    sources=(STREAM_FILES,),
    derived=(STARTS, TRIALS, SCORES),
    models=(MODEL,),
    write_samples=_write_samples,
    demo_settings={"generated_streams": 60},
    has_study=True,
)
