import zipfile

import pandas as pd
import pytest

from data_contracts.errors import InputError
from data_contracts.surveillance import OBSERVATIONS
from pipelines.surveillance.edges import EDGE_LIST
from pipelines.surveillance.ilinet import ILINET
from pipelines.surveillance.locations import named
from pipelines.surveillance.panel import PANEL
from pipelines.surveillance.periods import day_of
from tests.support.homes import real
from tests.support.reading import loader, read_source

FLUVIEW = """PERCENTAGE OF VISITS FOR INFLUENZA-LIKE-ILLNESS REPORTED BY SENTINEL PROVIDERS
REGION TYPE,REGION,YEAR,WEEK,% WEIGHTED ILI,%UNWEIGHTED ILI,AGE 0-4,ILITOTAL,NUM. OF PROVIDERS,\
TOTAL PATIENTS
States,New York,2014,53,X,2.5,X,25,3,1000
States,New York City,2015,1,X,5,X,100,9,2000
States,Delaware,2015,1,0,0,X,0,0,0
States,Florida,2015,1,X,X,X,X,X,X
National,X,2015,1,X,4,X,400,90,10000
"""


@pytest.fixture
def read(home, tmp_path):
    def rows(source, text, **columns):
        (tmp_path / "file.csv").write_text(text)
        own = loader(source, home, surveillance={"panel": columns})
        with own.read(tmp_path / "file.csv") as (reading, [admitted]):
            table = admitted.frame(reading.db)
        return [" ".join(map(str, row)).replace(" 00:00:00", "") for row in table.to_numpy()]

    return rows


def test_fluviews_zip_gives_mmwr_weeks_and_keeps_gaps_missing(home, tmp_path):
    with zipfile.ZipFile(tmp_path / "FluView.zip", "w") as archive:
        archive.writestr("ILINet.csv", FLUVIEW)
        archive.writestr("WHO_NREVSS_Clinical_Labs.csv", "REGION,YEAR,WEEK,TOTAL SPECIMENS\n")
    tables, bad = read_source(ILINET, home, tmp_path / "FluView.zip")
    visits = tables[OBSERVATIONS.name].query("indicator == 'ili_visits'").set_index("location")
    assert not bad
    assert visits["value"].fillna(-1).to_dict() == {
        "DE": -1,
        "FL": -1,
        "NY": 25,
        "NYC": 100,
        "US": 400,
    }
    assert visits["date"][["NY", "NYC"]].astype(str).tolist() == ["2015-01-03", "2015-01-10"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("2014,53", "2015,53", "not an MMWR week"),
        (",25,3,", ",many,3,", "ili_visits is not a whole number"),
        (",25,3,", ",2500,3,", "ILITOTAL is above TOTAL PATIENTS"),
    ],
)
def test_ilinet_names_what_is_wrong(read, right, wrong, message):
    with pytest.raises(InputError, match=message):
        read(ILINET, FLUVIEW.replace(right, wrong))


@pytest.mark.parametrize(
    "text",
    [
        "location,date,Flu Cases,deaths\nOhio,2024-01-13,5,1.5\n",
        "Report\n\nState;Week ending;flu_cases;Deaths\noh;13.01.2024;5;1,5\n;;;\nBy us;;;\n",
        "location,date,indicator,value,n\nOH,1/13/24,Flu cases,5,4\nOH,1/13/24,deaths,1.5,1\n",
        "fips,state_name,year,week,population,flu_cases,deaths\n39,Ohio,2024,2,9000,5,1.5\n",
        "state,year,Week Number,state_fips,site_id,Pop 2020,flu_cases,deaths\n"
        "OH,2024,2,39,7,9,5,1.5\n",
        "state_fips,year,month,day,flu_cases,deaths\n39,2024,1,13,5,1.5\n",
        "geo_value,epiweek,flu_cases,deaths\n"
        + "oh,202402,5,1.5\n" * 9
        + "geo_value,epiweek,a,b\n",
    ],
)
def test_panels_in_any_layout_give_the_same_rows(read, text):
    assert read(PANEL, text) == ["OH deaths 2024-01-13 1.5", "OH flu_cases 2024-01-13 5.0"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("location,when,cases\nA,2024-01-13,5\n", "missing the column date"),
        ("location,date,cases\nA,2204-01-13,5\n", "the date is not a past day"),
        ("location,date,cases\nA,2024-01-13,few\n", "no column of numbers"),
        ("location,date,cases\nA,2024-01-13,5\nA,2024-01-14,6\n", r"mostly 1 day\(s\) apart"),
        ("location,date,a,b\nA,2023,1,2\nA,2024,1,hidden\n", "b mixes numbers and words .* row 3"),
        (
            "location,date,sex,cases\nA,2024,f,5\nA,2024,m,6\n",
            r'rows 2 and 3 .* groups = \["sex"\]',
        ),
        ("location,year,fortnight,cases\nA,2024,1,5\nA,2024,2,6\n", "must be headed `week`"),
        ("hospital,state,date,cases\nA,OH,2024,5\nA,TX,2024,6\n", "differ in state"),
        ("location,date,cases\nA,2023,<5\nA,2024,7\n", "cases gives a bound, such as <5.* row 2"),
    ],
)
def test_a_panel_that_cannot_be_used_says_why(read, text, message):
    with pytest.raises(InputError, match=message):
        read(PANEL, text)


