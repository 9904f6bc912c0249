"""What a domain declares about itself, for the command line and the asset graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_contracts.contract import Contract
from data_contracts.watch import watch_table
from pipelines.ingest.source import Source

if TYPE_CHECKING:
    import pandas as pd

    from pipelines.ask import Ask
    from pipelines.storage.tables import Tables
    from pipelines.watching.since import Since, Watched


@dataclass(frozen=True)
class ModelSpec:
    name: str
    """The name in the registry."""
    asset: str
    paper: str
    """The alias of the paper's model, which is always registered."""
    request: Callable[[Ask], pd.DataFrame]
    """Builds a request from tables, whether the home's or those of new files."""
    watch: Callable[[Since], Watched] | None = None
    """Gives a version's inputs and errors since it was trained."""


@dataclass(frozen=True)
class ReportSpec:
    name: str


@dataclass(frozen=True)
class Domain:
    """Its assets are in `pipelines.<name>.assets`, and its settings in `Settings.<name>`."""

    name: str
    description: str
    sources: tuple[Source, ...]
    derived: tuple[Contract, ...]
    models: tuple[ModelSpec, ...]
    write_samples: Callable[[Path], dict[str, Path]]
    """Generates files in a folder, in the publishers' layouts, and gives each source's path."""
    demo_settings: dict[str, Any]
    has_study: bool = False
    """Whether `pipelines.<name>.study` has `run(step, sources) -> Result`."""
    traces: Callable[[Tables, str], dict[Contract, str]] | None = None
    """For erasing a person: SQL conditions for their rows in tables that do not hold their id."""

    @property
    def loaded(self) -> list[Contract]:
        return list(dict.fromkeys(table for source in self.sources for table in source.tables))

    @property
    def job(self) -> str:
        return f"refresh_{self.name}"

    @property
    def assets(self) -> set[str]:
        tables, models = (t.name for t in self.tables), (model.asset for model in self.models)
        return {*tables, *models, f"{self.name}_report"}

    @property
    def watch(self) -> Contract:
        return watch_table(self.name)

    @property
    def tables(self) -> list[Contract]:
        return [*self.loaded, *self.derived, self.watch]
