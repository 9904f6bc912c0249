"""Loads that wait for a person, loads that are cut short, and polls that find nothing."""

import os
import time

import pandas as pd
import pytest

from data_contracts.brfss import ESTIMATES
from data_contracts.ehr import OBSERVATIONS, PATIENTS, RECORDS
from data_contracts.errors import InputError
from data_contracts.journal import LOADS
from pipelines.ehr.domain import FHIR
from pipelines.ehr.sample import write_export
from pipelines.ingest.arrivals import from_inbox
from pipelines.ingest.freshness import staleness
from pipelines.ingest.transaction import Transaction
from pipelines.obesity.brfss import BRFSS
from pipelines.obesity.sample import sample_export
from pipelines.settings import Settings
from pipelines.storage.tables import Tables, now
from tests.support.homes import real
from tests.support.reading import loader
from tests.support.servers import Reply, publisher

EXPORT = sample_export(["OH", "TX"], range(2018, 2022)).dropna(subset="Data_Value")
OLDER = EXPORT.query("YearStart < 2021").assign(Sample_Size=7)


@pytest.fixture
def brfss(home, tmp_path):
    own = loader(BRFSS, home, offline=True)

    def load(rows):
        rows.to_csv(tmp_path / "export.csv", index=False)
        return [load["status"] for load in own.refresh(str(tmp_path / "export.csv"))]

    assert load(EXPORT) == ["loaded"]
    return own, load


def sevens(home):
    return (Tables(home).read(ESTIMATES)["sample_size"] == 7).sum()


def test_an_older_export_is_held_until_it_is_accepted_from_its_raw_copy(home, brfss, tmp_path):
    own, load = brfss
    assert (load(OLDER), load(OLDER), sevens(home)) == (["held"], [], 0)
    [held] = own.ledger.set_aside("held")
    assert "ends in 2020 and brfss_estimates in 2021" in held["message"]
    (tmp_path / "export.csv").unlink()
    assert [record["status"] for record in own.settle("accepted")] == ["accepted", "loaded"]
    assert sevens(home) == len(OLDER)
    with pytest.raises(InputError, match="No load of brfss is held"):
        own.settle("accepted")


def test_a_rejected_inbox_file_stays_rejected(home, brfss):
    own, _ = brfss
    OLDER.to_csv(home.inbox("brfss", "default") / "old.csv", index=False)
    assert own.refresh()[0]["status"] == "held"
    own.settle("rejected")
    assert (own.refresh(), own.ledger.set_aside("held"), sevens(home)) == ([], [], 0)


def test_a_correction_of_one_year_or_of_a_few_rows_is_no_older_export(brfss):
    assert brfss[1](OLDER.query("YearStart == 2019")) == ["loaded"]
    assert brfss[1](OLDER.sample(9, random_state=0).assign(Sample_Size=8)) == ["loaded"]


def test_earlier_years_that_revise_nothing_are_no_older_export(brfss):
    assert brfss[1](sample_export(["OH", "TX"], range(2015, 2018))) == ["loaded"]


def test_a_file_that_was_superseded_is_held(brfss):
    assert [brfss[1](rows) for rows in (EXPORT.assign(Sample_Size=7), EXPORT)] == [
        ["loaded"],
        ["held"],
    ]


def test_a_file_that_empties_much_of_the_table_is_held(brfss):
    own, load = brfss
    assert load(EXPORT.assign(Data_Value=EXPORT["Data_Value"][::2])) == ["held"]
    assert "would empty a value" in own.ledger.set_aside("held")[0]["message"]


