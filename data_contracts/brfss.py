"""CDC's yearly state estimates of weight, diet and physical activity."""

from datetime import date

from data_contracts.contract import Column, Contract

OBESITY, OVERWEIGHT, INACTIVITY = "Q036", "Q037", "Q047"
TOTAL = "OVERALL"

QUESTIONS = {
    OBESITY: "Obesity",
    OVERWEIGHT: "Overweight",
    INACTIVITY: "No leisure-time physical activity",
    "Q018": "Fruit less than once a day",
    "Q019": "Vegetables less than once a day",
    "Q043": "150 minutes of aerobic activity a week",
    "Q044": "150 minutes of aerobic activity, and strength training",
    "Q045": "300 minutes of aerobic activity a week",
    "Q046": "Strength training twice a week",
}

STRATA = {
    "Total": {TOTAL: "Total"},
    "Sex": {"FEMALE": "Female", "MALE": "Male"},
    "Age (years)": {
        "AGEYR1824": "18 - 24",
        "AGEYR2534": "25 - 34",
        "AGEYR3544": "35 - 44",
        "AGEYR4554": "45 - 54",
        "AGEYR5564": "55 - 64",
        "AGEYR65PLUS": "65 or older",
    },
    "Education": {
        "EDUHS": "Less than high school",
        "EDUHSGRAD": "High school graduate",
        "EDUCOTEC": "Some college or technical school",
        "EDUCOGRAD": "College graduate",
    },
    "Income": {
        "INCLESS15": "Less than $15,000",
        "INC1525": "$15,000 - $24,999",
        "INC2535": "$25,000 - $34,999",
        "INC3550": "$35,000 - $49,999",
        "INC5075": "$50,000 - $74,999",
        "INC75PLUS": "$75,000 or greater",
        "INCNR": "Data not reported",
    },
    "Race/Ethnicity": {
        "RACEWHT": "Non-Hispanic White",
        "RACEBLK": "Non-Hispanic Black",
        "RACEHIS": "Hispanic",
        "RACEASN": "Asian",
        "RACEHPI": "Hawaiian/Pacific Islander",
        "RACENAA": "American Indian/Alaska Native",
        "RACE2PLUS": "2 or more races",
        "RACEOTH": "Other",
    },
}
STRATUM_IDS = tuple(stratum for strata in STRATA.values() for stratum in strata)

_PERCENT = (0, 100)

ESTIMATES = Contract(
    name="brfss_estimates",
    description="One survey estimate per location, question, population stratum and year.",
    key=("location", "question_id", "stratum_id", "year"),
    period="year",
    columns=(
        Column(
            "location", "text", "Postal code; US is the national total", like=("[A-Z]{2}", "AL")
        ),
        Column("question_id", "text", "Question; Q036 is obesity", like=(r"Q\d+", "Q036")),
        Column("stratum_id", "text", "Population group; OVERALL is all adults", one_of=STRATUM_IDS),
        Column("year", "integer", "Survey year", between=(1984, date.today().year)),
        Column(
            "value",
            "number",
            "Share of adults; missing where suppressed",
            "%",
            between=_PERCENT,
            not_above="ci_high",
        ),
        Column("ci_low", "number", "Lower 95% limit", "%", between=_PERCENT, not_above="value"),
        Column("ci_high", "number", "Upper 95% limit", "%", between=_PERCENT),
        Column("sample_size", "integer", "Respondents", "people", between=(0, 10_000_000)),
        Column("missing_reason", "text", "Why the value is missing, in the publisher's words"),
        Column("location_name", "text", "Name of the location"),
        Column("question", "text", "The question's wording, which changes between releases"),
        Column("stratum_category", "text", "Total, Sex, Age (years), Education, Income or Race"),
        Column("stratum", "text", "Name of the population group"),
    ),
)