def test_counties_of_one_name_stay_apart_and_quarters_are_read(read):
    text = "State,County,Year,Quarter,covid\nOH,Adams,2024,Q2,1\nPA,Adams,2024,2,3\n"
    assert read(PANEL, text) == ["Adams, OH covid 2024-04-01 1.0", "Adams, PA covid 2024-04-01 3.0"]


def test_each_group_becomes_an_indicator_and_a_percentage_says_so(read):
    text = "location,date,Age group,Sick,Sick (%)\nA,2024,<5,1,2\nA,2024,5+,3,4\n"
    assert [row.split()[1::2] for row in read(PANEL, text, groups=["Age group"])] == [
        ["sick_5_plus", "3.0"],
        ["sick_percent_5_plus", "4.0"],
        ["sick_percent_under_5", "2.0"],
        ["sick_under_5", "1.0"],
    ]


def test_a_misspelt_heading_in_the_settings_is_not_replaced_by_a_usual_one(read):
    with pytest.raises(InputError, match="missing the column Reportd"):
        read(PANEL, "location,date,Reported,cases\nA,2023,2024,1\n", date="Reportd")


def test_county_codes_get_back_their_leading_zero(read):
    assert read(PANEL, "fips,date,cases\n1000,2024,1\n") == ["01000 cases 2024-01-01 1.0"]
    assert read(EDGE_LIST, "from,to\n1001,13001\n") == ["01001 13001 1.0"]
    assert read(EDGE_LIST, "from,to\n1001,1002\n") == ["1001 1002 1.0"]  # no county is 01002


@pytest.mark.parametrize(
    ("first", "later", "stored"),
    [
        (["Ohio", "Utah", "Region 1"], ["Ohio", "Region 1"], ["OH", "Region 1", "UT"]),
        (["Georgia", "France", "Spain"], ["Georgia"], ["France", "Georgia", "Spain"]),
        (["CA", "Utah"], ["6"], ["CA", "UT"]),
        (["007", "North"], ["7", "NORTH"], ["007", "North"]),
    ],
)
def test_a_later_file_adds_to_the_same_series(home, tmp_path, first, later, stored):
    panel = loader(PANEL, home)
    for year, places in ((2023, first), (2024, later)):
        rows = pd.DataFrame({"location": places, "year": year, "cases": 1})
        rows.to_csv(tmp_path / f"{year}.csv", index=False)
    panel.refresh(str(tmp_path / "2023.csv"))
    added = read_source(PANEL, home, tmp_path / "2024.csv")[0][OBSERVATIONS.name]
    assert sorted({*panel.tables.read(OBSERVATIONS)["location"], *added["location"]}) == stored


def test_periods_by_name():
    spelt = {"2020": "2020-01-01", "2020-03": "2020-03-01", "March 2020": "2020-03-01"}
    spelt |= {"2020 Q2": "2020-04-01", "2020-W53": "2021-01-03", "2020-13": "None"}
    assert {text: str(day_of(text)) for text in spelt} == spelt


def test_only_states_become_postal_codes():
    countries, districts = {"Georgia": None, "France": None}, {"1": "Flensburg", "2": None}
    assert list(named(countries | districts).values()) == ["1", "2", "France", "Georgia"]
    assert named({"Georgia": None, "06": "California"}) == {"Georgia": "GA", "06": "CA"}


def test_edges_are_named_as_the_panel_is(read):
    assert read(EDGE_LIST, "from,to\nOhio,in\n") == ["OH IN 1.0"]


def test_the_second_pull_of_admissions_revises_990_values(home):
    panel = loader(PANEL, home)
    panel.refresh(str(real("panel/admissions_as_of_2026-01-03.csv")))
    [load] = panel.refresh(str(real("panel/admissions_revised.csv")))
    assert (load["rows_read"], load["added"], load["revised"]) == (10_865, 0, 990)
    rows = panel.tables.read(OBSERVATIONS).set_index(["location", "date"])
    assert rows["value"]["KS", pd.Timestamp("2026-01-03")] == 353
