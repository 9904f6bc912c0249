"""What every registered model offers, and the checks around each of its answers."""

from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd

from data_contracts.contract import Contract


class Model(Protocol):
    @property
    def request(self) -> Contract: ...

    @property
    def reply(self) -> Contract: ...

    @property
    def params(self) -> dict[str, Any]:
        """The signature's parameters, with their defaults."""

    @property
    def requirements(self) -> tuple[str, ...]:
        """Packages needed to load and predict, beyond those that every model needs."""

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame: ...

    def example(self) -> pd.DataFrame:
        """A small valid request, made up: it is shown in MLflow and in the model card."""

    def save(self, folder: Path) -> None:
        """Write all that `load` needs, with no pickle."""

    @classmethod
    def load(cls, folder: Path) -> Self: ...


def answer(model: Model, rows: pd.DataFrame, params: dict[str, Any] | None) -> pd.DataFrame:
    """Check a request, since MLflow lets nulls and wrong codes through, and predict."""
    reply = model.predict(model.request.checked(rows), model.params | (params or {}))
    return reply[model.reply.names].reset_index(drop=True)
