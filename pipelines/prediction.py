"""From a model's name to its predictions, on the home's tables or on new files."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from mlflow.entities.model_registry import ModelVersion

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from pipelines.ask import Ask
from pipelines.domain import Domain
from pipelines.domains import domain_of, look_up, parse_model
from pipelines.home import Home
from pipelines.ingest.reader import Reader
from pipelines.privacy import withholding
from pipelines.registry.client import Registry
from pipelines.registry.scoring import score
from pipelines.settings import Settings, load_settings
from pipelines.storage.tables import Tables


def predict(
    home: Home,
    model: str,
    sources: Mapping[str, str] | None = None,
    params: dict[str, Any] | None = None,
    tables: Tables | None = None,
) -> pd.DataFrame:
    """Score with `NAME`'s champion, `NAME@ALIAS` or `NAME@VERSION`. New files are not stored."""
    with withholding(domain_of(parse_model(model.partition("@")[0])[0])):
        registry, version, rows, sent, wanted = prepare(home, model, sources, params, tables)
        reply = score(registry, version, rows, sent)
        return reply if wanted is None else reply.merge(wanted)


class Call(NamedTuple):
    registry: Registry
    version: ModelVersion
    rows: pd.DataFrame
    params: dict[str, Any]
    wanted: pd.DataFrame | None


def prepare(
    home: Home,
    model: str,
    sources: Mapping[str, str] | None = None,
    params: dict[str, Any] | None = None,
    tables: Tables | None = None,
) -> Call:
    """Find the version, and have its domain build the request."""
    name, _, reference = model.partition("@")
    spec, dataset = parse_model(name)
    settings, tables = load_settings(home, dataset), tables or Tables(home, dataset)
    registry = Registry(home, settings)
    version = registry.version(name, reference or "champion")
    ask = Ask(tables, settings, version.tags, partial(registry.inputs, version), dict(params or {}))
    if sources:
        ask.files = read_files(domain_of(spec), sources, tables, settings)
    rows = spec.request(ask)
    if rows.empty:
        where = "in these files" if sources else "in the home. Give some with --source"
        raise InputError(f"There is nothing for {name} to score {where}.")
    return Call(registry, version, rows, ask.params, ask.wanted)


def read_files(
    domain: Domain, sources: Mapping[str, str], tables: Tables, settings: Settings
) -> dict[Contract, pd.DataFrame]:
    frames: dict[Contract, pd.DataFrame] = {}
    for name, location in sources.items():
        source = look_up(f"{domain.name} source", name, {s.name: s for s in domain.sources})
        for contract, frame in Reader(source, tables, settings).frames(location):
            frames[contract] = pd.concat([frames.get(contract), frame])
    return frames
