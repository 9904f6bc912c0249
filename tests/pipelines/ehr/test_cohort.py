import pandas as pd
import pytest

from phmodels.ehr.settings import Cohort
from pipelines.ehr.codes import GAD7, PHQ2, PHQ9
from pipelines.ehr.cohort import choose_cohort, records_of, shortfall
from pipelines.ehr.inputs import INPUT_NAME, gather_inputs
from pipelines.ehr.units import usual_units
from tests.pipelines.ehr.records import diagnosis, load, measure, note, patient, visit

DAY = "2021-06-10T22:30:00-05:00"


def labels(tables, **settings):
    return choose_cohort(tables, Cohort(**settings))[0].set_index("patient_id")["label"].to_dict()


def test_outcomes_from_questionnaires(home):
    screened = {
        "ten": [(PHQ2, 4), (PHQ9, 10)],
        "nine": [(PHQ2, 4), (PHQ9, 9), (GAD7, 15)],
        "short negative": [(PHQ2, 2)],
        "short positive alone": [(PHQ2, 5)],
        "unscreened": [("8867-4", 70)],
        "refused": [(PHQ9, 99)],
        "child": [(PHQ9, 20)],
    }
    people = [patient(who, "2003-06-11" if who == "child" else "2003-06-10") for who in screened]
    results = [measure(who, *own, DAY) for who, every in screened.items() for own in every]
    tables = load(home, [*people, *results, measure("nine", PHQ9, 22, "2019-01-01")])
    assert labels(tables) == {"ten": True, "nine": False, "short negative": False}
    assert labels(tables, threshold=9)["nine"]
    assert labels(tables, outcome="gad7") == {"nine": True}
    assert labels(tables, index_date="2018-06-01", min_age=0) == {"nine": True}
    assert labels(tables, index_date="2018-06-01", min_age=0, window_days=30) == {}


def test_a_code_list_means_a_first_diagnosis_within_the_window(home):
    recorded = {"new": ("F32.9", "2020-09-01"), "late": ("F331", "2021-09-01")}
    recorded |= {"known": ("F32", "2015-01-01"), "other": ("3548900799", "2020-09-01")}
    resources = [patient("recent"), visit("recent", "last", "2022-01-01")]
    for who, (code, day) in recorded.items():
        resources += [patient(who), visit(who, who, "2020-03-01"), diagnosis(who, code, day)]
    tables, by_codes = (
        load(home, resources),
        {"outcome": "codes", "codes": ["F32", "f33", "35489007"]},
    )
    assert labels(tables, **by_codes) == {"new": True, "late": False, "other": False}
    assert labels(tables, **by_codes, index_date="2020-01-01", window_days=700)["late"]


def test_nothing_from_the_index_date_on_is_an_input(home):
    before = [
        patient("a"),
        visit("a", "earlier", "2020-01-05"),
        visit("a", "index", DAY),
        measure("a", PHQ9, 15, "2021-06-12T01:00:00-05:00", "index"),
        measure("a", PHQ9, 4, "2020-01-05"),
        measure("a", "39156-5", 20, "2019-01-01"),
        measure("a", "39156-5", 25, "2021-06-09T23:59:00-05:00"),
        measure("a", "8867-4", 60, "2001-01-01"),
        diagnosis("a", "gout", None, "earlier"),
        note("a", "first", "2020-01-05"),
        note("a", "second", "2020-02-05"),
    ]
    after = [
        diagnosis("a", "F32.9", "2021-06-10"),
        diagnosis("a", "F33.1", "2021-01-01", "index"),
        diagnosis("a", "undated", None),
        measure("a", "39156-5", 99, "2021-06-10T00:10:00-05:00"),
        note("a", "depressed", "2021-06-11"),
        visit("a", "later", "2021-07-01"),
    ]
    for resources in (before, before + after):
        tables = load(home, resources)
        cohort = choose_cohort(tables, Cohort())[0]
        with records_of(tables, "fhir") as db:
            rows = gather_inputs(db, "fhir", cohort, Cohort(), {}).read_all().to_pylist()
        assert cohort["index_date"].tolist() == [pd.Timestamp("2021-06-10")]
        assert {row["input"]: row["category"] or row["value"] for row in rows} == {
            "age": 40,
            "sex": "female",
            "bmi": 25,
            "earlier_phq9": 4,
            "text": "second\ffirst",
            "conditions": "gout",
            "condition_count": 1,
            "medication_count": 0,
            "outpatient_visits": 1,
            "inpatient_visits": 0,
            "emergency_visits": 0,
        }


@pytest.mark.parametrize(
    ("positives", "negatives", "message"),
    [
        (30, 30, "60 patients have"),
        (0, 0, "no patient has"),
        (0, 500, "one class"),
        (5, 500, "fewer than 22 positive"),
    ],
)
def test_a_cohort_that_cannot_be_trained_on_is_explained(positives, negatives, message):
    assert message in shortfall(pd.DataFrame({"label": [True] * positives + [False] * negatives}))


def test_an_input_has_one_unit(home):
    resources = []
    for who, value, unit in (("a", 70, "kg"), ("b", 154.3, "[lb_av]"), ("c", 11, "stone")):
        weight = measure(who, "29463-7", value, "2021-01-01")
        weight["valueQuantity"]["unit"] = unit
        resources += [patient(who), weight, measure(who, PHQ9, 1, DAY)]
    tables = load(home, resources)
    with records_of(tables, "fhir") as db:
        cohort, units = choose_cohort(tables, Cohort())[0], usual_units(db, INPUT_NAME)
        rows = gather_inputs(db, "fhir", cohort, Cohort(), units).read_pandas()
    weights = rows[rows["input"] == "weight"].set_index("patient_id")["value"]
    assert weights.to_dict() == pytest.approx({"a": 70, "b": 70}, abs=0.02)
