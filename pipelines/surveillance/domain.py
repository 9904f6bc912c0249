"""The surveillance domain's entry."""

from data_contracts.surveillance import BACKTEST, FORECASTS
from phmodels.surveillance.candidates import PAPER
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.lazy import lazy
from pipelines.surveillance.edges import EDGE_LIST
from pipelines.surveillance.ilinet import ILINET
from pipelines.surveillance.panel import PANEL

MODEL = ModelSpec(
    name="surveillance-forecast",
    asset="surveillance_model",
    paper=PAPER,
    request=lazy("pipelines.surveillance.request:build_request"),
    watch=lazy("pipelines.surveillance.watch:watch"),
)
REPORT = ReportSpec("surveillance")

SURVEILLANCE = Domain(
    name="surveillance",
    description="Load ILINet or a panel, backtest the forecasters, register the best and report.",
    sources=(ILINET, PANEL, EDGE_LIST),
    derived=(BACKTEST, FORECASTS),
    models=(MODEL,),
    write_samples=lazy("pipelines.surveillance.sample:write_samples"),
    demo_settings={"trees": 20, "most_scored": 12_000, "training": {"epochs": 1}},
    has_study=True,
)
