"""`phflow ui`, with its real daemon and in a real browser."""

import re
import shutil
import time
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from data_contracts.journal import LOADS
from pipelines.cli.status import print_status
from pipelines.home import Home
from pipelines.orchestration.instance import open_instance
from pipelines.storage.tables import Tables
from tests.support.homes import PHFLOW
from tests.support.servers import free_port, running, wait_until, webhook
from tests.support.small import NEW, OLD, SETTINGS, champion

CHROMIUM = shutil.which("chromium")
# The pages link to outside hosts for updates and logos; nothing may leave this machine.
FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


pytestmark = [pytest.mark.system, pytest.mark.xdist_group("ui")]


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ui")
    home = Home(folder / "Zoë's home").create()
    home.settings_file.write_text(
        f"{SETTINGS}\noperations.settle = 6\nsources.brfss.origin = '../a.csv'"
    )
    OLD.to_csv(folder / "a.csv", index=False)
    port, mlflow_port = free_port(), free_port()
    url, mlflow_url = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{mlflow_port}"
    command = [PHFLOW, "ui", "--offline", "--home", home.root]
    command += ["--port", str(port), "--mlflow-port", str(mlflow_port)]
    with (
        pytest.MonkeyPatch.context() as patch,
        webhook(patch) as told,
        running(command, f"{url}/server_info", folder / "ui.log"),
        open_instance(home) as instance,
    ):
        yield SimpleNamespace(**locals())
    for stopped in (url, mlflow_url):
        with pytest.raises(httpx.ConnectError):
            httpx.get(stopped)


def next_run(ui, before):
    def finished():
        return [run for run in ui.instance.get_runs()[: -before or None] if run.is_finished]

    return wait_until(finished, 400, (ui.home.logs / "dagster.log").read_text)[-1]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
def test_materializing_in_the_ui_ends_in_a_champion_with_a_link_to_mlflow(ui):
    expect.set_options(timeout=60_000)
    with sync_playwright() as browser:
        page = browser.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        page.set_default_timeout(60_000)
        page.goto(f"{ui.url}/locations/phflow/jobs/refresh_obesity")
        page.get_by_role("button", name=re.compile("Materialize all")).click()
        page.get_by_role("dialog").get_by_text("All", exact=True).click()
        page.get_by_role("button", name=re.compile("Launch")).last.click()
        assert next_run(ui, 0).is_success

        page.goto(f"{ui.url}/assets/brfss_estimates")
        expect(page.get_by_text("Lower 95% limit").first).to_be_visible()
        page.goto(f"{ui.url}/assets/obesity_model?view=events")
        link = page.locator(f"a[href^='{ui.mlflow_url}/#/models/obesity-forecast']").first
        page.goto(link.get_attribute("href"))
        expect(page.get_by_text("obesity-forecast").first).to_be_visible()
    assert champion(ui.home)


def test_a_file_written_slowly_to_the_inbox_ends_as_a_new_champion(ui):
    before, runs, content = champion(ui.home), ui.instance.get_runs_count(), NEW.to_csv(index=False)
    with (ui.home.inbox("brfss", "default") / "new.csv").open("w") as file:
        for start in range(0, len(content), len(content) // 8):  # longer than a sensor's tick
            print(content[start : start + len(content) // 8], end="", file=file, flush=True)
            time.sleep(1.5)
    assert next_run(ui, runs).is_success
    assert champion(ui.home) != before
    [load] = Tables(ui.home).records(LOADS, route="inbox")
    assert (load["status"], load["rows_read"], ui.told) == ("loaded", len(NEW), [])


def test_the_daemon_tells_the_webhook_of_a_run_that_failed(ui):
    (ui.home.inbox("streams", "default") / "empty.csv").write_text("")
    [told] = wait_until(lambda: ui.told, 300)
    assert (told["event"], told["domain"]) == ("failed", "anomaly")
    assert "empty.csv" in told["text"]


def test_the_check_knows_a_live_daemon_from_a_silent_one(ui, monkeypatch):
    wait_until(ui.instance.get_daemon_heartbeats, 120)
    assert "daemon" not in " ".join(print_status(ui.home, True))
    monkeypatch.setattr("pipelines.cli.status._SILENCE", 0)
    assert "daemon has been silent" in " ".join(print_status(ui.home, True))
