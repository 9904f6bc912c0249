import json

import pandas as pd
import pytest

from data_contracts.ehr import NOTES
from data_contracts.errors import InputError
from pipelines.ehr.domain import FHIR
from pipelines.ehr.sources.masking import mask
from tests.pipelines.ehr.records import concept, load, note, patient, record, visit, write_ndjson
from tests.support.homes import real
from tests.support.reading import read_source

ADA = patient(
    "a",
    name=[{"given": ["Ada", "Mae"], "family": "O'Quill"}],
    identifier=[{"system": "urn:mrn", "value": "MRN-77"}],
    address=[{"line": ["5 Elm Row"], "city": "Dayton"}],
)


def test_a_bundles_references_are_resolved_in_every_form(home, tmp_path):
    forms = ["urn:uuid:full", "Patient/a", "http://x/fhir/Patient/a/_history/2"]
    forms.append("Patient?identifier=urn:mrn|MRN-77")
    visits = [
        visit("", f"e{n}", "2020-05") | {"subject": {"reference": r}} for n, r in enumerate(forms)
    ]
    drug = {"resourceType": "Medication", "id": "d", "code": concept("1", "Sertraline")}
    order = record("MedicationRequest", "a", "m", medicationReference={"reference": "Medication/d"})
    entries = [{"resource": own} for own in (*visits, order, drug)]
    bundle = {"resourceType": "Bundle", "entry": [*entries, {"fullUrl": forms[0], "resource": ADA}]}
    (tmp_path / "b.json").write_text("\ufeff" + json.dumps(bundle, indent=1))
    tables, _ = read_source(FHIR, home, tmp_path / "b.json")
    assert tables["ehr_encounters"]["patient_id"].tolist() == ["a"] * 4
    assert tables["ehr_medications"]["name"].tolist() == ["Sertraline"]


def test_components_are_observations_but_an_address_or_free_text_is_not_kept(home, tmp_path):
    parts = [
        {"code": concept("63586-2"), "valueQuantity": {"value": 0}},
        {"code": concept("56799-0"), "valueString": "43210"},
        {"code": concept("1-1"), "valueString": "Ada's sister says so"},
        {"code": concept("2-2"), "valueCodeableConcept": concept("LA32-8", "No")},
    ]
    panel = record("Observation", "a", "o", code=concept("93025-5"), component=parts)
    rows = read_source(FHIR, home, write_ndjson(tmp_path / "o.ndjson", [panel]))[0][
        "ehr_observations"
    ]
    assert rows["code"].tolist() == ["63586-2", "2-2"]
    assert (rows["value"][0], rows["category"][1]) == (0, "No")


def test_notes_are_masked_kept_when_superseded_and_removed_when_in_error(home):
    text = "ADA O'Quill (MRN-77, born 6/15/1980) of 5 Elm Row, Dayton has adapted."
    first = note("a", text, "2020-01-01", status="superseded")
    assert load(home, [ADA, first]).read(NOTES)["text"].tolist() == [
        "[redacted] [redacted] ([redacted], born [redacted]) of [redacted], [redacted] has adapted."
    ]
    assert load(home, [ADA, first | {"status": "entered-in-error"}]).read(NOTES).empty


def test_masking_knows_common_shapes_and_spares_short_numbers():
    text = "Call (555) 010-2030 or a.b@example.org, SSN 999-00-1111. Takes 12 mg."
    assert mask(text, ["12"]) == "Call [redacted] or [redacted], SSN [redacted]. Takes 12 mg."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(note("a", "Ada is well", "2020-01-01")), "without its Patient"),
        (json.dumps(ADA) + "\n" + json.dumps(ADA)[:40], "truncated, or is not .* JSON, at line 2"),
        (json.dumps(ADA | {"name": 7}), "malformed"),
        (json.dumps(ADA | {"birthDate": 1980}), "wrong type"),
        (json.dumps(ADA | {"birthDate": "Ada's"}), "birth_date is not a date"),
        ('{"eventId": "kickoff"}', "no FHIR patients"),
    ],
)
def test_bad_input_is_explained_without_a_name(home, tmp_path, content, message):
    (tmp_path / "Ada.ndjson").write_text(content)
    with pytest.raises(InputError, match=message) as error:
        read_source(FHIR, home, tmp_path / "Ada.ndjson")
    assert "Ada" not in str(error.value)


