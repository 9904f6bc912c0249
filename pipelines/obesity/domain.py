"""The obesity domain's entry."""

from data_contracts.brfss import ESTIMATES
from data_contracts.obesity import BACKTEST, FEATURES, FORECASTS, HISTORY, OTHER_BACKTEST
from phmodels.obesity.candidates import PAPER
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.lazy import lazy
from pipelines.obesity.brfss import BRFSS

MODEL = ModelSpec(
    name="obesity-forecast",
    asset="obesity_model",
    paper=PAPER,
    request=lambda ask: ask.read(ESTIMATES)[HISTORY.names],
    watch=lazy("pipelines.obesity.watch:watch"),
)
REPORT, STUDY = ReportSpec("obesity"), ReportSpec("obesity_study")

OBESITY = Domain(
    name="obesity",
    description="Load BRFSS, backtest the forecasters, register the best and write the report.",
    sources=(BRFSS,),
    derived=(FEATURES, BACKTEST, OTHER_BACKTEST, FORECASTS),
    models=(MODEL,),
    write_samples=lazy("pipelines.obesity.sample:write_samples"),
    demo_settings={
        "test_years": 1,
        "validation_years": 1,
        "training": {"epochs": 1},
        "network": {"window": 2},
    },
    has_study=True,
)
