"""After any fault, tables and champion are whole, old or new, and the next refresh finishes."""

import json
import os
import signal
import subprocess
from collections import Counter
from types import SimpleNamespace

import duckdb
import pytest
from filelock import FileLock

from data_contracts.journal import LOADS
from pipelines.home import Home
from pipelines.obesity.domain import OBESITY
from pipelines.orchestration.instance import open_instance
from pipelines.prediction import predict
from pipelines.registry.champions import Champions
from pipelines.storage.tables import Tables
from tests.support.homes import copy_of, phflow
from tests.support.small import MODEL, NEW, OLD, champion, drop, registry
from tests.system import victim

pytestmark = pytest.mark.system
KILLS = 36


def refresh(home, *arguments):
    return victim.finish(victim.start(victim.refresh, home, *arguments))


def state(home):
    versions = registry(home).versions(MODEL)
    return SimpleNamespace(
        tables={table.name: Tables(home).contents(table) for table in OBESITY.tables},
        champion=champion(home),
        versions=[(version.tags["fingerprint"], version.tags["candidate"]) for version in versions],
        added=[load["added"] for load in Tables(home).records(LOADS, status="loaded")],
        moves=len(Champions.of(home, MODEL).history),
    )


@pytest.fixture(scope="module")
def homes(shared):
    """A home with a new file in its inbox, and what an undisturbed refresh makes of it."""
    old, points = Home(shared / "faults" / "old"), shared / "faults" / "points.json"
    with FileLock(shared / "faults.lock"):
        if not points.exists():
            assert refresh(drop(old, OLD)) == 0
            assert refresh(copy_of(drop(old, NEW), shared / "faults"), points) == 0
        new = Home(shared / "faults" / "copy of home")
        return SimpleNamespace(old=old, before=state(old), after=state(new), points=spread(points))


def spread(points):
    """Every kind of write in every step, taking each kind's first, last and middle ones in turn."""
    counts = Counter(json.loads(points.read_text()))
    shares = (0, 1, 0.5, 0.8, 0.9, 0.7, 0.95, 0.3)
    chosen = dict.fromkeys(
        (kind, round(s * (n - 1)) + 1) for s in shares for kind, n in counts.items()
    )
    usual = [
        point for point in chosen if not point[0].startswith(("obesity_other", "obesity_watch"))
    ]
    registering = [point for point in usual if point[0] == "obesity_model mlflow"]
    return [list(point) for point in dict.fromkeys(registering + usual)]


def assert_whole_then_finished(home, homes):
    found = state(home)
    for name, contents in found.tables.items():
        assert contents in (homes.before.tables[name], homes.after.tables[name]), name
    assert found.champion in (homes.before.champion, homes.after.champion)
    assert len(predict(home, MODEL, params={"reasons": False}))
    assert refresh(home) == 0
    assert state(home) == homes.after
    with duckdb.connect(home.warehouse, read_only=True) as db:
        assert db.sql("SELECT count(*) FROM brfss_estimates").fetchall() == [(len(NEW),)]


@pytest.mark.parametrize("number", range(KILLS))
def test_kill_9(homes, tmp_path, number):
    home = copy_of(homes.old, tmp_path)
    assert refresh(home, None, homes.points[number]) == -signal.SIGKILL, homes.points[number]
    assert_whole_then_finished(home, homes)
    with open_instance(home) as instance:
        assert not [run for run in instance.get_runs() if run.status.value == "STARTED"]


@pytest.mark.parametrize(
    "point",
    [
        ["start dagster", 2],
        ["obesity_other_questions before a table", 1],
        ["obesity_backtest mlflow", 6],
    ],
)
def test_kill_9_in_a_homes_first_refresh(home, point):
    assert refresh(drop(home, OLD), None, point) == -signal.SIGKILL
    assert refresh(home) == 0
    assert champion(home)


def test_two_refreshes_at_once(homes, tmp_path):
    home = copy_of(homes.old, tmp_path)
    both = [victim.start(victim.refresh, home) for _ in range(2)]
    assert [victim.finish(process) for process in both] == [0, 0]
    assert state(home) == homes.after


def test_a_reader_who_holds_the_warehouse_open_keeps_their_rows_and_blocks_nothing(homes, tmp_path):
    home = copy_of(homes.old, tmp_path)
    phflow(home, "status")
    with duckdb.connect(home.warehouse) as db:
        assert refresh(home) == 0
        assert db.sql("SELECT count(*) FROM brfss_estimates").fetchall() == [(len(OLD),)]
    assert_whole_then_finished(home, homes)


@pytest.mark.parametrize("room", [0.02, 0.3, 0.6, 0.9])
def test_a_full_disk(homes, shared, tmp_path, room):
    def mount(options):
        command = ["mount", "-t", "tmpfs", "-o", options, "none", tmp_path]
        return subprocess.run(command, capture_output=True).returncode == 0

    def size(folder):
        return sum(
            -(-file.stat().st_size // 4096) * 4096 for file in folder.rglob("*") if file.is_file()
        )

    if not mount("size=1g"):
        pytest.skip("needs the right to mount a small disk")
    try:
        home = copy_of(homes.old, tmp_path)
        growth = size(shared / "faults" / "copy of home") - size(home.root)
        assert mount(f"remount,size={size(home.root) + int(room * growth)}")
        done = phflow(home, "refresh", "obesity", check=False)
        assert done.returncode == 1
        assert "disk" in done.stderr or "No space" in done.stderr, done.stderr
        assert "Traceback" not in done.stderr
        assert mount("remount,size=1g")
        assert_whole_then_finished(home, homes)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_copy_never_writes_to_the_old_place(homes, tmp_path):
    def files():
        return {file: os.stat(file).st_ctime_ns for file in old.root.rglob("*")}

    old = copy_of(homes.old, tmp_path / "old")
    phflow(old, "status")
    before, home = files(), copy_of(old, tmp_path / "new")
    assert_whole_then_finished(home, homes)
    phflow(home, "rollback", MODEL)
    phflow(home, "clean", "--keep-days", 0)
    assert files() == before
