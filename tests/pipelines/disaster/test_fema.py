"""FEMA's files, and its API as a server on loopback imitates it."""

import json
import re

import pandas as pd
import pytest

from data_contracts.disaster_sources import FEMA_AREAS, FEMA_COSTS, FEMA_DECLARATIONS
from data_contracts.errors import InputError
from pipelines.disaster.sample import sample_fema
from pipelines.disaster.sources import openfema
from pipelines.disaster.sources.fema import FEMA
from tests.support.homes import real
from tests.support.reading import loader, read_source
from tests.support.servers import Reply, publisher

AREAS, DECLARATIONS, COSTS = openfema.ENTITIES
LATER = "2030-01-01T00:00:00.000Z"


class OpenFema:
    def __init__(self):
        tables = sample_fema(40).items()
        self.rows = {name: json.loads(rows.to_json(orient="records")) for name, rows in tables}
        self.sent, self.most = dict.fromkeys(self.rows, 0), 10_000

    def __call__(self, request):
        name, query = re.fullmatch(r"/api/open/v\d/(\w+)", request.path)[1], request.query
        rows = self.rows[name]
        if "$filter" in query:
            since = re.fullmatch("lastRefresh gt '(.*)'", query["$filter"])[1]
            rows = [row for row in rows if row["lastRefresh"] > since]
        skip, count = int(query.get("$skip", 0)), len(rows) * (query.get("$count") == "true")
        if query.get("$orderby") != "id" and skip:
            rows = rows[::-1]  # unordered pages overlap
        page = rows[: self.most][skip : skip + int(query.get("$top", 1000))]
        self.sent[name] += len(page) * ("$skip" in query)
        return Reply({"metadata": {"count": count}, name: page})


@pytest.fixture
def api(home, monkeypatch):
    monkeypatch.setattr(openfema, "PAGE", 25)
    server = OpenFema()
    with publisher(server) as url:
        server.loader = loader(FEMA, home, sources={"fema": {"origin": url}})
        assert {load["status"] for load in server.loader.refresh()} == {"loaded"}
        server.sent = dict.fromkeys(server.rows, 0)
        yield server


def test_pages_of_the_api_give_what_the_files_do_whatever_their_names(api, home, tmp_path):
    (tmp_path / "files").mkdir()
    for number, rows in enumerate(sample_fema(40).values()):
        rows.to_csv(tmp_path / "files" / f"download ({number}).csv", index=False)
    from_files, _ = read_source(FEMA, home, tmp_path / "files")
    for table in FEMA.tables:
        assert len(from_files[table.name]) > 25
        pd.testing.assert_frame_equal(api.loader.tables.read(table), from_files[table.name])


def test_only_what_was_added_is_downloaded(api):
    assert api.loader.refresh() == []
    api.rows[AREAS].append(api.rows[AREAS][0] | {"placeCode": 7, "lastRefresh": LATER})
    [load] = api.loader.refresh()
    assert (load["added"], load["removed"]) == (1, 0)
    assert api.sent == {AREAS: 1, DECLARATIONS: 0, COSTS: 0}


def test_a_deletion_is_found_even_where_an_addition_hides_it(api):
    costs = api.rows[COSTS]
    gone = costs.pop()
    costs.append(gone | {"disasterNumber": 99_999, "lastRefresh": LATER})
    costs[0] |= {"totalObligatedAmountPa": 12.5, "lastRefresh": LATER}
    [load] = api.loader.refresh()
    assert (load["added"], load["revised"], load["removed"]) == (1, 1, 1)
    stored = api.loader.tables.read(FEMA_COSTS).set_index("disaster_number")
    assert stored["public_assistance"][costs[0]["disasterNumber"]] == 12.5
    assert gone["disasterNumber"] not in stored.index


def test_a_reload_with_new_ids_duplicates_nothing(api):
    for row in api.rows[AREAS]:
        row |= {"id": f"new-{row['id']}", "lastRefresh": LATER}
    api.loader.refresh()
    assert len(api.loader.tables.read(FEMA_AREAS)) == len(api.rows[AREAS])


@pytest.mark.parametrize(("fault", "message"), [("cut", "truncated"), ("emptied", "empty")])
def test_a_short_reply_leaves_the_table(api, fault, message):
    before = api.loader.tables.read(FEMA_DECLARATIONS)
    api.rows[DECLARATIONS][0]["lastRefresh"] = LATER
    if fault == "cut":
        api.most = 30
    else:
        api.rows[DECLARATIONS].clear()
    [load] = api.loader.refresh()
    assert message in load["message"]
    pd.testing.assert_frame_equal(api.loader.tables.read(FEMA_DECLARATIONS), before)


def test_a_missing_column_is_named(home, tmp_path):
    rows = sample_fema(5)[COSTS].drop(columns="totalObligatedAmountPa")
    rows.to_csv(tmp_path / "costs.csv", index=False)
    with pytest.raises(InputError, match="missing the column totalObligatedAmountPa"):
        read_source(FEMA, home, tmp_path / "costs.csv")


def test_amounts_formatted_as_dollars(home, tmp_path):
    header = "disasterNumber,totalAmountIhpApproved,totalObligatedAmountPa,totalObligatedAmountHmgp"
    (tmp_path / "costs.csv").write_text(f'{header}\n1,"$1,234.50",-$20.00,\n')
    [row] = read_source(FEMA, home, tmp_path / "costs.csv")[0]["fema_costs"].itertuples()
    assert (row.households, row.public_assistance) == (1234.5, -20)


def test_a_saved_reply_of_the_real_api_is_read(home):
    tables, bad = read_source(FEMA, home, real("fema_api_replies/state-RI-top5-count.json"))
    assert tables["fema_areas"]["state"].tolist() == ["RI"] * 5
    assert not bad
