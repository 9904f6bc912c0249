"""The USGS event service, as a server on loopback imitates it."""

import pandas as pd
import pytest

from data_contracts.disaster_sources import USGS as TABLE
from pipelines.disaster.completeness import from_magnitude, least_magnitude
from pipelines.disaster.sample_world import sample_usgs
from pipelines.disaster.sources import fdsn
from pipelines.disaster.sources.usgs import USGS
from tests.support.homes import real
from tests.support.reading import loader, read_source
from tests.support.servers import Reply, publisher

LIMIT, LATER = 20, "2024-06-01T00:00:00.000Z"


class EventService:
    def __init__(self):
        self.rows, self.sent, self.cut = sample_usgs(40), 0, None

    def __call__(self, request):
        query, rows = request.query, self.rows
        time, updated = (rows[name].str.removesuffix("Z") for name in ("time", "updated"))
        wanted = time.between(query["starttime"], query["endtime"])
        wanted &= rows["mag"] >= float(query["minmagnitude"])
        wanted &= updated > query.get("updatedafter", "")
        deleted = rows["status"] == "deleted"
        rows = rows.assign(**{n: rows[n].mask(deleted) for n in ("time", "mag", "depth")})
        rows = rows[wanted & (~deleted | (query.get("includedeleted") == "true"))]
        if request.path == "/fdsnws/event/1/count":
            return Reply(len(rows))
        if len(rows) > LIMIT:
            return Reply(b"Too many matches", 400)
        self.sent += len(rows)
        return Reply(rows[: self.cut].to_csv(index=False).encode())


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(fdsn, "MOST", LIMIT)
    server = EventService()
    with publisher(server) as url:
        server.url = f"{url}/fdsnws/event/1/query"
        yield server


def test_a_large_pull_is_split_and_later_ones_bring_only_revisions_and_deletions(service, home):
    usgs, rows = loader(USGS, home, sources={"usgs": {"origin": service.url}}), service.rows
    [load] = usgs.refresh()
    assert load["added"] == service.sent == len(rows) > 2 * LIMIT
    assert usgs.refresh() == []

    rows.loc[0, ["mag", "updated"]] = 7.7, LATER
    rows.loc[1, ["status", "updated"]] = "deleted", LATER
    [load] = usgs.refresh()
    assert (load["revised"], load["removed"], service.sent - len(rows)) == (1, 1, 2)
    stored = usgs.tables.read(TABLE).set_index("event_id")
    assert stored["magnitude"][rows["id"][0]] == 7.7
    assert rows["id"][1] not in stored.index


def test_a_wider_query_starts_afresh(service, home):
    for least in (5.5, 5):
        origin = {"usgs": {"origin": f"{service.url}?minmagnitude={least}"}}
        usgs = loader(USGS, home, sources=origin)
        usgs.refresh()
        assert len(usgs.tables.read(TABLE)) == (service.rows["mag"] >= least).sum()


def test_a_truncated_reply_is_refused(service, home):
    service.cut = 3
    [load] = loader(USGS, home).refresh(service.url)
    assert "truncated" in load["message"]


def test_of_overlapping_real_pulls_the_newest_update_wins(home):
    files = sorted(real("usgs").iterdir())
    both = pd.concat(map(pd.read_csv, files)).sort_values("updated").groupby("id")["mag"].last()
    usgs = loader(USGS, home)
    for file in files:  # the older pull comes second
        usgs.refresh(str(file))
    assert usgs.tables.read(TABLE).set_index("event_id")["magnitude"].to_dict() == both.to_dict()


def test_an_id_that_looks_like_a_number_stays_text(home, tmp_path):
    sample_usgs(3).head(1).assign(id="00123").to_csv(tmp_path / "one.csv", index=False)
    assert read_source(USGS, home, tmp_path / "one.csv")[0][TABLE.name]["event_id"][0] == "00123"


def test_a_year_with_smaller_shocks_is_cut_to_the_others_least_magnitude():
    years = {"2017": [5.0, 6.1] * 100, "2018": [4.5, 5.2] * 100, "2019": [7.0]}
    rows = [("usgs", pd.Timestamp(year), size) for year, sizes in years.items() for size in sizes]
    rows.append(("emdat", pd.Timestamp("2018"), 3.0))
    events = pd.DataFrame(rows, columns=["source", "time", "magnitude"])
    assert least_magnitude(events) == 5
    assert set(from_magnitude(events, 5)["magnitude"]) == {5.0, 6.1, 5.2, 7.0, 3.0}
