"""The surveillance domain's entry."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from data_contracts.surveillance import BACKTEST, FORECASTS
from phmodels.surveillance.candidates import PAPER
from pipelines.ask import Ask
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.surveillance.edges import EDGE_LIST
from pipelines.surveillance.ilinet import ILINET
from pipelines.surveillance.panel import PANEL

if TYPE_CHECKING:
    import pandas as pd


def _write_samples(folder: Path) -> dict[str, Path]:
    from pipelines.surveillance.sample import write_samples

    return write_samples(folder)


def _request(ask: Ask) -> pd.DataFrame:
    from pipelines.surveillance.request import build_request

    return build_request(ask)


MODEL = ModelSpec(
    name="surveillance-forecast", asset="surveillance_model", paper=PAPER, request=_request
)
REPORT = ReportSpec("surveillance")

SURVEILLANCE = Domain(
    name="surveillance",
    description="Load ILINet or a panel, backtest the forecasters, register the best and report.",
    sources=(ILINET, PANEL, EDGE_LIST),
    derived=(BACKTEST, FORECASTS),
    models=(MODEL,),
    write_samples=_write_samples,
    demo_settings={"trees": 20, "most_scored": 20_000, "training": {"epochs": 1}},
    has_study=True,
)
