"""The script that MLflow runs to load a registered model.

It imports `phmodels` only after making sure that Python will find the copy logged with the model.
"""

import filecmp
import importlib
import json
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class Registered(PythonModel):
    _skip_type_hint_validation = True  # the signature comes from the contract

    def load_context(self, context: PythonModelContext) -> None:
        folder = Path(context.artifacts["model"])
        _require_own_code(folder.parents[1] / "code")
        entry = json.loads((folder / "entry.json").read_text())
        self.model = getattr(importlib.import_module(entry["module"]), entry["class"]).load(folder)
        self.answer = importlib.import_module("phmodels.serving").answer

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        return self.answer(self.model, model_input, params)


def _require_own_code(logged: Path) -> None:
    """A package that is already imported wins over the logged copy, so the two must be equal."""
    for package in ("phmodels", "data_contracts"):
        imported = Path(importlib.import_module(package).__path__[0])
        names = [file.relative_to(logged / package) for file in (logged / package).rglob("*.py")]
        _, different, absent = filecmp.cmpfiles(logged / package, imported, names, shallow=False)
        if different or absent:
            raise ImportError(
                f"This process has already imported another release's {package}, from {imported}. "
                "Load this model in a process of its own, or use `phflow predict`."
            )


set_model(Registered())
