"""The obesity domain's entry."""

from pathlib import Path

from data_contracts.brfss import ESTIMATES
from data_contracts.obesity import BACKTEST, FEATURES, FORECASTS, HISTORY, OTHER_BACKTEST
from phmodels.obesity.candidates import PAPER
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.obesity.brfss import BRFSS


def _write_samples(folder: Path) -> dict[str, Path]:
    from pipelines.obesity.sample import sample_export

    sample_export().to_csv(folder / "brfss.csv", index=False)
    return {BRFSS.name: folder / "brfss.csv"}


MODEL = ModelSpec(
    name="obesity-forecast",
    asset="obesity_model",
    paper=PAPER,
    request=lambda ask: ask.read(ESTIMATES)[HISTORY.names],
)
REPORT, STUDY = ReportSpec("obesity"), ReportSpec("obesity_study")

OBESITY = Domain(
    name="obesity",
    description="Load BRFSS, backtest the forecasters, register the best and write the report.",
    sources=(BRFSS,),
    derived=(FEATURES, BACKTEST, OTHER_BACKTEST, FORECASTS),
    models=(MODEL,),
    write_samples=_write_samples,
    demo_settings={"test_years": 2, "validation_years": 1, "training": {"epochs": 2}},
    has_study=True,
)
