"""Typed settings. `phflow.toml`, the environment and the Dagster launchpad all fill these."""

import codecs
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from data_contracts.errors import InputError
from data_contracts.journal import LOADS
from phmodels.anomaly.settings import AnomalySettings
from phmodels.disaster.settings import DisasterSettings
from phmodels.eeg.settings import EegSettings
from phmodels.ehr.settings import EhrSettings
from phmodels.emotion.settings import TextSettings
from phmodels.obesity.settings import ObesitySettings
from phmodels.settings import Section, describe_faults
from phmodels.surveillance.settings import SurveillanceSettings
from pipelines.home import DEFAULT_DATASET, Home

Tree = dict[str, Any]
SHIPPED: ContextVar[Tree | None] = ContextVar("shipped", default=None)
"""On a worker, the settings of the home that started the run. Its own home's do not count."""


class SourceSettings(Section):
    origin: str = Field(default="", description="Path or URL to load from; empty is the publisher")
    encoding: str = Field(default="", description="Text encoding; empty is the source's own")
    decimal: Literal["auto", ".", ","] = Field(
        default="auto", description="Decimal mark, for a file whose numbers do not show it"
    )
    dates: Literal["auto", "day-first", "month-first"] = Field(
        default="auto", description="Order in dates like 01/02/2024, where a file does not show it"
    )
    most_removed: float = Field(
        default=0.1, ge=0, le=1, description="Share of a table that a load may drop without a hold"
    )
    cron: str = Field(default="", description="When to poll, in UTC; empty is the source's own")
    stale_after_days: float = Field(
        default=0, ge=0, description="Age at which its newest period is stale; 0 is its own limit"
    )

    @field_validator("cron")
    @classmethod
    def _has_five_fields(cls, cron: str) -> str:
        if cron and len(cron.split()) != 5:
            raise ValueError("give five fields, such as 0 5 * * 1")
        return cron

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            codecs.lookup(encoding or "utf-8")
        except LookupError as error:
            raise ValueError(error) from None
        return encoding


class HttpSettings(Section):
    timeout: float = Field(default=60, gt=0, description="Seconds to wait on a silent server")
    attempts: int = Field(default=5, ge=1, description="Tries per request")
    backoff: float = Field(default=1, ge=0, description="Seconds before a retry, then doubled")


class OperationsSettings(Section):
    settle: float = Field(
        default=30,
        ge=0,
        description="Seconds that an inbox file must rest before the daemon loads it",
    )
    retries: int = Field(
        default=2, ge=0, description="Further tries of a step that the daemon or UI ran"
    )
    retry_delay: float = Field(default=30, ge=0, description="Seconds before the first of them")
    keep_days: float = Field(default=365, ge=0, description="History that `phflow clean` keeps")
    redo_after: int = Field(
        default=900,
        ge=1,
        description="Seconds after which the step of a lost worker is given to another",
    )


class UiSettings(Section):
    port: int = Field(default=3000, ge=1, le=65535, description="Port of Dagster's UI")
    mlflow_port: int = Field(default=5000, ge=1, le=65535, description="Port of MLflow's UI")


class Settings(Section):
    offline: bool = Field(default=False, description="Contact no publisher")
    synthetic: bool = Field(default=False, description="Mark models and reports as made-up data")
    sources: dict[str, SourceSettings] = Field(default={})
    http: HttpSettings = HttpSettings()
    ui: UiSettings = UiSettings()
    operations: OperationsSettings = OperationsSettings()
    obesity: ObesitySettings = ObesitySettings()
    disaster: DisasterSettings = DisasterSettings()
    anomaly: AnomalySettings = AnomalySettings()
    ehr: EhrSettings = EhrSettings()
    surveillance: SurveillanceSettings = SurveillanceSettings()
    eeg: EegSettings = EegSettings()
    text: TextSettings = TextSettings()

    def source(self, name: str) -> SourceSettings:
        return self.sources.get(name, SourceSettings())


def check_dataset_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise InputError("A dataset's name is up to 40 lower-case letters, digits, - and _.")
    return name


def load_settings(home: Home, dataset: str = DEFAULT_DATASET, run: Tree | None = None) -> Settings:
    """Defaults, then the file, its table for the dataset, the environment, and the run's own."""
    from pipelines.domains import SOURCES

    if shipped := SHIPPED.get():
        return Settings.model_validate(merge(shipped, run or {}))
    file = _read_file(home)
    own = file.pop("datasets", {}).get(check_dataset_name(dataset), {})
    if dataset != DEFAULT_DATASET:
        file.pop("sources", None)  # another dataset's origins would mix its rows into this one
    try:
        settings = Settings.model_validate(merge(file, own, *_from_environment(), run or {}))
    except ValidationError as error:
        raise InputError(f"Wrong setting. {describe_faults(error)}.") from None
    if unknown := settings.sources.keys() - SOURCES.keys():
        raise InputError(f"Wrong setting. sources.{min(unknown)}: use one of {', '.join(SOURCES)}.")
    return settings


def is_synthetic(home: Home) -> bool:
    """Whatever else is wrong with its settings."""
    with suppress(InputError):
        return _read_file(home).get("synthetic") is True
    return False


def datasets_in(home: Home) -> list[str]:
    """The default, those that have settings, and those that have had a load."""
    from pipelines.storage.store import files_by_dataset

    named = {*_read_file(home).get("datasets", {}), *files_by_dataset(home, LOADS)}
    return [DEFAULT_DATASET, *sorted(named - {DEFAULT_DATASET})]


def merge(*trees: Mapping[str, Any]) -> Tree:
    merged: Tree = {}
    for tree in trees:
        for name, value in tree.items():
            both_tables = isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)
            merged[name] = merge(merged[name], value) if both_tables else value
    return merged


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Tree:
    """Nested settings under dotted names, as MLflow's parameters have them."""
    flat: Tree = {}
    for name, value in tree.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return flat


def _read_file(home: Home) -> Tree:
    if not home.settings_file.exists():
        return {}
    try:
        return tomllib.loads(home.settings_file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{home.settings_file} is not valid TOML: {error}.") from None


def _from_environment() -> Iterator[Tree]:
    """PHFLOW_OBESITY__NETWORK__WIDTH=64 sets obesity.network.width."""
    for variable, value in os.environ.items():
        path = variable.removeprefix("PHFLOW_").lower().split("__")
        if variable.startswith("PHFLOW_") and path[0] in Settings.model_fields:
            tree: Any = value
            for name in reversed(path):
                tree = {name: tree}
            yield tree
