import pandas as pd
import pytest

from data_contracts.errors import InputError
from pipelines.ehr.domain import OMOP
from tests.support.homes import real
from tests.support.reading import read_source

DAY = "2020-03-04 10:00:00+00:00"
EXPORT = {
    "PERSON": {"person_id": [1, 2], "year_of_birth": 1970, "gender_concept_id": [8532, 8507]}
    | {
        "race_concept_id": 8516,
        "ethnicity_concept_id": [0, 38003563],
        "person_source_value": "MRN-123456",
    },
    "death": {"person_id": [2], "death_date": "2021-01-01"},
    "visit_occurrence": {"visit_occurrence_id": [5], "person_id": 1, "visit_start_date": DAY}
    | {"visit_concept_id": 9203},
    "measurement": {"measurement_id": [1, 2], "person_id": 1, "measurement_date": DAY}
    | {
        "measurement_concept_id": [3042932, 77],
        "value_as_number": [12, 1.5],
        "visit_occurrence_id": [5, None],
    },
    "concept": {"concept_id": [77], "concept_name": "Body mass index", "concept_code": "39156-5"},
    "note_0001": {
        "note_id": [1],
        "person_id": 1,
        "note_date": DAY,
        "note_text": 'MRN-123456, "low",\nmood',
    },
}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_an_export_is_read(home, tmp_path, kind):
    for name, columns in EXPORT.items():
        getattr(pd.DataFrame(columns), f"to_{kind}")(home.scratch / f"{name}.{kind}", index=False)
    tables, bad = read_source(OMOP, home, home.scratch)
    people, results = tables["ehr_patients"], tables["ehr_observations"]
    assert people[["sex", "race", "deceased"]].to_numpy().tolist() == [
        ["female", "black", False],
        ["male", "hispanic", True],
    ]
    assert (results["code"].tolist(), results["value"].tolist()) == (
        ["44261-6", "39156-5"],
        [12, 1.5],
    )
    assert results["encounter_id"][0] == tables["ehr_encounters"]["encounter_id"][0] == "5"
    assert tables["ehr_encounters"]["kind"][0] == "emergency"
    assert (tables["ehr_notes"]["text"].tolist(), bad) == (['[redacted], "low",\nmood'], [])


def test_a_missing_table_or_column_is_named(home):
    pd.DataFrame(EXPORT["death"]).to_csv(home.scratch / "death.csv")
    with pytest.raises(InputError, match="no PERSON table"):
        read_source(OMOP, home, home.scratch / "death.csv")
    pd.DataFrame(EXPORT["PERSON"]).drop(columns="year_of_birth").to_csv(home.scratch / "person.csv")
    with pytest.raises(InputError, match="PERSON is missing the column year_of_birth"):
        read_source(OMOP, home, home.scratch / "person.csv")


def test_the_real_export_is_read_whole(home):
    tables, bad = read_source(OMOP, home, real("ehr/omop"))
    counts = [len(tables[f"ehr_{name}"]) for name in ("patients", "encounters", "conditions")]
    assert (counts, bad) == ([28, 1791, 470], [])
    assert tables["ehr_conditions"]["name"].notna().mean() > 0.95
