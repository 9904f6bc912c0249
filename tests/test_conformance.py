"""What every registered model must do. A model joins by being in its domain's entry."""

import json
import os
import re
import shlex
import subprocess
import textwrap
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest

from pipelines.domains import DOMAINS, MODELS
from pipelines.prediction import predict, prepare
from pipelines.registry.client import Registry
from pipelines.settings import load_settings
from tests.support.bare_python import bare_python
from tests.support.servers import free_port, running

EVERY_MODEL = [
    pytest.param((domain, spec), id=spec.name, marks=pytest.mark.xdist_group(spec.name))
    for domain in DOMAINS.values()
    for spec in domain.models
]


@pytest.fixture(scope="module", params=EVERY_MODEL)
def model(request, demo, tmp_path_factory):
    domain, spec = request.param
    home, folder = demo(domain.name), tmp_path_factory.mktemp(spec.name)
    registry = Registry(home, load_settings(home))
    version = registry.version(spec.name, "champion")
    files = registry.download(version, folder)
    requirements = (files / "requirements.txt").read_text().split()
    python = bare_python(folder / "venv", requirements)
    stranger = {
        "PATH": f"{python.parent}:/usr/bin:/bin",
        "HOME": str(folder),
        "MLFLOW_TRACKING_URI": registry.uri,
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "HF_HUB_OFFLINE": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "PYTHONDONTWRITEBYTECODE": "1",
    } | {name: value for name, value in os.environ.items() if name.startswith(("OMP", "OPENBLAS"))}
    _, _, rows, params, _ = prepare(home, spec.name)
    expected = predict(home, spec.name).drop(columns="model_version")
    return SimpleNamespace(**locals())


def assert_same(actual, expected):
    for name, column in expected.items():
        if pd.api.types.is_datetime64_any_dtype(column):
            actual[name] = pd.to_datetime(actual[name]).dt.tz_localize(None).astype(column.dtype)
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, atol=2e-3, rtol=0)


def test_the_demo_registers_nothing_that_this_suite_leaves_out(model):
    registered = {found.name for found in model.registry.client.search_registered_models()}
    assert model.spec.name in registered
    assert registered <= set(MODELS)


def test_the_papers_model_has_its_alias(model):
    reply = predict(model.home, f"{model.spec.name}@{model.spec.paper}")
    assert list(reply.columns) == [*model.expected.columns, "model_version"]
    assert len(reply) == len(model.expected)


def test_a_version_records_how_it_was_made(model):
    tags = model.version.tags
    assert tags["data"] == "synthetic"
    assert json.loads(tags["settings"])
    assert json.loads(tags["table_versions"])
    assert len(tags["code"]) == 64
    assert "synthetic data" in model.version.description
    assert len(model.version.description) <= 5000  # MLflow's column on a team's server


def test_it_holds_no_pickle_and_asks_only_for_public_packages(model):
    suffixes = {file.suffix for file in model.files.rglob("*")}
    assert not suffixes & {".pkl", ".pickle", ".pt", ".pth", ".bin", ".joblib", ".pyc"}
    assert all(re.fullmatch(r"[\w-]+==[\w.]+", line) for line in model.requirements)
    assert not any(line.startswith("phflow") for line in model.requirements)


def test_it_loads_by_alias_where_phflow_is_not_installed(model):
    model.rows.to_parquet(model.folder / "request.parquet")
    script = f"""
        import importlib.util, socket
        for absent in ("pipelines", "phmodels", "dagster", "great_expectations", "duckdb"):
            assert importlib.util.find_spec(absent) is None, absent
        def refuse(*_):
            raise SystemExit("the model tried to connect")
        socket.socket.connect = refuse
        import mlflow, pandas
        model = mlflow.pyfunc.load_model("models:/{model.spec.name}@champion")
        request = pandas.read_parquet("request.parquet")
        first = model.predict(request, {model.params!r})
        assert model.predict(request, {model.params!r}).equals(first)
        first.to_parquet("reply.parquet")
    """
    command = [model.python, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, cwd=model.folder, env=model.stranger, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert_same(pd.read_parquet(model.folder / "reply.parquet"), model.expected)


def test_mlflow_serves_the_same_numbers_and_the_cards_call_works(model):
    port = str(free_port())
    card = (model.files / "model_card.md").read_text()
    serve, curl = (
        shlex.split(line.replace(":8000", f":{port}").replace("-p 8000", f"-p {port}"))
        for line in re.search(r"```sh\n(.*)\n```", card, re.DOTALL)[1].splitlines()
    )
    url, log = f"http://127.0.0.1:{port}", model.folder / "serve.log"
    request = json.loads(model.rows.to_json(orient="split", index=False, date_format="iso"))
    example = json.loads(curl[-1])["dataframe_records"]
    dropped = next(iter(example[0]))
    misspelt = [{name + "_" * (name == dropped): v for name, v in row.items()} for row in example]
    with running(
        [model.python, "-m", *serve], f"{url}/ping", log, cwd=model.folder, env=model.stranger
    ):
        served = httpx.post(
            f"{url}/invocations",
            json={"dataframe_split": request, "params": model.params},
            timeout=120,
        )
        called = subprocess.run(curl, capture_output=True, check=True)
        refused = httpx.post(f"{url}/invocations", json={"dataframe_records": misspelt})
    assert served.is_success, served.text[:2000]
    assert_same(pd.DataFrame(served.json()["predictions"]), model.expected)
    assert list(json.loads(called.stdout)["predictions"][0]) == list(model.expected.columns)
    assert refused.status_code == 400
    assert dropped in refused.text
