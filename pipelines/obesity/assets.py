"""brfss_estimates → features → backtest → model → forecasts → report.

Each function imports its heavy modules itself, so that loading the definitions stays quick.
"""

from data_contracts.brfss import ESTIMATES
from data_contracts.obesity import BACKTEST, FEATURES, FORECASTS, OTHER_BACKTEST
from pipelines.home import qualified
from pipelines.obesity.domain import MODEL, OBESITY, REPORT
from pipelines.orchestration.loading import source_tables
from pipelines.orchestration.steps import asset
from pipelines.progress import track
from pipelines.step import Result, Step

brfss_estimates = source_tables(OBESITY)


@asset(OBESITY, FEATURES, reads=[ESTIMATES])
def obesity_features(step: Step) -> Result:
    """Lags, differences, rolling means and pooled forecasts, each from earlier years alone."""
    from phmodels.obesity.features import build_features
    from phmodels.obesity.years import feature_years

    history = step.tables.read(ESTIMATES)
    features = build_features(history, track(feature_years(history), "Features by year"))
    step.tables.replace(FEATURES, features)
    return Result(summary=f"{len(features):,} rows")


@asset(
    OBESITY,
    BACKTEST,
    reads=[ESTIMATES, FEATURES],
    settings=lambda step: step.settings.obesity.model_dump(exclude={"study"}),
    checks={
        "beats_last_value": "On the test years, the chosen method beats the last published value.",
        "interval_coverage": "On the test years, its 90% intervals hold 85 to 95% of the values.",
    },
    trains=True,
)
def obesity_backtest(step: Step) -> Result:
    """Every candidate's forecasts of recent years, each fitted on the years before, with scores."""
    from pipelines.obesity.training import run_backtest

    return run_backtest(step)


@asset(OBESITY, OTHER_BACKTEST, reads=[ESTIMATES], trains=True)
def obesity_other_questions(step: Step) -> Result:
    """The backtest of the survey's other questions, which sets their intervals."""
    from pipelines.obesity.training import run_other_backtest

    return run_other_backtest(step)


@asset(
    OBESITY,
    MODEL,
    reads=[ESTIMATES, FEATURES, BACKTEST],
    optional=[OTHER_BACKTEST],
    settings=lambda step: step.last(BACKTEST).settings,
    checks={"promotion_gate": "The best candidate on the validation years became the champion."},
    trains=True,
)
def obesity_model(step: Step) -> Result:
    """`obesity-forecast` in MLflow: the best candidate and JTH + STA, refitted on all years."""
    from pipelines.obesity.training import contest
    from pipelines.registry.contest import crown

    return crown(step, contest(step))


@asset(OBESITY, FORECASTS, reads=[ESTIMATES, MODEL])
def obesity_forecasts(step: Step) -> Result:
    """The champion's forecasts one to three years ahead, with 90% intervals and reasons."""
    from pipelines.prediction import predict

    forecasts = predict(step.home, qualified(MODEL.name, step.dataset))
    # A champion from an earlier release gives no reasons.
    step.tables.replace(
        FORECASTS, forecasts.assign(**{n: None for n in FORECASTS.names if n not in forecasts})
    )
    years = f"{forecasts['year'].min()} to {forecasts['year'].max()}"
    return Result(summary=f"{len(forecasts):,} rows, for {years}")


@asset(
    OBESITY,
    REPORT,
    reads=[ESTIMATES, BACKTEST, FORECASTS],
    optional=[OTHER_BACKTEST],
    settings=lambda step: {"synthetic": step.settings.synthetic},
)
def obesity_report(step: Step) -> Result:
    """One HTML file to pass on: forecasts, a map, the leaderboard, SHAP plots and data quality."""
    from pipelines.obesity.report import write_report

    return write_report(step)
