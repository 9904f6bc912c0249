"""Typed settings. `phflow.toml`, the environment and the Dagster launchpad all fill these."""

import codecs
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from data_contracts.errors import InputError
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
        default=0.1, ge=0, le=1, description="Share of its rows that one full pull may remove"
    )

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


class UiSettings(Section):
    port: int = Field(default=3000, ge=1, le=65535, description="Port of Dagster's UI")
    mlflow_port: int = Field(default=5000, ge=1, le=65535, description="Port of MLflow's UI")


class Settings(Section):
    offline: bool = Field(default=False, description="Contact no publisher")
    synthetic: bool = Field(default=False, description="Mark models and reports as made-up data")
    sources: dict[str, SourceSettings] = Field(default={})
    http: HttpSettings = HttpSettings()
    ui: UiSettings = UiSettings()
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
