"""The disaster domain's entry."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from data_contracts.disaster import (
    EVENTS,
    FIELD,
    FORECAST_BACKTEST,
    FORECASTS,
    OUTCOMES,
    RISK_BACKTEST,
    RISKS,
)
from phmodels.disaster.candidates import PAPER
from pipelines.disaster.sources.emdat import EMDAT
from pipelines.disaster.sources.fema import FEMA
from pipelines.disaster.sources.knowledge import KNOWLEDGE
from pipelines.disaster.sources.unosat import UNOSAT
from pipelines.disaster.sources.usgs import USGS
from pipelines.domain import Domain, ModelSpec, ReportSpec

if TYPE_CHECKING:
    import pandas as pd

    from pipelines.ask import Ask


def _write_samples(folder: Path) -> dict[str, Path]:
    from pipelines.disaster.sample import write_samples

    return write_samples(folder)


def _risk_request(ask: Ask) -> pd.DataFrame:
    from pipelines.disaster.asking import risk_request

    return risk_request(ask)


def _forecast_request(ask: Ask) -> pd.DataFrame:
    from pipelines.disaster.asking import forecast_request

    return forecast_request(ask)


RISK_MODEL = ModelSpec("disaster-risk", "disaster_risk_model", PAPER, _risk_request)
FORECAST_MODEL = ModelSpec("event-forecast", "event_forecast_model", PAPER, _forecast_request)
REPORT = ReportSpec("disaster")

DISASTER = Domain(
    name="disaster",
    description="Load events, score their risk, forecast the next ones and write the report.",
    sources=(FEMA, EMDAT, USGS, UNOSAT, KNOWLEDGE),
    derived=(EVENTS, OUTCOMES, FIELD, RISK_BACKTEST, RISKS, FORECAST_BACKTEST, FORECASTS),
    models=(RISK_MODEL, FORECAST_MODEL),
    write_samples=_write_samples,
    demo_settings={
        "policy": "samples/disaster/policy.toml",
        "folds": 1,
        "trees": 100,
        "salvage": {"steps": 150},
        "training": {"epochs": 3, "rows": 2000},
        "study": {"seeds": 2},
    },
    has_study=True,
)
