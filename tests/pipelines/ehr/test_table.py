import pandas as pd
import pytest

from data_contracts.ehr import NOTES, OBSERVATIONS
from data_contracts.errors import InputError
from pipelines.ehr.domain import TABLE
from pipelines.storage.tables import Tables
from tests.support.reading import loader, read_source

ROWS = pd.DataFrame(
    {
        "Patient ID": ["007", "008"],
        "Label": ["yes", "0"],
        "Full Name": ["Ada Quill", "Bo Reed"],
        "Text": ["Ada is tired; Quill family well", None],
        "Blood Pressure": [120.5, None],
        "Gender": ["F", "M"],
        "Insurance": ["None", None],
    }
)


def cells(observations):
    rows = observations.set_index("observation_id")
    return rows["category"].astype(object).fillna(rows["value"]).dropna().to_dict()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("csv", {}),
        ("csv", {"sep": ";", "decimal": ","}),
        ("excel", {"startrow": 2}),
        ("parquet", {}),
    ],
)
def test_cells_become_observations_and_names_are_not_stored(home, tmp_path, name, options):
    path = tmp_path / f"rows.{name.replace('excel', 'xlsx')}"
    getattr(ROWS, f"to_{name}")(path, **options)
    tables, _ = read_source(TABLE, home, path)
    assert cells(tables["ehr_observations"]) == {
        "007/label": 1,
        "007/blood_pressure": 120.5,
        "007/sex": "F",
        "007/insurance": "None",
        "008/label": 0,
        "008/sex": "M",
    }
    assert tables["ehr_notes"]["text"].tolist() == ["[redacted] is tired; [redacted] family well"]


def test_other_names_by_setting_and_a_corrected_file_replaces_cells(home, tmp_path):
    names = {
        "patient_id": "MRN",
        "label": "Depressed",
        "income": "Blood Pressure",
        "ignore": ["Gender", "insurance"],
    }
    own, rows = (
        loader(TABLE, home, ehr={"columns": names}),
        ROWS.rename(columns={"Patient ID": "mrn", "Label": "depressed"}),
    )
    for version in (rows, rows.assign(Text=None, **{"Blood Pressure": [None, 3]})):
        version.to_csv(tmp_path / "rows.csv", index=False)
        own.refresh(str(tmp_path / "rows.csv"))
    assert cells(Tables(home).read(OBSERVATIONS)) == {
        "007/label": 1,
        "008/label": 0,
        "008/income": 3,
    }
    assert Tables(home).read(NOTES).empty


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS.drop(columns="Patient ID"), "missing the column patient_id"),
        (ROWS.assign(Label=["Ada", 1]), "label is not a yes or no"),
        (ROWS.assign(**{"Patient ID": "007"}), "same patient_id"),
    ],
)
def test_bad_input_is_explained_without_its_values(home, tmp_path, rows, message):
    rows.to_csv(tmp_path / "Ada.csv", index=False)
    with pytest.raises(InputError, match=message) as error:
        read_source(TABLE, home, tmp_path / "Ada.csv")
    assert "Ada" not in str(error.value)
    assert "007" not in str(error.value)


def test_a_file_without_labels_only_adds_and_a_new_setting_rereads_the_inbox(home):
    inbox = home.inbox("ehr_table", "default")
    ROWS[["Patient ID", "Text", "Label"]].assign(leak=1).to_csv(inbox / "a.csv", index=False)
    (inbox / "b.csv").write_text("patient_id,hba1c\n007,6\n")
    loader(TABLE, home).refresh()
    assert len(Tables(home).read(NOTES)) == 1
    assert len(cells(Tables(home).read(OBSERVATIONS))) == 5
    ignoring = loader(TABLE, home, ehr={"columns": {"ignore": ["Leak"]}})
    assert ignoring.refresh()
    assert cells(Tables(home).read(OBSERVATIONS)) == {
        "007/label": 1,
        "008/label": 0,
        "007/hba1c": 6,
    }
    assert ignoring.refresh() == []


def test_an_outcome_under_another_heading_than_the_settings_is_not_taken_for_an_input(home):
    ROWS.to_csv(home.inbox("ehr_table", "default") / "a.csv", index=False)
    [load] = loader(TABLE, home, ehr={"columns": {"label": "outcome"}}).refresh()
    assert "nothing in outcome, which ehr.columns.label names" in load["message"]


def test_money_and_lab_limits_are_numbers_and_identifiers_are_never_faults(home, tmp_path):
    rows = pd.DataFrame({"patient_id": range(60), "income": [f"${1000 + n:,}" for n in range(60)]})
    rows = rows.assign(crp=["<5"] + ["7"] * 59, zip=["43210-1234"] + ["43210"] * 59, is_mobile=1)
    rows.assign(pt_name="Ada", nhs_number=1234567).to_csv(tmp_path / "rows.csv", index=False)
    tables, bad = read_source(TABLE, home, tmp_path / "rows.csv")
    first = cells(tables["ehr_observations"].query("patient_id == '0'"))
    assert (first, bad) == ({"0/income": 1000, "0/crp": 5, "0/is_mobile": 1}, [])
