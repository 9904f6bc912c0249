"""Calling a model's folder. Also a script, so it must import nothing of phflow."""

import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.exceptions import MlflowException

REFUSED = 3


class RefusedError(Exception):
    """The model would not take the request."""


@contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """MLflow leaves the model's code in front on the path, and Python its bytecode in the model."""
    before = list(sys.path), sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = before


@_leaving_no_trace()
def predict(folder: Path, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        model = mlflow.pyfunc.load_model(str(folder))
    known = {spec.name: spec.default for spec in model.metadata.get_params_schema() or ()}
    try:
        return model.predict(rows, {name: _typed(name, v, known) for name, v in params.items()})
    except MlflowException:  # its message echoes the rows
        raise RefusedError("The data does not fit the model's signature.") from None
    except ValueError as error:
        if type(error).__name__ != "InputError":
            raise
        raise RefusedError(str(error)) from None


def _typed(name: str, value: Any, known: dict[str, Any]) -> Any:
    """A parameter as its default's type; MLflow would drop a misspelt one without a word."""
    if name not in known:
        raise RefusedError(f"There is no parameter {name!r}. The model has: {', '.join(known)}.")
    kind = type(known[name])
    try:
        return json.loads(str(value).lower()) if kind is bool else kind(value)
    except ValueError:
        raise RefusedError(f"The parameter {name} must be of type {kind.__name__}.") from None


if __name__ == "__main__":
    model_folder, request, parameters, reply = sys.argv[1:]
    try:
        predict(Path(model_folder), pd.read_parquet(request), json.loads(parameters)).to_parquet(
            reply
        )
    except RefusedError as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(REFUSED)
