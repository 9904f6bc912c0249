"""Predicting with a registered version."""

import json
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from mlflow.entities.model_registry import ModelVersion

from data_contracts.errors import InputError
from pipelines.hashing import MODEL_CODE, hash_code
from pipelines.registry import pyfunc_runner
from pipelines.registry.client import Registry


def score(
    registry: Registry, version: ModelVersion, rows: pd.DataFrame, params: dict[str, Any]
) -> pd.DataFrame:
    """The reply of a version, with `model_version` added."""
    with TemporaryDirectory(dir=registry.home.scratch) as scratch:
        folder = registry.download(version, Path(scratch, "model"))
        if version.tags.get("code") == hash_code(*MODEL_CODE):
            try:
                reply = pyfunc_runner.predict(folder, rows, params)
            except pyfunc_runner.RefusedError as error:
                raise InputError(str(error)) from None
        else:
            reply = _in_own_process(folder, rows, params, Path(scratch))
    return reply.assign(model_version=int(version.version))


def _in_own_process(
    folder: Path, rows: pd.DataFrame, params: dict[str, Any], scratch: Path
) -> pd.DataFrame:
    """Another release's model runs on the code logged with it, which this process cannot import."""
    request, reply = scratch / "request.parquet", scratch / "reply.parquet"
    rows.to_parquet(request)
    script = [sys.executable, "-P", pyfunc_runner.__file__]
    arguments = [str(folder), str(request), json.dumps(params), str(reply)]
    done = subprocess.run([*script, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        if done.returncode == pyfunc_runner.REFUSED:
            raise InputError(last_line)
        # Only a missing package's message is sure to quote no row.
        kind = (
            last_line.partition(":")[0]
            if re.match(r"[\w.]+(Error|Exception)\b", last_line)
            else "it stopped"
        )
        cause = last_line if kind in ("ModuleNotFoundError", "ImportError") else kind
        raise InputError(f"The model, which is from another release, could not be run: {cause}.")
    return pd.read_parquet(reply)
