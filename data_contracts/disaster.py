"""Events, their outcomes and surroundings, and the disaster models' requests and replies."""

from dataclasses import replace

from data_contracts.contract import Column, Contract
from data_contracts.disaster_sources import EMERGENCY, FIRE, LATITUDE, LONGITUDE, MAJOR

EVENT_SOURCES = ("fema", "emdat", "usgs")
MONTHS_AHEAD = 12

KEY = ("source", "event_id")
_SOURCE = Column("source", "text", "fema, emdat or usgs", one_of=EVENT_SOURCES)
_KEY = (_SOURCE, Column("event_id", "text", "The publisher's number or id"))
_VERSION = Column("model_version", "integer", "Version in the registry")
_CANDIDATE = Column("candidate", "text", "The method")
_PART = Column("part", "text", "By time: validation chooses the champion, test is only reported")

EVENTS = Contract(
    name="disaster_events",
    description="Every event's place, time, type and attributes. Outcomes are kept apart.",
    key=KEY,
    period="time",
    columns=(
        *_KEY,
        Column("time", "time", "Declaration (FEMA) or start, UTC", required=True),
        Column("dated_to", "text", "day, month or year", one_of=("day", "month", "year")),
        Column("began", "time", "Start of the incident", required=True),
        Column("event_type", "text", "The publisher's type", required=True),
        Column("category", "text", f"{MAJOR}, {EMERGENCY}, {FIRE}; or a subtype"),
        Column("title", "text", "Title or place"),
        Column("area", "text", "State (TX), country (HTI) or 30° cell", required=True),
        Column("area_population", "number", "Of the area", "people"),
        LATITUDE,
        LONGITUDE,
        Column("radius_km", "number", "Extent of the place", "km", between=(0, 20_000)),
        Column("placed_by", "text", "coordinates, county, state or country; empty if unplaced"),
        Column("counties", "text", "FIPS codes, spaced"),
        Column("magnitude", "number", "On the type's scale"),
        Column("depth", "number", "Of a quake", "km"),
    ),
)

OUTCOMES = Contract(
    name="disaster_outcomes",
    description="How events turned out. Labels only, never a model's input; unknown stays empty.",
    key=KEY,
    columns=(
        *_KEY,
        Column("cost", "number", "FEMA: households + public assistance + mitigation", "US$"),
        Column("deaths", "number", "EM-DAT: dead and missing", "people"),
        Column("affected", "number", "EM-DAT: total affected", "people"),
        Column("follower", "number", "USGS: largest magnitude that followed nearby, if any"),
        Column("impact", "number", "log10 of outcome over threshold (USGS: their difference)"),
        Column("severe", "flag", "The outcome reached its threshold"),
        Column("settles", "time", "When the outcome can be taken as final"),
        Column("settled", "flag", "The data reaches that far, so the outcome is a label"),
    ),
)

FIELD = Contract(
    name="disaster_field",
    description="What the knowledge layers and UNOSAT show around each event. Empty is unknown.",
    key=KEY,
    columns=(
        *_KEY,
        Column("population", "number", "Living there", "people", between=(0, 10**10)),
        Column("vulnerability", "number", "Mean SVI, 0 to 1", between=(0, 1)),
        Column("beds", "number", "Per 1,000 people", between=(0, 10**6)),
        Column("damage", "number", "Damaged sites mapped", between=(0, 10**9)),
        Column("critical", "number", "Weight of own sites", between=(0, 10**9)),
        Column("shelters", "number", "Own shelters", between=(0, 10**9)),
    ),
)
FIELD_NAMES = FIELD.names[len(KEY) :]

HISTORY = replace(EVENTS.select(*(n for n in EVENTS.names if n != "placed_by")), name="history")
RISK_REQUEST = replace(
    HISTORY,
    columns=(
        *(column for column in HISTORY.columns if column.name != "dated_to"),
        *FIELD.columns[len(KEY) :],
        Column("is_history", "flag", "Context only", required=True),
    ),
)
FORECAST_REQUEST = HISTORY.select(*(n for n in HISTORY.names if n not in ("counties", "radius_km")))

RISK = Contract(
    name="disaster_risks",
    description="The champion's scores of every event, highest priority first in a reply.",
    key=KEY,
    columns=(
        *EVENTS.select(*KEY, "time", "area", "event_type").columns,
        Column("probability", "number", "Chance that it is severe", required=True),
        Column("priority", "number", "Probability times exposure", required=True),
        Column("surprise", "number", "Share of past events that were likelier", required=True),
        Column("reasons", "text", "Features and earlier events"),
    ),
)
RISKS = replace(RISK, columns=(*RISK.columns, _VERSION))

RISK_BACKTEST = Contract(
    name="disaster_risk_backtest",
    description="Each candidate's scores of past events, fitted on earlier ones, and the outcome.",
    key=("candidate", *KEY),
    columns=(
        _CANDIDATE,
        *EVENTS.select(*KEY, "time").columns,
        _PART,
        Column("score", "number", "The candidate's raw score"),
        Column("probability", "number", "The score, calibrated on the validation events"),
        OUTCOMES["severe"],
    ),
)

FORECAST = Contract(
    name="event_forecasts",
    description="The champion's expected numbers of events, by area, type and month.",
    key=("source", "area", "event_type", "period"),
    columns=(
        *EVENTS.select("source", "area", "event_type").columns,
        Column("period", "text", "The month, such as 2024-03"),
        Column("horizon", "integer", "Months past the history's last", "months", required=True),
        Column("expected", "number", "Mean over the sampled futures", "events", required=True),
        Column("low", "number", "5th percentile of the count", "events", required=True),
        Column("high", "number", "95th percentile of the count", "events", required=True),
    ),
)
FORECASTS = replace(FORECAST, columns=(*FORECAST.columns, _VERSION))

FORECAST_BACKTEST = Contract(
    name="event_forecast_backtest",
    description="Each candidate's forecasts one month ahead, totalled over areas and types.",
    key=("candidate", "source", "period"),
    columns=(
        _CANDIDATE,
        *FORECAST.select("source", "period").columns,
        _PART,
        Column("cells", "integer", "Pairs of area and type"),
        Column("expected", "number", "Forecast total", "events"),
        Column("actual", "number", "Recorded total", "events"),
        Column("deviance", "number", "Poisson deviance, summed over the cells"),
        Column("covered", "integer", "Cells whose count was within the interval"),
    ),
)
