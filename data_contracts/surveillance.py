"""Panels of location, date and indicator; their graph; and the forecasts made of them."""

from dataclasses import replace

from data_contracts.contract import Column, Contract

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
