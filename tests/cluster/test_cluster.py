"""A refresh on two workers that share no folder."""

import os
import signal
from contextlib import ExitStack
from types import SimpleNamespace

import dagster as dg
import pandas as pd
import pytest

from data_contracts.ehr import PATIENTS
from pipelines.ehr.sample import write_export
from pipelines.home import Home
from pipelines.obesity.domain import OBESITY
from pipelines.orchestration.instance import open_instance
from pipelines.storage.tables import Tables
from tests.support.homes import PHFLOW, phflow
from tests.support.servers import started, wait_until
from tests.support.small import MODEL, NEW, OLD, champion, drop, registry

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHFLOW_OPERATIONS__REDO_AFTER", "5")
        patch.setenv("OMP_NUM_THREADS", "1")

        def start(queue):
            command = [PHFLOW, "worker", queue, "--home", folder / queue]
            return stack.enter_context(started(command, folder / f"{queue}.log"))

        workers, home = {queue: start(queue) for queue in ("cpu", "gpu")}, Home(folder / "head")
        phflow(drop(home, OLD), "refresh", "obesity")
        yield SimpleNamespace(**locals(), instance=stack.enter_context(open_instance(home)))


def ran_on(site):
    """For each step of the newest run, the queues of the workers that began it."""
    run, found = site.instance.get_runs(limit=1)[0], {}
    for entry in site.instance.all_logs(run.run_id, dg.DagsterEventType.ENGINE_EVENT):
        if worker := entry.dagster_event.engine_event_data.metadata.get("Celery worker"):
            found.setdefault(entry.step_key, []).append((worker.value or "home").split("-")[0])
    return found


def test_training_runs_on_the_gpu_queue_and_nothing_is_stored_on_a_worker(site):
    queues = {step.removeprefix("obesity_"): own[0] for step, own in ran_on(site).items()}
    assert [queues[step] for step in ("features", "backtest", "model")] == ["cpu", "gpu", "gpu"]
    assert site.home.report("obesity", "default").exists()
    for home in ("head", "cpu", "gpu"):
        assert not [*(site.folder / home).rglob("*.parquet"), *(site.folder / home).rglob("*.db")]
    assert b"hush" not in b"".join(f.read_bytes() for f in site.folder.rglob("*") if f.is_file())


def test_the_tables_are_those_of_one_machine(site, tmp_path):
    on_workers = {table: Tables(site.home).read(table) for table in OBESITY.tables}
    with pytest.MonkeyPatch.context() as patch:
        for name in site.cluster:
            patch.delenv(name)
        alone = drop(Home(tmp_path / "alone"), OLD)
        phflow(alone, "refresh", "obesity")
        for table, rows in on_workers.items():
            pd.testing.assert_frame_equal(rows, Tables(alone).read(table), obj=table.name)
    assert len(on_workers[OBESITY.derived[-1]])


def test_a_killed_workers_step_is_redone(site):
    before, runs = champion(site.home), site.instance.get_runs_count()
    command = [PHFLOW, "refresh", "obesity", "--home", drop(site.home, NEW).root]
    with started(command, site.folder / "refresh.log") as refresh:
        wait_until(lambda: site.instance.get_runs_count() > runs, 120)
        wait_until(lambda: "obesity_backtest" in ran_on(site), 300)
        os.killpg(site.workers["gpu"].pid, signal.SIGKILL)
        site.start("gpu")
        assert refresh.wait(600) == 0, (site.folder / "refresh.log").read_text()
    assert ran_on(site)["obesity_backtest"][:2] == ["gpu", "gpu"]
    assert champion(site.home) != before
    made = [
        (v.tags["fingerprint"], v.tags["candidate"]) for v in registry(site.home).versions(MODEL)
    ]
    assert len(made) == len(set(made))


def test_erasure_and_clean_up_reach_s3(site, tmp_path):
    source = f"fhir={write_export(tmp_path / 'export', 3)}"
    phflow(site.home, "refresh", "--no-train", "--source", source)
    phflow(site.home, "erase", "fhir", "p0-000001", "--yes")
    assert Tables(site.home).at({PATIENTS.name: 0}).contents(PATIENTS).rows == 2
    assert "Deleted 0 file" not in phflow(site.home, "clean", "--keep-days", 0).stdout
    assert phflow(site.home, "sql", "SELECT count(*) AS n FROM ehr_patients").stdout == "n\n2\n"
