"""Saving a model as an MLflow pyfunc that needs nothing of phflow to be installed."""

import json
import shutil
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from data_contracts.contract import Column
from phmodels.serving import Model, answer
from pipelines.hashing import MODEL_CODE, code_files

REQUIREMENTS = ("mlflow", "numpy", "pandas", "pyarrow", "pydantic")
_COLUMN_TYPES = {
    "text": DataType.string,
    "integer": DataType.long,
    "number": DataType.double,
    "flag": DataType.boolean,
    "time": DataType.datetime,
}
_PARAM_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def signature(model: Model) -> ModelSignature:
    def request(column: Column) -> ColSpec:
        if model.request.is_converted(column):
            return ColSpec(AnyType(), column.name, required=model.request.is_required(column))
        return ColSpec(_COLUMN_TYPES[column.kind], column.name)

    params = [ParamSpec(name, _PARAM_TYPES[type(v)], v) for name, v in model.params.items()]
    return ModelSignature(
        Schema([request(column) for column in model.request.columns]),
        Schema([ColSpec(_COLUMN_TYPES[c.kind], c.name) for c in model.reply.columns]),
        ParamSchema(params) if params else None,
    )


def package(model: Model, card: str, scratch: Path) -> Path:
    """Write the model's MLflow folder within `scratch`."""
    state, code, folder = scratch / "model", scratch / "code", scratch / "packaged"
    answer(model, model.example(), None)  # a model that cannot answer is not registered
    state.mkdir()
    model.save(state)
    entry = {"module": type(model).__module__, "class": type(model).__name__}
    (state / "entry.json").write_text(json.dumps(entry))
    # Copied file by file, to leave out bytecode caches.
    for name, file in code_files(*MODEL_CODE).items():
        (code / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, code / name)
    # A local label such as +cpu exists on no public index.
    pins = [f"{n}=={version(n).partition('+')[0]}" for n in (*REQUIREMENTS, *model.requirements)]
    with warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            str(folder),
            python_model=str(code / "phmodels" / "pyfunc.py"),
            code_paths=[str(code / name) for name in MODEL_CODE],
            artifacts={"model": str(state)},
            signature=signature(model),
            input_example=model.example(),
            pip_requirements=pins,
            metadata={"kinds": [[column.name, column.kind] for column in model.request.columns]},
        )
    (folder / "model_card.md").write_text(card, "utf-8")
    return folder
