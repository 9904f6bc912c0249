"""The schedules and sensors, evaluated by hand. `tests/system` has the real daemon."""

import itertools
import time

import dagster as dg
import pytest

from pipelines.definitions import definitions
from pipelines.orchestration.attendance import ATTENDED
from pipelines.orchestration.instance import open_instance
from pipelines.orchestration.loading import POLL
from pipelines.storage.locks import lock
from tests.support.servers import Reply, publisher, webhook
from tests.support.small import OLD

EXPORT = OLD.to_csv(index=False).encode()
SETTINGS = """
operations.settle = 0.5
sources.usgs.cron = "1 2 * * *"
datasets.pilot.sources.brfss.origin = "pilot.csv"
"""


@pytest.fixture
def daemon(home, monkeypatch):
    home.settings_file.write_text(SETTINGS)
    monkeypatch.setenv("PHFLOW_HOME", str(home.root))
    with open_instance(home) as instance:
        yield definitions().get_repository_def(), instance


def sense(daemon, name, cursor=None):
    repository, instance = daemon
    context = dg.build_sensor_context(
        None, cursor, None, repository, instance_ref=instance.get_ref()
    )
    return repository.get_sensor_def(name).evaluate_tick(context)


def asked(tick):
    return [(run.job_name, run.partition_key, run.tags[POLL]) for run in tick.run_requests]


def test_a_schedule_polls_the_datasets_that_use_its_source_and_no_publisher_unasked(daemon):
    repository, instance = daemon
    context = dg.build_schedule_context(instance, repository_def=repository)
    ticks = [
        repository.get_schedule_def(f"poll_{s}").evaluate_tick(context) for s in ("brfss", "fema")
    ]
    assert asked(ticks[0]) == [("refresh_obesity", "pilot", "brfss")]
    assert "not set up" in ticks[1].skip_message
    assert repository.get_schedule_def("poll_usgs").cron_schedule == "1 2 * * *"


def test_the_sensor_asks_once_for_a_file_that_has_come_to_rest(home, daemon):
    (home.inbox("fhir", "north") / "export.ndjson").write_text("")
    early = sense(daemon, "inboxes")
    assert asked(early) == []
    time.sleep(0.5)
    tick = sense(daemon, "inboxes", early.cursor)
    assert asked(tick) == [("refresh_ehr", "north", "inbox")]
    assert "export" not in tick.cursor
    assert asked(sense(daemon, "inboxes", tick.cursor)) == []


def test_a_run_whose_process_died_is_closed_told_and_started_again(home, daemon, monkeypatch):
    _, instance = daemon
    tags = {ATTENDED: "true", POLL: "usgs", "dagster/partition": "default"}
    run = dg.DagsterRun("refresh_disaster", tags=tags, status=dg.DagsterRunStatus.STARTED)
    instance.add_run(run)
    with lock(home, f"run-{run.run_id}"):
        assert asked(sense(daemon, "killed_runs")) == []
    with webhook(monkeypatch) as told:
        assert asked(sense(daemon, "killed_runs")) == [("refresh_disaster", "default", "usgs")]
    assert instance.get_run_by_id(run.run_id).is_failure
    assert [(message["domain"], message["run_id"]) for message in told] == [
        ("disaster", run.run_id)
    ]


@pytest.mark.parametrize(("outages", "retries", "succeeds"), [(1, 1, True), (9, 2, False)])
def test_the_daemon_retries_a_publisher_that_is_down(home, monkeypatch, outages, retries, succeeds):
    replies = itertools.chain([Reply({}, 503)] * outages, itertools.repeat(Reply(EXPORT)))
    with publisher(lambda request: next(replies)) as url:
        result = load_as_the_daemon(home, monkeypatch, f"{url}/export.csv")
    assert (result.retry_attempts_for_node("load_obesity"), result.success) == (retries, succeeds)


def test_it_does_not_retry_a_bad_file(home, monkeypatch):
    (home.root / "empty.csv").touch()
    result = load_as_the_daemon(home, monkeypatch, "empty.csv")
    assert (result.retry_attempts_for_node("load_obesity"), result.success) == (0, False)


def load_as_the_daemon(home, monkeypatch, origin):
    quick = "operations.retry_delay = 0.01\nhttp.attempts = 1"
    home.settings_file.write_text(f"{quick}\nsources.brfss.origin = '{origin}'")
    monkeypatch.setenv("PHFLOW_HOME", str(home.root))
    with open_instance(home) as instance:
        job = definitions().resolve_job_def("refresh_obesity")
        return job.execute_in_process(
            instance=instance,
            partition_key="default",
            asset_selection=[dg.AssetKey("brfss_estimates")],
            raise_on_error=False,
        )
