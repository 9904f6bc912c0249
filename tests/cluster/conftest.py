"""Real Postgres, Redis, S3 and MLflow servers on loopback."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3
import psycopg2
import pytest

from tests.support.servers import free_port, running, started, wait_until

EXAMPLE = Path(__file__).parents[2] / "deploy" / "phflow.env"


@pytest.fixture(scope="module")
def cluster():
    """Sets the environment that `deploy/phflow.env` describes."""
    postgres, redis, s3, mlflow = (free_port() for _ in range(4))
    environment = {
        "PHFLOW_POSTGRES_URL": f"postgresql+psycopg2://phflow:hush@127.0.0.1:{postgres}/dagster",
        "PHFLOW_REDIS_URL": f"redis://:hush@127.0.0.1:{redis}/0",
        "PHFLOW_TABLES_URL": "s3://phflow/tables",
        "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{mlflow}",
        "AWS_ACCESS_KEY_ID": "phflow",
        "AWS_SECRET_ACCESS_KEY": "hush-hush",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}",
        "AWS_ALLOW_HTTP": "true",
    }
    assert all(f"{name}=" in EXAMPLE.read_text() for name in environment)
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in (environment | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
            patch.setenv(name, value)
        folder = Path(stack.enter_context(TemporaryDirectory()))
        _postgres(stack, folder, postgres)
        command = f"redis-server --bind 127.0.0.1 --port {redis} --requirepass hush --dir {folder}"
        stack.enter_context(started(command.split(), folder / "redis.log"))
        _s3(stack, folder, s3)
        store = environment["PHFLOW_POSTGRES_URL"].replace("/dagster", "/mlflow")
        command = (
            f"mlflow server --port {mlflow} --workers 1 --artifacts-destination s3://phflow/mlflow"
        )
        own = {"MLFLOW_BACKEND_STORE_URI": store, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        ready, log = f"http://127.0.0.1:{mlflow}/health", folder / "mlflow.log"
        stack.enter_context(
            running(
                [sys.executable, "-m", *command.split()],
                ready,
                log,
                env=os.environ | own,
                cwd=folder,
            )
        )
        yield environment


def _postgres(stack, folder, port):
    owner = {"user": "nobody", "cwd": folder} if os.getuid() == 0 else {}
    if owner:
        shutil.chown(folder, "nobody")
    (folder / "password").write_text("hush")
    create = (
        f"initdb -D {folder}/pg -U phflow -A scram-sha-256 --pwfile {folder}/password -E UTF8 -N"
    )
    subprocess.run(create.split(), check=True, capture_output=True, **owner)
    command = f"postgres -D {folder}/pg -h 127.0.0.1 -p {port} -k {folder} -F"
    stack.enter_context(started(command.split(), folder / "postgres.log", stop="SIGINT", **owner))
    ready = ["pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
    wait_until(
        lambda: subprocess.run(ready).returncode == 0, 60, (folder / "postgres.log").read_text
    )
    connection = psycopg2.connect(f"postgresql://phflow:hush@127.0.0.1:{port}/postgres")
    connection.autocommit = True
    for name in ("dagster", "mlflow"):
        connection.cursor().execute(f"CREATE DATABASE {name}")
    connection.close()


def _s3(stack, folder, port):
    own = {"MINIO_ROOT_USER": "phflow", "MINIO_ROOT_PASSWORD": "hush-hush"}
    own |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = f"minio server {folder}/s3 --address 127.0.0.1:{port} --certs-dir {folder}/certs"
    ready = f"http://127.0.0.1:{port}/minio/health/ready"
    stack.enter_context(running(command.split(), ready, folder / "s3.log", env=os.environ | own))
    boto3.client("s3").create_bucket(Bucket="phflow")
