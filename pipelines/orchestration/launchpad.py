"""A domain's settings as a Dagster resource, so that the launchpad shows and checks them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

import dagster as dg
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from pipelines.domain import Domain
from pipelines.home import Home
from pipelines.settings import Settings, Tree, load_settings


@dataclass(frozen=True)
class Launch:
    """What a run was started with."""

    home: Home
    changed: Tree
    once: dict[str, str]
    """Paths or URLs that replace sources' origins for this run."""


def settings_key(domain: Domain) -> str:
    return f"{domain.name}_settings"


def settings_resource(
    domain: Domain, home: Home, given: Mapping[str, str]
) -> dg.ResourceDefinition:
    """The launchpad starts from the home's settings; what is changed there holds for one run.

    The command line's sources are `given` beside the run's configuration, which Dagster stores:
    a path may name a patient, and a URL may hold a token.
    """
    settings = load_settings(home)
    own = getattr(settings, domain.name)
    once = dg.Field(str, default_value="", description="Path or URL to load, for this run only")
    schema = {
        "offline": _field(Settings, "offline", settings.offline),
        "source": {source.name: once for source in domain.sources},
        **_fields(own),
    }

    @dg.resource(config_schema=schema, description=f"Settings of the {domain.name} domain")
    def resource(context: dg.InitResourceContext) -> Launch:
        config = dict(context.resource_config)
        sources, offline = config.pop("source"), config.pop("offline")
        changed: Tree = {domain.name: _changed(config, own.model_dump(mode="json"))}
        if offline != settings.offline:
            changed["offline"] = offline
        return Launch(home, changed, sources | dict(given))

    return resource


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
