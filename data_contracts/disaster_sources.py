"""The disaster domain's sources, each as its publisher describes it."""

from datetime import date

from data_contracts.contract import Column, Contract

LATITUDE = Column("latitude", "number", "WGS 84 latitude", "degrees", between=(-90, 90))
LONGITUDE = Column("longitude", "number", "WGS 84 longitude", "degrees", between=(-180, 180))
_COUNT = (0, 10**10)

MAJOR, EMERGENCY, FIRE = "major disaster", "emergency", "fire management"
"""FEMA's kinds of declaration."""
_NUMBER = Column("disaster_number", "integer", "FEMA's disaster number", between=(1, 999_999))
_REFRESHED = Column("last_refresh", "time", "When FEMA last changed the row")
_DECLARATION = (
    Column("state", "text", "Postal code", required=True, like=("[A-Z]{2}", "TX")),
    Column("declaration_type", "text", "Its kind", required=True, one_of=(MAJOR, EMERGENCY, FIRE)),
    Column("declared", "time", "Date of the declaration", required=True),
    Column("incident_type", "text", "FEMA's type of incident", required=True),
    Column("title", "text", "The declaration's title"),
    Column("began", "time", "Start of the incident"),
    Column("ended", "time", "End of the incident; FEMA dates a few before their start"),
)

FEMA_DECLARATIONS = Contract(
    name="fema_declarations",
    description="FemaWebDisasterDeclarations: one row per declared disaster.",
    key=("disaster_number",),
    period="declared",
    revised="last_refresh",
    columns=(_NUMBER, *_DECLARATION, _REFRESHED),
)

FEMA_AREAS = Contract(
    name="fema_areas",
    description="DisasterDeclarationsSummaries: one row per disaster and designated area.",
    key=("disaster_number", "place_code"),
    period="declared",
    revised="last_refresh",
    columns=(
        _NUMBER,
        Column("place_code", "integer", "FEMA's code of the designated area"),
        Column("county", "integer", "FIPS code in the state; 0 is statewide or tribal land"),
        Column("designated_area", "text", "Name of the designated area"),
        *_DECLARATION,
        _REFRESHED,
    ),
)

FEMA_COSTS = Contract(
    name="fema_costs",
    description="FemaWebDisasterSummaries: federal spending so far. An empty amount is unknown.",
    key=("disaster_number",),
    revised="last_refresh",
    columns=(
        _NUMBER,
        Column("households", "number", "Individuals and Households Program, approved", "US$"),
        Column("public_assistance", "number", "Public Assistance, obligated", "US$"),
        Column("mitigation", "number", "Hazard Mitigation Grant Program, obligated", "US$"),
        _REFRESHED,
    ),
)

EMDAT = Contract(
    name="emdat_disasters",
    description="EM-DAT: one row per disaster and country. Its terms forbid passing rows on.",
    key=("disaster_number",),
    period="start_year",
    revised="last_update",
    columns=(
        Column(
            "disaster_number",
            "text",
            "EM-DAT's DisNo.",
            like=(r"\d{4}-\d{4}-[A-Z]{3}", "2021-0001-ABC"),
        ),
        Column("disaster_type", "text", "Type, natural or technological", required=True),
        Column("subtype", "text", "Subtype"),
        Column("name", "text", "The event's name"),
        Column("country", "text", "ISO 3166 code", required=True, like=("[A-Z]{3}", "HTI")),
        Column("magnitude", "number", "Magnitude, in a unit that depends on the type"),
        Column("magnitude_scale", "text", "The magnitude's unit"),
        LATITUDE,
        LONGITUDE,
        Column(
            "start_year",
            "integer",
            "Year of the start",
            required=True,
            between=(1800, date.today().year),
        ),
        Column("start_month", "integer", "Month of the start, if known", between=(1, 12)),
        Column("start_day", "integer", "Day of the start, if known", between=(1, 31)),
        Column("deaths", "number", "Dead and missing; empty is unknown", "people", between=_COUNT),
        Column("affected", "number", "Total affected; empty is unknown", "people", between=_COUNT),
        Column("last_update", "time", "When EM-DAT last changed the row"),
    ),
)

USGS = Contract(
    name="usgs_events",
    description="The USGS catalogue: earthquakes, eruptions and explosions, as last revised.",
    key=("event_id",),
    period="time",
    revised="updated",
    columns=(
        Column("event_id", "text", "The catalogue's id"),
        Column("time", "time", "Origin time, UTC", required=True),
        Column("latitude", "number", "Of the epicentre", "degrees", True, LATITUDE.between),
        Column("longitude", "number", "Of the epicentre", "degrees", True, LONGITUDE.between),
        Column("depth", "number", "Depth", "km", between=(-100, 1000)),
        Column("magnitude", "number", "Preferred magnitude", between=(-10, 10)),
        Column("type", "text", "earthquake, volcanic eruption, nuclear explosion and so on"),
        Column("place", "text", "The catalogue's description of the place"),
        Column("status", "text", "automatic or reviewed"),
        Column("updated", "time", "When USGS last changed the event"),
    ),
)

GRADES = ("none", "possible", "moderate", "severe", "destroyed")

UNOSAT = Contract(
    name="unosat_damage",
    description="UNOSAT: one row per site whose damage was assessed from satellite images.",
    key=("event_code", "latitude", "longitude"),
    period="observed",
    revised="observed",
    columns=(
        Column("event_code", "text", "UNOSAT's code of the event, such as EQ20210814HTI"),
        LATITUDE,
        LONGITUDE,
        Column("grade", "text", "Damage; empty where the label is no grade", one_of=GRADES),
        Column("label", "text", "The damage as the file words it"),
        Column("observed", "time", "Date of the image"),
        Column("event_date", "time", "The date within the event's code"),
    ),
)

POPULATION, VULNERABILITY, BEDS = "population", "vulnerability", "beds"

KNOWLEDGE = Contract(
    name="knowledge_layers",
    description="What is on the ground: people, vulnerability, beds, and your own sites and zones.",
    key=("layer", "name"),
    columns=(
        Column("layer", "text", "population, vulnerability, beds, shelter, or a critical layer"),
        Column("name", "text", "A county's FIPS code, or the name of a site or zone"),
        Column("value", "number", "People, SVI percentile (0 to 1), staffed beds, or a weight"),
        Column("latitude", "number", "Of its centre", "degrees", True, LATITUDE.between),
        Column("longitude", "number", "Of its centre", "degrees", True, LONGITUDE.between),
        Column("radius_km", "number", "How far it reaches", "km", between=(0, 20_000)),
        Column("area", "text", "The state's postal code, or the country's ISO code"),
    ),
)
