"""A domain's settings as a Dagster resource, so that the launchpad shows and checks them."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

import dagster as dg
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from pipelines.domain import Domain
from pipelines.home import Home
from pipelines.orchestration.attendance import dataset_of_run
from pipelines.settings import SHIPPED, Settings, Tree, load_settings

WORKER = "PHFLOW_IS_WORKER"
_GIVEN: ContextVar[Mapping[str, str]] = ContextVar("given")


@dataclass(frozen=True)
class Launch:
    """What a run was started with."""

    home: Home
    changed: Tree
    once: dict[str, str]
    """Paths or URLs that replace sources' origins for this run."""


def settings_key(domain: Domain) -> str:
    return f"{domain.name}_settings"


@contextmanager
def giving(sources: Mapping[str, str]) -> Iterator[None]:
    """The command line's sources go beside the run's configuration, which Dagster stores: a path
    may name a patient, and a URL may hold a token.
    """
    token = _GIVEN.set(sources)
    try:
        yield
    finally:
        _GIVEN.reset(token)


def settings_resource(domain: Domain, home: Home) -> dg.ResourceDefinition:
    """The launchpad starts from the home's settings; what is changed there holds for one run."""
    settings = load_settings(home)
    once = dg.Field(str, default_value="", description="Path or URL to load, for this run only")
    schema = {
        "offline": _field(Settings, "offline", settings.offline),
        "source": {source.name: once for source in domain.sources},
        **_fields(getattr(settings, domain.name)),
    }

    @dg.resource(config_schema=schema, description=f"Settings of the {domain.name} domain")
    def resource(context: dg.InitResourceContext) -> Launch:
        config = context.resource_config
        once = {**config["source"], **_GIVEN.get({})}
        return Launch(home, _overrides(domain, settings, config), once)

    return resource


def _overrides(domain: Domain, settings: Settings, config: Tree) -> Tree:
    own = {name: value for name, value in config.items() if name not in ("source", "offline")}
    defaults = getattr(settings, domain.name).model_dump(mode="json")
    changed: Tree = {domain.name: _changed(own, defaults)}
    if config.get("offline", settings.offline) != settings.offline:
        changed["offline"] = config["offline"]
    return changed


def ship_settings(
    home: Home, domain: Domain, instance: dg.DagsterInstance, run: dg.DagsterRun
) -> None:
    """Leave the run's settings where its workers find them. Origins may hold tokens, and stay."""
    resources: Any = run.run_config.get("resources", {})
    config = resources.get(settings_key(domain), {}).get("config", {})
    changed = _overrides(domain, load_settings(home), config)
    settings = load_settings(home, dataset_of_run(run), changed)
    shipped = settings.model_dump_json(include={domain.name, "offline", "ui"})
    instance.daemon_cursor_storage.set_cursor_values({f"phflow/{run.run_id}": shipped})


@contextmanager
def shipped_settings(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """On a worker, `load_settings` gives the run's settings within the block."""
    key = f"phflow/{run_id}"
    found = instance.daemon_cursor_storage.get_cursor_values({key}) if WORKER in os.environ else {}
    token = SHIPPED.set(json.loads(found.get(key, "null")))
    try:
        yield
    finally:
        SHIPPED.reset(token)


def _fields(section: BaseModel) -> dict[str, Any]:
    return {
        name: _fields(value) if isinstance(value, BaseModel) else _field(type(section), name, value)
        for name, value in section
    }


def _field(section: type[BaseModel], name: str, value: Any) -> dg.Field:
    field = section.model_fields[name]
    kind: Any = field.annotation
    description = field.description
    if get_origin(kind) is Literal:
        kind, description = str, f"{description} ({', '.join(get_args(kind))})"
    elif get_origin(kind) is list:
        kind = [get_args(kind)[0]]
    elif get_origin(kind) is tuple:
        item = get_args(kind)[0]
        kind, value = [get_args(item)[0] if get_origin(item) else item], list(value)
    elif get_origin(kind) is dict:
        kind, value = dg.Map(str, dg.Any), to_jsonable_python(value)
    return dg.Field(kind, default_value=value, description=description)


def _changed(config: Tree, defaults: Tree) -> Tree:
    """Only what differs overrides, so that a dataset keeps its own settings for the rest."""
    return {
        name: _changed(value, defaults.get(name, {})) if isinstance(value, dict) else value
        for name, value in config.items()
        if value != defaults.get(name)
    }