def test_a_new_setting_rereads_the_inbox_in_order_but_undoes_no_other_load(home, tmp_path):
    def refresh(once="", **own):
        loads = loader(BRFSS, home, offline=True, sources={"brfss": own}).refresh(once)
        return [load["status"] for load in loads]

    for name, rows in (("a.csv", EXPORT), ("b.csv", EXPORT.assign(Sample_Size=8))):
        rows.to_csv(home.inbox("brfss", "default") / name, index=False)
    assert refresh() == refresh(decimal=".") == ["loaded", "loaded"]
    EXPORT.assign(Sample_Size=7).to_csv(tmp_path / "newest.csv", index=False)
    assert refresh(str(tmp_path / "newest.csv"), decimal=".") == ["loaded"]
    assert (refresh(), sevens(home)) == (["held", "held"], len(EXPORT))


def test_the_real_older_export_is_held(home):
    own = loader(BRFSS, home)
    own.refresh(str(real("brfss/export_2011-2021.csv.gz")))
    assert own.refresh(str(real("brfss/older_export_2011-2019.csv.gz")))[0]["status"] == "held"


def test_a_load_that_stops_between_two_tables_is_undone(home, tmp_path, monkeypatch):
    own, tables = loader(FHIR, home), Tables(home)
    own.refresh(str(write_export(tmp_path / "two", 2)))
    before, replace = [tables.contents(table) for table in RECORDS], Tables.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Tables, "replace", lambda t, c, rows: 1 / (c != OBSERVATIONS) and replace(t, c, rows)
        )
        patch.setattr(Transaction, "_undo", lambda _: None)  # as if the process had died
        own.refresh(str(write_export(tmp_path / "three", 3)))
    assert tables.contents(PATIENTS).rows == 3
    assert own.refresh() == []
    assert [tables.contents(table) for table in RECORDS] == before


@pytest.mark.parametrize(
    ("header", "condition"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_a_poll_of_a_plain_file_downloads_it_only_when_it_has_changed(home, header, condition):
    served = {"mark": "Mon, 01 Jan 2024 00:00:00 GMT", "rows": EXPORT, "times": 0}

    def answer(request):
        if request.headers.get(condition) == served["mark"]:
            return Reply(b"", 304)
        served["times"] += 1
        return Reply(served["rows"].to_csv(index=False).encode(), 200, {header: served["mark"]})

    with publisher(answer) as url:
        poll = loader(BRFSS, home, sources={"brfss": {"origin": f"{url}/export.csv"}}).refresh
        assert (len(poll()), poll(), served["times"]) == (1, [], 1)
        served["mark"] = "Tue, 02 Jan 2024 00:00:00 GMT"
        assert (poll(), poll(), served["times"]) == ([], [], 2)
        served |= {"mark": "Wed, 03 Jan 2024 00:00:00 GMT", "rows": EXPORT.assign(Sample_Size=7)}
        assert poll()[0]["revised"] == len(EXPORT)


def test_the_daemon_waits_for_files_that_are_still_being_written(tmp_path):
    for name in ("done.csv", "copying.csv", "folder/a.csv", "folder/b.csv.part"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("")
    time.sleep(1)
    (tmp_path / "copying.csv").write_text("more")
    os.utime(tmp_path / "copying.csv", (0, 0))  # as `cp -p` leaves it
    assert [arrival.location for arrival in from_inbox(tmp_path, 0.9)] == [f"{tmp_path}/done.csv"]


def test_freshness_goes_by_the_end_of_the_newest_period(home, brfss):
    age = (now() - pd.Timestamp("2022-01-01")).days

    def said(days):
        return staleness(
            BRFSS, Tables(home), Settings(sources={"brfss": {"stale_after_days": days}})
        )

    assert f"2021, ended {age:,} days ago" in said(age - 1)
    assert said(age + 2) == ""


def test_a_journal_does_not_grow_by_a_file_a_row(home, monkeypatch):
    monkeypatch.setattr("pipelines.storage.tables._MOST_FILES", 3)
    for number in range(6):
        Tables(home).append(LOADS, [{"at": now(), "added": number}])
    assert len(Tables(home).files(LOADS)) <= 3
    assert [load["added"] for load in Tables(home).records(LOADS)] == list(range(6))
