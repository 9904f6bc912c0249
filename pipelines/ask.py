"""What a domain builds a model's request from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from data_contracts.contract import Contract

if TYPE_CHECKING:
    import pandas as pd

    from pipelines.settings import Settings
    from pipelines.storage.tables import Tables


@dataclass
class Ask:
    tables: Tables
    """The home's tables, for history that new files lack."""
    settings: Settings
    tags: Mapping[str, str]
    """The tags of the version that will answer."""
    inputs: Callable[[], dict[str, str]]
    """Its request's columns with their kinds, for a model whose columns follow its data."""
    params: dict[str, Any] = field(default_factory=dict)
    """What the user passed. The domain may take some out or add some; the rest go to the model."""
    files: dict[Contract, pd.DataFrame] | None = None
    """The rows of the files given with --source, if any were."""
    wanted: pd.DataFrame | None = None
    """The domain may set this to the keys of the reply's rows to keep."""

    def read(self, contract: Contract) -> pd.DataFrame:
        """The rows to score: the new files' if there are any, else the home's."""
        if self.files is None:
            return self.tables.read(contract)
        return self.files[contract] if contract in self.files else contract.empty()
