"""The anomaly domain's entry."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from data_contracts.anomaly import SCORES, STARTS, TRIALS
from phmodels.anomaly.candidates import PAPER
from pipelines.anomaly.streams import STREAM_FILES
from pipelines.ask import Ask
from pipelines.domain import Domain, ModelSpec, ReportSpec

if TYPE_CHECKING:
    import pandas as pd


def _write_samples(folder: Path) -> dict[str, Path]:
    from pipelines.anomaly.sample import write_streams

    return {STREAM_FILES.name: write_streams(folder / "streams")}


def _request(ask: Ask) -> pd.DataFrame:
    from pipelines.anomaly.request import build_request

    return build_request(ask)


MODEL = ModelSpec(name="stream-anomaly", asset="stream_model", paper=PAPER, request=_request)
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
