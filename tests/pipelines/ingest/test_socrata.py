"""The HTTP and Socrata clients, against a stand-in for data.cdc.gov on loopback."""

import gzip
import json
import random
import threading

import pandas as pd
import pytest

from data_contracts.brfss import ESTIMATES
from pipelines.obesity.brfss import BRFSS
from pipelines.obesity.sample import sample_export
from pipelines.storage.tables import Tables
from tests.support.reading import loader, read_source
from tests.support.servers import Reply, publisher

EXPORT = sample_export(["OH", "TX"], range(2019, 2021))
FIELDS = {"Age(years)": "age_years", "Race/Ethnicity": "race_ethnicity"}


class Socrata:
    """Numbers are strings, null keys are left out, and unordered pages overlap."""

    def __init__(self):
        self.rows = [
            {
                FIELDS.get(k, k.strip().lower()): str(v)
                for k, v in row.items()
                if pd.notna(v) and v != ""
            }
            for row in EXPORT.to_dict("records")
        ]
        self.updated, self.requests, self.fault = 1, [], lambda request: None

    def __call__(self, request):
        self.requests.append(request)
        if reply := self.fault(request):
            return reply
        if request.path == "/api/views/hn4x-zwk7.json":
            return Reply({"rowsUpdatedAt": self.updated})
        if request.path != "/resource/hn4x-zwk7.json":
            return Reply(b"", 404)
        if request.query.get("$select") == "count(*)":
            return Reply([{"count": str(len(self.rows))}])
        rows = list(self.rows)
        if request.query.get("$order") != ":id":
            random.shuffle(rows)
        start = int(request.query.get("$offset", 0))
        return Reply(rows[start : start + min(100, int(request.query.get("$limit", 1000)))])


@pytest.fixture
def cdc(home):
    server = Socrata()
    with publisher(server) as server.url:
        server.pull = loader(BRFSS, home, sources={"brfss": {"origin": server.url}}).refresh
        yield server


def pages(reply):
    return lambda request: reply if request.query.get("$offset", "0") != "0" else None


def test_a_pull_gives_the_same_table_as_the_export(cdc, home, tmp_path):
    assert cdc.pull()[0]["added"] == len(EXPORT)
    EXPORT.to_csv(tmp_path / "export.csv", index=False)
    from_file = read_source(BRFSS, home, tmp_path / "export.csv")[0][ESTIMATES.name]
    pd.testing.assert_frame_equal(Tables(home).read(ESTIMATES), from_file)


def test_nothing_is_downloaded_until_the_publisher_updates(cdc):
    cdc.pull()
    cdc.requests.clear()
    assert cdc.pull() == []
    assert [request.path for request in cdc.requests] == ["/api/views/hn4x-zwk7.json"]
    cdc.updated, cdc.rows = 2, cdc.rows[3:]
    assert cdc.pull()[0]["removed"] == 3


def test_the_token_is_sent_and_stored_nowhere(cdc, home, monkeypatch):
    monkeypatch.setenv("SOCRATA_APP_TOKEN", "hush-hush")
    cdc.pull()
    assert {request.headers["X-App-Token"] for request in cdc.requests} == {"hush-hush"}
    assert not any(b"hush-hush" in f.read_bytes() for f in home.root.rglob("*") if f.is_file())


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (Reply(b"", 429, {"Retry-After": 7}), 7),
        (Reply(b"", 503, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (Reply(b"", 202), 0),
        (Reply(b"[{", headers={"Content-Length": 999}), 0),
    ],
)
def test_a_passing_fault_is_retried_after_the_wait_asked_for(cdc, monkeypatch, reply, wait):
    once, waits = iter([reply]), []
    cdc.fault = lambda request: next(once, None)
    monkeypatch.setattr("tenacity.nap.time.sleep", waits.append)
    assert cdc.pull()[0]["status"] == "loaded"
    assert waits == [wait]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (pages(Reply(b"<html>Down for repairs</html>")), "HTML page"),
        (pages(Reply(b'[{"yearstart": "20')), "truncated"),
        (pages(Reply([])), "truncated: 100 rows came of 336"),
        (pages(Reply(b"")), "reply is empty"),
        (pages(Reply({"error": True})), "not a list of rows"),
        (pages(Reply(b"", 500)), "answered 500"),
        (lambda request: Reply(b"", 403), "answered 403"),
        (lambda request: Reply([]) if "$offset" in request.query else None, "reply is empty"),
    ],
)
def test_a_bad_reply_names_its_cause_and_leaves_the_table(cdc, home, fault, message):
    cdc.pull()
    cdc.updated, cdc.fault = 2, fault
    assert message in cdc.pull()[0]["message"]
    assert Tables(home).version(ESTIMATES) == 0
    cdc.fault, cdc.rows[0]["sample_size"] = lambda request: None, "7"
    assert cdc.pull()[0]["revised"] == 1


def test_a_short_reply_that_matches_its_count_is_held_and_not_downloaded_again(cdc, home):
    cdc.pull()
    cdc.updated, cdc.rows = 2, cdc.rows[:200]
    assert "held: it would remove 136 of the 336 rows" in cdc.pull()[0]["message"]
    assert Tables(home).contents(ESTIMATES).rows == len(EXPORT)
    cdc.requests.clear()
    assert (cdc.pull(), len(cdc.requests)) == ([], 1)
    assert loader(BRFSS, home).settle("accepted")[1]["removed"] == 136
    assert (cdc.pull(), len(cdc.requests)) == ([], 2)


def test_a_whole_reply_takes_the_place_of_a_held_one(cdc, home):
    cdc.pull()
    cdc.updated, whole, cdc.rows = 2, cdc.rows, cdc.rows[:200]
    cdc.pull()
    cdc.updated, cdc.rows = 3, whole
    cdc.pull()
    assert loader(BRFSS, home).ledger.set_aside("held") == []


def test_an_update_during_the_pull_fails_it(cdc):
    cdc.fault = lambda request: setattr(cdc, "updated", cdc.updated + 1)
    assert "changed the data during the download" in cdc.pull()[0]["message"]


def test_a_silent_server_times_out(cdc, home):
    released, slow = threading.Event(), loader(BRFSS, home)
    cdc.fault = lambda request: released.wait(5) and None
    http = slow.settings.http.model_copy(update={"timeout": 0.05})
    slow = type(slow)(BRFSS, slow.tables, slow.settings.model_copy(update={"http": http}))
    assert "silent for 0.05 s" in slow.refresh(cdc.url)[0]["message"]
    released.set()


def test_a_url_can_be_a_plain_file(cdc, home):
    cdc.fault = lambda request: Reply(gzip.compress(json.dumps(cdc.rows).encode()))
    [load] = loader(BRFSS, home).refresh(f"{cdc.url}/files/rows.json.gz?signature=hush")
    assert (load["added"], load["origin"]) == (len(EXPORT), f"{cdc.url}/files/rows.json.gz")
