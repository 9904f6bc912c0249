"""A home that has had two loads: its past, rollbacks, retraining, watching and clean-up."""

import io
import os
from types import SimpleNamespace

import pandas as pd
import pytest

from data_contracts.brfss import ESTIMATES
from data_contracts.errors import InputError
from pipelines.cli.query import moment, print_query
from pipelines.history.changes import changes
from pipelines.history.cleaning import clean
from pipelines.history.retraining import retrain
from pipelines.home import Home
from pipelines.prediction import predict
from pipelines.registry.champions import Champions
from pipelines.storage.tables import Tables, now
from tests.support.homes import copy_of, phflow
from tests.support.reading import loader
from tests.support.servers import webhook
from tests.support.small import MODEL, NEW, OLD, champion, drop, registry, run

pytestmark = pytest.mark.xdist_group("history")
PLAIN = {"reasons": False}
REVISED = NEW.assign(Sample_Size=NEW["Sample_Size"].mask(NEW.index == NEW.index[0], 7))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("history") / "home")
    assert run(drop(home, OLD)).errors == []
    first, between = champion(home), now()
    outcome = run(drop(home, REVISED))
    assert outcome.errors == []
    return SimpleNamespace(**locals(), second=champion(home))


@pytest.fixture
def home(original, tmp_path):
    return copy_of(original.home, tmp_path)


def query(home, capsys, text, as_of=None):
    print_query(home, text, as_of)
    return pd.read_csv(io.StringIO(capsys.readouterr().out))


def test_as_of_gives_the_tables_of_then_even_in_a_copy(original, home, capsys):
    for file in home.tables.rglob("*.json"):
        os.utime(file)
    counts = "SELECT (SELECT count(*) FROM brfss_estimates) AS n, (SELECT count(*) FROM loads) AS m"
    times = (moment("2001-01-01"), original.between, moment(f"{now():%Y-%m-%d}"))
    found = [query(home, capsys, counts, time).iloc[0].tolist() for time in times]
    assert found == [[0, 0], [len(OLD), 1], [len(NEW), 2]]


def test_changes_lists_the_rows_of_a_load(home, capsys):
    rows = query(home, capsys, changes(Tables(home), ESTIMATES))
    assert rows["change"].value_counts().to_dict() == {
        "added": len(NEW) - len(OLD),
        "was": 1,
        "revised": 1,
    }
    assert rows.query("change == 'revised'")["sample_size"].tolist() == [7]
    assert len(query(home, capsys, changes(Tables(home), ESTIMATES, back=1))) == len(OLD)


def test_the_old_champion_is_judged_on_the_new_year(original, home):
    forecasts = predict(
        home, f"{MODEL}@{original.first}", None, PLAIN, Tables(home).at({ESTIMATES.name: 0})
    )
    outcomes = forecasts.merge(Tables(home).read(ESTIMATES)).dropna(subset="value")
    [error] = Tables(home).read(original.outcome.domain.watch).query("kind == 'error'").itertuples()
    assert error.model_version == int(original.first)
    assert error.value == pytest.approx(
        (outcomes["forecast"] - outcomes["value"]).abs().mean(), rel=0.05
    )
    assert "Real error" in home.report("obesity", "default").read_text()


def test_a_rollback_holds_through_new_data_until_a_promote(original, home):
    assert original.first != original.second
    phflow(home, "rollback", MODEL, "--reason", "too high in Ohio")
    outcome = run(drop(home, NEW.assign(Sample_Size=NEW["Sample_Size"] + 1), "later.csv"))
    assert champion(home) == original.first
    assert any("rollback to version" in warning for warning in outcome.warnings)
    champions = Champions.of(home, MODEL)
    with pytest.raises(InputError, match="had no champion before"):
        champions.roll_back("")
    champions.promote(original.second, "")
    assert not champions.is_pinned
    assert [move["action"] for move in champions.history] == ["gate", "gate", "rollback", "promote"]
    assert champions.history[2]["reason"] == "too high in Ohio"


def test_clean_up_keeps_what_a_model_needs_to_be_retrained(original, home, capsys):
    brfss = original.outcome.domain.sources[0]
    loader(brfss, drop(home, NEW.assign(Sample_Size=8), "8.csv"), offline=True).refresh()
    unseen = now()  # by any model
    loader(brfss, drop(home, NEW.assign(Sample_Size=9), "9.csv"), offline=True).refresh()
    assert clean(home, keep_days=1)[:2] == (0, 0)
    announced = clean(home, keep_days=0, dry_run=True)
    assert clean(home, keep_days=0) == announced
    assert (announced.snapshots, clean(home, keep_days=0).files) == (3, 0)
    with pytest.raises(InputError, match="has deleted brfss_estimates"):
        query(home, capsys, "FROM brfss_estimates", unseen)

    aliases = registry(home).aliases(MODEL)
    again = retrain(home, MODEL, original.first).figures["version"]
    first, second = (predict(home, f"{MODEL}@{n}", None, PLAIN) for n in (original.first, again))
    pd.testing.assert_frame_equal(second.assign(model_version=int(original.first)), first)
    assert registry(home).aliases(MODEL) == aliases


def test_a_hold_fails_refreshes_and_the_check_and_is_told_once(home, monkeypatch):
    drop(home, OLD.assign(Sample_Size=7), "old.csv")
    with webhook(monkeypatch) as told:
        done = phflow(home, "refresh", "obesity", check=False)
        assert (done.returncode, len(run(home).held)) == (1, 1)
    assert "phflow accept brfss" in done.stderr
    assert [(message["event"], message["domain"]) for message in told] == [("held", "obesity")]
    monkeypatch.setenv("PHFLOW_SOURCES__BRFSS__STALE_AFTER_DAYS", "99999")
    assert phflow(home, "status", "--check", "--no-daemon", check=False).returncode == 1
    phflow(home, "reject", "brfss")
    assert phflow(home, "status", "--check", check=False).returncode == 0


def test_a_bad_file_is_told_and_does_not_keep_a_good_one_from_being_used(home, monkeypatch):
    (home.inbox("brfss", "default") / "bad.csv").write_text("")
    with webhook(monkeypatch) as told:
        outcome = run(drop(home, NEW.assign(Sample_Size=9), "good.csv"), train=False)
        assert not outcome.assets["obesity_features"]["unchanged"]
        standing = run(home, train=False)
    assert outcome.errors == standing.errors == told[0]["messages"]
    assert "obesity_features" in standing.assets
    assert [message["event"] for message in told] == ["failed", "failed"]
