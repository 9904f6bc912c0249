"""The disaster domain's entry."""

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
from pipelines.lazy import lazy

RISK_MODEL = ModelSpec(
    "disaster-risk",
    "disaster_risk_model",
    PAPER,
    lazy("pipelines.disaster.asking:risk_request"),
    lazy("pipelines.disaster.watch:watch_risk"),
)
FORECAST_MODEL = ModelSpec(
    "event-forecast",
    "event_forecast_model",
    PAPER,
    lazy("pipelines.disaster.asking:forecast_request"),
    lazy("pipelines.disaster.watch:watch_forecast"),
)
REPORT = ReportSpec("disaster")

DISASTER = Domain(
    name="disaster",
    description="Load events, score their risk, forecast the next ones and write the report.",
    sources=(FEMA, EMDAT, USGS, UNOSAT, KNOWLEDGE),
    derived=(EVENTS, OUTCOMES, FIELD, RISK_BACKTEST, RISKS, FORECAST_BACKTEST, FORECASTS),
    models=(RISK_MODEL, FORECAST_MODEL),
    write_samples=lazy("pipelines.disaster.sample:write_samples"),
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
