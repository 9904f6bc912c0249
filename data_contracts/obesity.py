"""The obesity model's request, features, backtest and forecasts."""

from dataclasses import replace

from data_contracts.brfss import ESTIMATES, INACTIVITY, OVERWEIGHT
from data_contracts.contract import Column, Contract
from data_contracts.forecasts import EXPLAINED

HORIZONS = (1, 2, 3)
SERIES = ("location", "question_id", "stratum_id")
INDICATORS = {"overweight": OVERWEIGHT, "inactivity": INACTIVITY}
ROTATING = {
    "little_fruit": "Q018",
    "few_vegetables": "Q019",
    "aerobic": "Q043",
    "aerobic_and_strength": "Q044",
    "more_aerobic": "Q045",
    "strength": "Q046",
}
"""The questions that the survey asks every other year."""

HISTORY = ESTIMATES.select(*ESTIMATES.key, "value", "ci_low", "ci_high", "sample_size")

_SERIES = ESTIMATES.select(*SERIES).columns
_AHEAD = {
    "ridge": ("Pooled ridge's forecast", "%"),
    "multilevel": ("Multilevel model's forecast", "%"),
    "spread": ("Multilevel model's standard deviation, sampling noise included,", "points"),
}

FEATURES = Contract(
    name="obesity_features",
    description="What was known of each series before `year`. A gap in the years stays a gap.",
    key=(*SERIES, "year"),
    columns=(
        *_SERIES,
        Column("year", "integer", "The first year to forecast; every feature ends at year - 1"),
        Column("lag_1", "number", "Value in year - 1", "%"),
        Column("lag_2", "number", "Value in year - 2", "%"),
        Column("diff_1", "number", "First difference: lag_1 - lag_2", "points"),
        Column("diff_2", "number", "Second difference, over the three years before", "points"),
        Column("mean_3", "number", "Mean of the values observed in the 3 years before", "%"),
        Column("mean_5", "number", "Mean of the values observed in the 5 years before", "%"),
        Column("sample_size", "number", "Respondents in year - 1", "people"),
        Column("interval_width", "number", "Width of the 95% interval in year - 1", "points"),
        Column("last_value", "number", "Newest value observed in any earlier year", "%"),
        *(
            Column(f"{name}_{suffix}", "number", f"{name.title()} ({question}): {text}", "points")
            for name, question in INDICATORS.items()
            for suffix, text in (
                ("surprise", "value in year - 1, less its pooled fit"),
                ("excess", "pooled fit, less what location and stratum alone explain"),
            )
        ),
        *(
            Column(f"{name}_{horizon}", "number", f"{text} at horizon {horizon}", unit)
            for name, (text, unit) in _AHEAD.items()
            for horizon in HORIZONS
        ),
        *(
            Column(f"{name}_surprise", "number", f"{question} in year - 1, less its fit", "points")
            for name, question in ROTATING.items()
        ),
        Column("typical", "number", "Multilevel fit for year - 1: all adults, mean of states", "%"),
        Column("group_effect", "number", "What the stratum adds to that in all states", "points"),
        Column("location_effect", "number", "What the location adds, for all adults", "points"),
        Column("series_effect", "number", "The rest of this series' fit for year - 1", "points"),
    ),
)

FORECAST = Contract(
    name="obesity_forecasts",
    description="The champion's forecasts of adult obesity, one to three years ahead.",
    key=(*SERIES, "year"),
    columns=(
        *_SERIES,
        Column("year", "integer", "The year forecast"),
        Column("horizon", "integer", "Years past the history's last", "years", required=True),
        Column("forecast", "number", "Forecast of the published estimate", "%", required=True),
        Column("low", "number", "Lower end of the 90% interval", "%", required=True),
        Column("high", "number", "Upper end of the 90% interval", "%", required=True),
        *EXPLAINED,
    ),
)

FORECASTS = replace(
    FORECAST,
    columns=(*FORECAST.columns, Column("model_version", "integer", "Version in the registry")),
)

BACKTEST = Contract(
    name="obesity_backtest",
    description="Each candidate's forecasts from past origins, beside what was then published.",
    key=("candidate", *SERIES, "year", "horizon"),
    columns=(
        Column("candidate", "text", "The method"),
        *(column for column in FORECAST.columns if column not in EXPLAINED),
        Column("actual", "number", "The published estimate", "%"),
        Column("part", "text", "By year: validation chooses the champion, test is only reported"),
        Column("spread", "number", "The scale that the interval is a multiple of", "points"),
        Column("naive_error", "number", "Mean yearly change before the origin, for MASE", "points"),
    ),
)

OTHER_BACKTEST = replace(
    BACKTEST,
    name="obesity_other_questions",
    description="The backtest of the survey's other questions, by the multilevel model.",
)
