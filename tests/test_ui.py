"""`phflow ui` in a real browser."""

import re
import shutil
import time

import dagster as dg
import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from pipelines.obesity.sample import sample_export
from pipelines.orchestration.instance import open_instance
from pipelines.registry.client import Registry
from pipelines.settings import load_settings
from tests.support.homes import PHFLOW
from tests.support.servers import free_port, running

CHROMIUM = shutil.which("chromium")
# The pages link to outside hosts for updates and logos; nothing may leave this machine.
FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def finished_run(home):
    with open_instance(home) as instance:
        deadline = time.monotonic() + 240
        while not ((runs := instance.get_runs()) and runs[0].is_finished):
            assert time.monotonic() < deadline, "the run did not finish"
            time.sleep(1)
        return runs[0]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
def test_materializing_in_the_ui_ends_in_a_champion_with_a_link_to_mlflow(home, tmp_path):
    export = sample_export(["OH", "TX", "VT"], range(2017, 2022))
    export.to_csv(home.inbox("brfss", "default") / "export.csv", index=False)
    port, mlflow_port = free_port(), free_port()
    url, mlflow_url = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{mlflow_port}"
    command = [PHFLOW, "ui", "--offline", "--home", home.root]
    command += ["--port", str(port), "--mlflow-port", str(mlflow_port)]
    expect.set_options(timeout=60_000)

    with running(command, f"{url}/server_info", tmp_path / "ui.log"), sync_playwright() as browser:
        page = browser.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        page.set_default_timeout(60_000)
        page.goto(f"{url}/locations/phflow/jobs/refresh_obesity")
        page.get_by_role("button", name=re.compile("Materialize all")).click()
        page.get_by_role("dialog").get_by_text("All", exact=True).click()
        page.get_by_role("button", name=re.compile("Launch")).last.click()
        assert finished_run(home).status == dg.DagsterRunStatus.SUCCESS

        page.goto(f"{url}/assets/brfss_estimates")
        expect(page.get_by_text("Lower 95% limit").first).to_be_visible()
        page.goto(f"{url}/assets/obesity_model?view=events")
        link = page.locator(f"a[href^='{mlflow_url}/#/models/obesity-forecast']").first
        page.goto(link.get_attribute("href"))
        expect(page.get_by_text("obesity-forecast").first).to_be_visible()

    assert "champion" in Registry(home, load_settings(home)).aliases("obesity-forecast")
    for stopped in (url, mlflow_url):
        with pytest.raises(httpx.ConnectError):
            httpx.get(stopped)
