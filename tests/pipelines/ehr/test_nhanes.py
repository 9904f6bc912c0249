import numpy as np
import pandas as pd
import pytest

from data_contracts.ehr import OBSERVATIONS, PATIENTS
from data_contracts.errors import InputError
from phmodels.ehr.settings import Cohort
from pipelines.ehr.cohort import choose_cohort
from pipelines.ehr.domain import NHANES
from pipelines.ehr.sources.nhanes_variables import PHQ9_ITEMS
from pipelines.storage.tables import Tables
from tests.pipelines.ehr.records import xpt
from tests.support.homes import real
from tests.support.reading import loader, read_source
from tests.support.servers import Reply, publisher


def cycle(number):
    ids = {"SEQN": [number * 10 + 1, number * 10 + 2]}
    drugs = {
        "RXDDRUG": ["SERTRALINE", "99999"],
        "RXDRSC1": ["F32.9", ""],
        "RXDRSD1": ["Dépression", ""],
    }
    files = {
        "DEMO": {
            "SDDSRVYR": number,
            "RIDAGEYR": [18, 80],
            "RIAGENDR": [2, 1],
            "INDFMPIR": [0, np.nan],
        }
        | {"DMDEDUC2": [5, 9]},
        "DPQ": dict.fromkeys(PHQ9_ITEMS, (0, 1)) | {"DPQ010": [3, 9]},
        "RXQ_RX": drugs,
    }
    return lambda name: xpt(pd.DataFrame(ids | files.get(name, {}) | {"PAD": "x", "MORE": "x"}))


def write(folder, *names):
    for name in names:
        (folder / f"{name}_J.XPT").write_bytes(cycle(10)(name))
    return folder


def test_zeros_are_zeros_and_non_answers_are_missing(home):
    tables, _ = read_source(NHANES, home, write(home.inbox("nhanes", "x"), "DEMO", "DPQ", "RXQ_RX"))
    found = tables["ehr_observations"].set_index("observation_id")
    assert found["value"].dropna().to_dict() == {"101/44261-6": 3, "101/income_ratio": 0}
    assert found["category"].dropna().to_dict() == {"101/82589-3": "college graduate"}
    assert tables["ehr_notes"]["text"].tolist() == ["sertraline for dépression."]
    assert set(tables["ehr_patients"]["site"]) == {"2017-2018"}


def test_a_cycle_of_its_people_alone_is_read(home):
    tables, _ = read_source(NHANES, home, write(home.inbox("nhanes", "x"), "DEMO"))
    assert len(tables["ehr_patients"]) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("DEMO_J.xpt", b"<!DOCTYPE html>", "DEMO file is an HTML page"),
        ("DEMO_J.xpt", cycle(10)("DEMO")[:-70], "DEMO file is truncated"),
        ("DEMO_J.xpt", b"", "DEMO file is truncated"),
        ("DPQ_J.xpt", cycle(10)("DPQ"), "no DEMO file"),
    ],
    ids=["page", "cut", "empty", "no people"],
)
def test_a_bad_file_is_named(home, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_source(NHANES, home, tmp_path / name)


def test_the_cycles_are_pulled_once_and_no_raw_copy_is_kept(home):
    asked = []

    def cdc(request):
        asked.append(request.path)
        year, _, file = request.path.strip("/").split("/")
        return Reply(cycle((int(year) - 1997) // 2)(file[:-6]))

    with publisher(cdc) as url:
        pull = loader(NHANES, home, sources={"nhanes": {"origin": url}}).refresh
        assert pull()[0]["added"] == 6
        assert pull() == []
    assert asked.count("/2015/DataFiles/DPQ_I.xpt") == 1
    assert [file.name for file in home.raw("nhanes").rglob("*.*")] == ["manifest.json"]


def test_the_real_tables_give_the_published_prevalence_and_the_reference_cohort(home):
    loader(NHANES, home).refresh(str(real("nhanes")))
    tables = Tables(home)
    adults = choose_cohort(tables, Cohort(min_age=20))[0].merge(
        tables.read(PATIENTS), on="patient_id"
    )
    assert 100 * np.average(adults["label"], weights=adults["survey_weight"]) == pytest.approx(
        8.06, abs=0.005
    )
    cohort = choose_cohort(tables, Cohort())[0]
    assert (len(cohort), cohort["label"].sum()) == (10_506, 926)
    assert not tables.read(OBSERVATIONS)["value"].between(1e-90, 1e-9).any()
