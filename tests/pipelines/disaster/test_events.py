"""Events, outcomes and the field, from rows whose answers can be worked out by hand."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score

from data_contracts.disaster_places import STATES
from data_contracts.disaster_sources import EMDAT, FEMA_AREAS, FEMA_COSTS, KNOWLEDGE, UNOSAT, USGS
from phmodels.disaster.geography import distance_km
from phmodels.disaster.risk_backtest import folds
from phmodels.disaster.risk_scorer import Scorer
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import DisasterSettings, Severity
from pipelines.disaster.events import build_events
from pipelines.disaster.field import build_field
from pipelines.disaster.gazetteer import county_place
from pipelines.disaster.outcomes import build_outcomes
from pipelines.disaster.sources.fema import FEMA
from tests.support.homes import real
from tests.support.reading import read_source

T = pd.Timestamp
FLOOD = {
    "state": "TX",
    "declaration_type": "major disaster",
    "incident_type": "Flood",
    "declared": T("2015-06-01"),
}
QUAKE = {"latitude": 18.4, "longitude": -73.5, "magnitude": 5.0}


def reader(tables):
    return lambda table: pa.Table.from_pylist(tables.get(table, []), table.schema).to_pandas()


def test_fema_is_placed_by_county_or_else_state():
    areas = [
        FLOOD | {"disaster_number": 1, "county": 201},
        FLOOD | {"disaster_number": 2, "county": 0, "designated_area": "Statewide"},
        FLOOD | {"disaster_number": 2, "county": 201},
    ]
    events = build_events(reader({FEMA_AREAS: areas}))
    assert events["placed_by"].tolist() == ["county", "state"]
    assert events["latitude"].tolist() == pytest.approx([29.8, STATES["TX"].latitude], abs=0.2)


def test_a_cost_is_unknown_without_amounts_and_no_label_for_three_years():
    dates = ["2015-06-01", "2015-06-01", "2015-06-01", "2019-06-01"]
    areas = [
        FLOOD | {"disaster_number": n, "county": 0, "declared": T(d)} for n, d in enumerate(dates)
    ]
    costs = [
        {
            "disaster_number": 0,
            "households": 20e6,
            "mitigation": 30e6,
            "last_refresh": T("2020-01-01"),
        },
        {"disaster_number": 1},
        {"disaster_number": 3, "public_assistance": 1e6},
    ]
    read = reader({FEMA_AREAS: areas, FEMA_COSTS: costs})
    outcomes = build_outcomes(read, build_events(read), Severity())
    assert outcomes["severe"].tolist() == [True, None, None, False]
    assert outcomes["settled"].tolist() == [True, True, True, False]
    assert not build_outcomes(read, build_events(read), Severity(cost=51e6))["severe"][0]


def test_emdat_with_gaps_and_countries_that_are_no_more():
    flood = {"disaster_type": "Flood", "start_year": 1990, "country": "SUN", "magnitude": 5e3}
    rows = [
        flood | {"disaster_number": "a", "start_month": 2, "start_day": 31, "deaths": 100},
        flood | {"disaster_number": "b", "start_month": 3, "affected": 99_999},
        flood | {"disaster_number": "c", "country": "XXX"},
    ]
    read = reader({EMDAT: rows})
    events = build_events(read)
    assert events["time"].tolist() == [T("1990-02-28"), T("1990-03-01"), T("1990-01-01")]
    assert events["dated_to"].tolist() == ["day", "month", "year"]
    assert events["placed_by"].fillna("").tolist() == ["country", "country", ""]
    assert events["magnitude"].isna().all()  # a flood's is its area, which is an outcome
    assert build_outcomes(read, events, Severity())["severe"].tolist() == [True, False, None]
    strict = build_outcomes(read, events, Severity(needs_both=True))
    assert strict["severe"].tolist() == [True, None, None]


def test_a_quake_is_severe_if_a_strong_one_follows_nearby_and_its_field_shows_the_damage():
    quakes = [
        QUAKE | {"event_id": "a", "time": T("2021-08-01")},
        QUAKE | {"event_id": "b", "time": T("2021-08-13")},
        QUAKE | {"event_id": "c", "time": T("2021-08-13"), "latitude": -50, "longitude": -130},
        QUAKE | {"event_id": "d", "time": T("2021-08-14"), "magnitude": 7.2},
        QUAKE | {"event_id": "e", "time": T("2021-12-01"), "latitude": 34.1, "longitude": -118.2},
    ]
    site = QUAKE | {"grade": "severe", "event_date": T("2021-08-14"), "observed": T("2020-08-16")}
    county = {"latitude": 34.0, "longitude": -118.2, "area": "CA"}
    layers = [
        county | {"layer": layer, "name": name, "value": value}
        for name, values in {"1": (3000, 0.2, 8), "2": (1000, 1.0, None)}.items()
        for layer, value in zip(("population", "vulnerability", "beds"), values, strict=True)
    ]
    read = reader({USGS: quakes, UNOSAT: [site, site | {"grade": "none"}], KNOWLEDGE: layers})
    events = build_events(read)
    assert events["area"].tolist() == ["HTI", "HTI", "60S 150W", "HTI", "CA"]
    severe = build_outcomes(read, events, Severity())["severe"]
    assert severe.tolist() == [False, True, False, False, None]
    field = build_field(events, read(KNOWLEDGE), read(UNOSAT)).set_index("event_id")
    assert field["damage"].dropna().to_dict() == {"a": 1, "b": 1, "d": 1}
    near = field[["population", "vulnerability", "beds"]].dropna(how="all")
    assert near.to_dict("split")["data"] == [pytest.approx([4000, 0.4, 2])]


def test_the_gazetteer_agrees_with_the_census_bureau():
    census = pd.read_csv(real("geo/county_centers.csv.gz"), dtype={"fips": str}).dropna()
    y, x = np.array([county_place(fips)[1:3] for fips in census["fips"]]).T
    assert np.quantile(distance_km(y, x, census["pclat10"], census["pclon10"]), 0.98) < 50
    states = pd.read_csv(real("geo/CenPop2010_Mean_ST.txt"), index_col=0)
    ours = pd.DataFrame(STATES.values()).set_index("fips").loc[states.index]
    apart = distance_km(
        ours["latitude"], ours["longitude"], states["LATITUDE"], states["LONGITUDE"]
    )
    assert apart.max() < 30
    assert np.allclose(ours["millions"] * 1e6, states["POPULATION"], rtol=0.06)


def test_the_real_fema_files_give_the_reference_protocol_and_meet_its_target(home):
    tables, _ = read_source(FEMA, home, real("fema"))

    def read(table):
        return tables.get(table.name, table.schema.empty_table().to_pandas())

    events, settings = build_events(read), DisasterSettings()
    scene = Scene(events.merge(build_outcomes(read, events, Severity())), 8)
    test = folds(scene, settings)[-1]
    severe = scene.events["impact"][test.scored] >= 0
    assert (len(severe), severe.sum()) == (259, 58)
    assert scene.events["time"][test.known].dt.year.agg(["min", "max"]).tolist() == [1999, 2013]
    scores, _ = Scorer.fit(scene, test.known, settings).read(scene, test.scored)
    assert average_precision_score(severe, scores["ensemble"][:, 0]) >= 0.75
