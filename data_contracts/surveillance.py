"""Panels of location, date and indicator; their graph; and the forecasts made of them."""

from dataclasses import replace

from data_contracts.contract import Column, Contract
from data_contracts.forecasts import EXPLAINED

MAX_HORIZON = 15
SERIES = ("location", "indicator")
ILI_VISITS = "ili_visits"
ILI_DENOMINATORS = ("patient_visits", "providers")

OBSERVATIONS = Contract(
    name="surveillance_observations",
    description="One value for each location, indicator and period, as last reported.",
    key=(*SERIES, "date"),
    period="date",
    columns=(
        Column("location", "text", "A US state's postal code, or the file's own name"),
        Column("indicator", "text", f"What was measured; {ILI_VISITS} is ILINet's ILITOTAL"),
        Column("date", "time", "The day that stands for the period; an MMWR week's Saturday"),
        Column("value", "number", "Null where nothing was reported", between=(-1e15, 1e15)),
    ),
)

EDGES = Contract(
    name="surveillance_edges",
    description="Which locations are neighbours. If it has rows, it replaces the states' borders.",
    key=("location", "neighbour"),
    columns=(
        Column("location", "text", "One end, named as in the panel"),
        Column("neighbour", "text", "The other end; an edge works both ways"),
        Column("weight", "number", "Strength; 0 withdraws the edge", between=(0, 1e15)),
    ),
)

_AHEAD = (
    *OBSERVATIONS.select(*SERIES).columns,
    Column("date", "time", "The period forecast, dated as the history's newest is"),
    Column("horizon", "integer", "Periods past the history's newest", required=True),
    Column("forecast", "number", "Expected value", required=True),
    Column("low", "number", "Lower end of the 90% interval", required=True),
    Column("high", "number", "Upper end of the 90% interval", required=True),
)

FORECAST = Contract(
    name="surveillance_forecasts",
    description="The champion's forecasts of each series, with 90% intervals and reasons.",
    key=OBSERVATIONS.key,
    columns=(
        *_AHEAD,
        Column("stopped", "flag", "The series has stopped reporting", required=True),
        Column("last_reported", "time", "The series' newest period with a value", required=True),
        *EXPLAINED,
    ),
)

FORECASTS = replace(
    FORECAST,
    columns=(*FORECAST.columns, Column("model_version", "integer", "Version in the registry")),
)

BACKTEST = Contract(
    name="surveillance_backtest",
    description="Each candidate's forecasts from past origins, beside what was then reported.",
    key=("candidate", *OBSERVATIONS.key, "horizon"),
    columns=(
        Column("candidate", "text", "The method"),
        *_AHEAD,
        Column("actual", "number", "The value as last revised"),
        Column("part", "text", "By date: validation chooses the champion, test is only reported"),
        Column("spread", "number", "The scale that the interval is a multiple of"),
        Column("naive_error", "number", "Mean change in one period before the origin, for MASE"),
    ),
)
