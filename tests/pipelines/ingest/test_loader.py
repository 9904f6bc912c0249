"""Arrivals, the gate and the upsert, with BRFSS as the source."""

import hashlib
import json
import os

import pandas as pd
import pytest

from data_contracts.brfss import ESTIMATES
from data_contracts.journal import LOADS, QUARANTINE
from pipelines.obesity.brfss import BRFSS
from pipelines.obesity.sample import sample_export
from pipelines.storage.tables import Tables
from tests.support.reading import loader

EXPORT = sample_export(["OH", "TX"], range(2018, 2021)).dropna(subset="Data_Value")
EXPORT = EXPORT.reset_index(drop=True)


@pytest.fixture
def load(home, tmp_path):
    def load(rows, dataset="default"):
        rows.to_csv(tmp_path / "export.csv", index=False)
        loads = loader(BRFSS, home, dataset).refresh(str(tmp_path / "export.csv"))
        return loads[0] if loads else None

    return load


def counts(load):
    return [load[name] for name in ("added", "revised", "removed", "quarantined")]


def sizes(home, dataset="default"):
    return set(Tables(home, dataset).read(ESTIMATES)["sample_size"])


def test_arrivals_upsert_and_remove_nothing(home, load):
    early, late = EXPORT.query("YearStart < 2020"), EXPORT.query("YearStart > 2018")
    assert counts(load(early)) == [len(early), 0, 0, 0]
    overlap = len(late.query("YearStart == 2019"))
    assert counts(load(late.assign(Sample_Size=7))) == [len(late) - overlap, overlap, 0, 0]
    table = Tables(home).read(ESTIMATES)
    assert len(table) == len(EXPORT)
    assert ((table["sample_size"] == 7) == (table["year"] > 2018)).all()


def test_the_same_file_is_skipped(load):
    assert load(EXPORT)
    assert load(EXPORT) is None


def test_the_same_rows_in_another_order_commit_nothing(home, load):
    load(EXPORT)
    assert counts(load(EXPORT[::-1])) == [0, 0, 0, 0]
    assert Tables(home).version(ESTIMATES) == 0


def test_a_snapshot_holds_the_bytes_and_a_manifest(home, load, tmp_path):
    load(EXPORT)
    raw = (tmp_path / "export.csv").read_bytes()
    folder = home.raw("brfss") / hashlib.sha256(raw).hexdigest()[:16]
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (folder / "files/export.csv").read_bytes() == raw
    assert (manifest["sha256"], manifest["bytes"]) == (hashlib.sha256(raw).hexdigest(), len(raw))


def test_a_few_bad_rows_are_quarantined_and_their_keys_keep_the_old_values(home, load):
    load(EXPORT)
    before = Tables(home).read(ESTIMATES)
    spoilt = pd.concat([EXPORT, EXPORT[:1], EXPORT[1:2].assign(Sample_Size=9)], ignore_index=True)
    spoilt.loc[5, "Data_Value"] = 134.8
    assert counts(load(spoilt)) == [0, 0, 0, 3]
    pd.testing.assert_frame_equal(Tables(home).read(ESTIMATES), before)
    bad = Tables(home).read(QUARANTINE).set_index("row")
    assert bad["reason"].to_dict() == {
        3: "another row has the same key and other values",
        7: "value is above ci_high; value is outside 0 to 100",
        len(spoilt) + 1: "another row has the same key and other values",
    }
    assert json.loads(bad["record"][7])["value"] == 134.8


def test_too_many_bad_rows_fail_the_load_and_are_tried_again(home, load):
    spoilt = EXPORT.assign(Sample_Size=-1)
    assert "sample_size is outside" in load(spoilt)["message"]
    assert load(spoilt)["status"] == "failed"
    assert Tables(home).contents(ESTIMATES).rows == 0
    assert len(Tables(home).records(LOADS, status="failed")) == 2


def test_inbox_files_apply_once_by_age_and_a_bad_one_stops_no_other(home):
    inbox = home.inbox("brfss", "default")
    (inbox / "broken.csv").write_text("")
    (inbox / "unfinished.csv.part").write_text("")
    for name, size in (("b.csv", 1), ("a.csv", 2)):
        EXPORT.assign(Sample_Size=size).to_csv(inbox / name, index=False)
    for age, name in enumerate(("broken.csv", "b.csv", "a.csv")):
        os.utime(inbox / name, (age, age))
    offline = loader(BRFSS, home, offline=True)
    assert [load["status"] for load in offline.refresh()] == ["failed", "loaded", "loaded"]
    assert sizes(home) == {2}
    (inbox / "broken.csv").unlink()
    assert offline.refresh() == []


def test_an_unchanged_origin_does_not_undo_a_later_load(home, load):
    EXPORT.assign(Sample_Size=1).to_csv(home.root / "origin.csv", index=False)
    configured = loader(BRFSS, home, sources={"brfss": {"origin": "origin.csv"}})
    assert configured.refresh()
    load(EXPORT.assign(Sample_Size=2))
    assert configured.refresh() == []
    assert sizes(home) == {2}


def test_datasets_keep_their_own_rows(home, load):
    load(EXPORT.assign(Sample_Size=1))
    load(EXPORT.assign(Sample_Size=2), "pilot")
    load(EXPORT.assign(Sample_Size=3), "pilot")
    assert (sizes(home), sizes(home, "pilot")) == ({1}, {3})


def test_offline_refuses_a_remote_url_and_records_no_secret(home, monkeypatch):
    monkeypatch.setattr("httpx.stream", lambda *_, **__: pytest.fail("a request was made"))
    [load] = loader(BRFSS, home, offline=True).refresh("https://me:hush@x.invalid/a.csv?key=hush")
    assert "offline" in load["message"]
    assert "hush" not in str(load)
