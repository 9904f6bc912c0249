import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_contracts.errors import InputError
from data_contracts.obesity import HISTORY
from pipelines.domains import TABLES
from pipelines.ingest.expectations import Suite

ROW = dict(zip(HISTORY.names, ("OH", "Q036", "OVERALL", 2020, 35.5, 34.0, 37.0, 900), strict=True))
percent = st.one_of(st.none(), st.floats(-5, 105))
rows = st.fixed_dictionaries(
    {
        "location": st.sampled_from(["OH", "Ohio", "oh", None]),
        "question_id": st.sampled_from(["Q036", "36", "xQ036"]),
        "stratum_id": st.sampled_from(["MALE", "MAL", None]),
        "year": st.sampled_from([1900, 2015, 2999]),
        "value": percent,
        "ci_low": percent,
        "ci_high": percent,
        "sample_size": st.integers(-1, 100),
    }
)


@given(st.lists(rows, min_size=1, max_size=12))
def test_great_expectations_and_a_served_model_refuse_the_same_rows(records):
    frame = pd.DataFrame([ROW, *records])
    by_suite = {rule.name: sorted(found) for rule, found in Suite().failures(HISTORY.rules, frame)}
    by_rules = {rule.name: list(frame.index[rule.broken(frame)]) for rule in HISTORY.rules}
    assert by_suite == {name: found for name, found in by_rules.items() if found}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"year": 2021, "value": 123.25}, "value is outside 0 to 100 in 1 row.*first in row 2"),
        ({"location": None}, "location is empty"),
        ({"year": 2021, "sample_size": "many"}, "sample_size is not a number"),
        ({}, "key .* is repeated"),
    ],
)
def test_a_bad_request_is_explained_without_its_values(change, message):
    with pytest.raises(InputError, match=message) as error:
        HISTORY.checked(pd.DataFrame([ROW, ROW | change]))
    assert "123.25" not in str(error.value)
    assert "many" not in str(error.value)


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.name)
def test_a_contract_is_whole(table):
    assert len(set(table.names)) == len(table.names)
    assert {*table.key, table.period} - {""} <= set(table.names)
    assert "dataset" not in table.names
    assert all(column.description for column in table.columns)