def test_the_real_bulk_export_keeps_every_note_and_no_name(home):
    tables, bad = read_source(FHIR, home, real("ehr/fhir_bulk"))
    assert (len(tables["ehr_patients"]), len(tables["ehr_notes"]), bad) == (13, 1215, [])
    people = pd.read_json(real("ehr/fhir_bulk/Patient.000.ndjson.gz"), lines=True)
    names = {given for own in people["name"] for given in own[0]["given"]}
    assert not names & set(" ".join(tables["ehr_notes"]["text"]).split())


def test_the_real_bundles_agree_with_syntheas_own_tables(home):
    tables, _ = read_source(FHIR, home, real("ehr/fhir_bundles"))
    ours = tables["ehr_patients"].set_index("patient_id")

    def theirs(name):
        rows = pd.read_csv(real(f"ehr/synthea_csv/{name}.csv.gz"), dtype=str)
        return rows[rows["Id" if name == "patients" else "PATIENT"].isin(ours.index)]

    def pairs(rows, *columns):
        return sorted(rows[list(columns)].itertuples(index=False, name=None))

    people = theirs("patients").set_index("Id").sort_index()
    assert len(people) == len(ours) == 10
    assert ours["birth_date"].tolist() == pd.to_datetime(people["BIRTHDATE"]).tolist()
    assert ours["sex"].str[0].str.upper().tolist() == people["GENDER"].tolist()
    assert ours["deceased"].tolist() == people["DEATHDATE"].notna().tolist()
    assert pairs(tables["ehr_encounters"], "encounter_id", "patient_id") == pairs(
        theirs("encounters"), "Id", "PATIENT"
    )
    for name in ("conditions", "medications"):
        own = pairs(tables[f"ehr_{name}"], "patient_id", "encounter_id", "code")
        assert set(own) == set(pairs(theirs(name), "PATIENT", "ENCOUNTER", "CODE"))
    scores = ["44261-6", "55758-7", "70274-6", "63586-2"]
    expected, found = theirs("observations"), tables["ehr_observations"]
    expected = expected[expected["CODE"].isin(scores)].sort_values(["ENCOUNTER", "CODE"])
    found = found[found["code"].isin(scores)].sort_values(["encounter_id", "code"])
    assert len(found) > 100
    assert pairs(found, "encounter_id", "code") == pairs(expected, "ENCOUNTER", "CODE")
    # Synthea's FHIR files have five significant digits.
    assert list(found["value"]) == pytest.approx(list(expected["VALUE"].astype(float)), rel=1e-4)


def test_every_code_of_a_diagnosis_is_kept_and_a_typed_title_is_masked(home, tmp_path):
    codings = [
        {"system": "snomed", "code": "36923009", "display": "Ada syndrome"},
        {"code": "F32.9"},
    ]
    resources = [ADA, record("Condition", "a", "1", code={"coding": codings})]
    resources.append(record("Condition", "a", "2", code={"text": "Ada fell"}))
    resources += [record(f"Medication{kind}", "a", "1") for kind in ("Request", "Statement")]
    tables, _ = read_source(FHIR, home, write_ndjson(tmp_path / "c.ndjson", resources))
    assert tables["ehr_conditions"]["code"][0] == "36923009 F32.9"
    assert tables["ehr_conditions"]["name"].tolist() == ["Ada syndrome", "[redacted] fell"]
    assert len(tables["ehr_medications"]) == 2
