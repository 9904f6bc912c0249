"""`phflow status`."""

import math
import time

from data_contracts.journal import LOADS
from pipelines.cli.terminal import out, print_table
from pipelines.domain import Domain
from pipelines.domains import DOMAINS
from pipelines.home import DEFAULT_DATASET, Home, qualified
from pipelines.ingest.arrivals import origin_of
from pipelines.ingest.freshness import staleness
from pipelines.ingest.ledger import Ledger
from pipelines.ingest.locations import public
from pipelines.ingest.source import Source
from pipelines.registry.champions import Champions
from pipelines.registry.client import Registry
from pipelines.settings import datasets_in, load_settings
from pipelines.storage.tables import Record, Tables, period

_SILENCE = 100
"""Seconds. The daemon's heart beats every 30."""


def print_status(home: Home, with_daemon: bool) -> list[str]:
    """Gives what `--check` fails on."""
    out.print(f"Home: {home.root}")
    sources, failures, models, problems = [], [], [], []
    for tables in (Tables(home, dataset) for dataset in datasets_in(home)):
        loads, settings = tables.records(LOADS), load_settings(home, tables.dataset)
        for domain in DOMAINS.values():
            for source in domain.sources:
                own = [load for load in loads if load["source"] == source.name]
                if own or tables.dataset == DEFAULT_DATASET:
                    sources.append(_source_row(tables, source, own))
                failures += _last_failure(qualified(source.name, tables.dataset), own)
                problems += [load["message"] for load in Ledger(own, True).set_aside("held")]
                problems += filter(None, [own and staleness(source, tables, settings)])
            if any(load["source"] == s.name for load in loads for s in domain.sources):
                models += _model_rows(tables, domain)
    print_table(["source", "rows", "newest", "loaded (UTC)", "origin"], sources)
    if models:
        print_table(["model", "champion", "other aliases"], models)
    problems += _dead_daemon(home) if with_daemon else []
    for message in failures + problems:
        out.print(message, style="yellow")
    return problems


def _dead_daemon(home: Home) -> list[str]:
    """A home whose daemon has never run is refreshed by other means."""
    from pipelines.orchestration.instance import open_instance

    with open_instance(home) as instance:
        beats = [beat.timestamp for beat in instance.get_daemon_heartbeats().values()]
    silent = time.time() - max(beats, default=math.inf)
    if silent < _SILENCE:
        return []
    return [f"The daemon has been silent for {silent / 60:,.0f} minutes. `phflow ui` starts it."]


def _source_row(tables: Tables, source: Source, loads: list[Record]) -> list[object]:
    name = qualified(source.name, tables.dataset)
    if not (good := [load for load in loads if load["status"] == "loaded"]):
        settings = load_settings(tables.home, tables.dataset)
        origin = origin_of(source, tables.home, settings, tables.dataset)
        return [name, None, None, "not set up", public(origin)]
    rows, newest, _ = tables.contents(source.tables[0], source.name)
    return [
        name,
        rows,
        newest and period(newest),
        f"{good[-1]['at']:%Y-%m-%d %H:%M}",
        good[-1]["origin"],
    ]


def _last_failure(name: str, loads: list[Record]) -> list[str]:
    failed = [load for load in loads if load["status"] == "failed"]
    return [
        f"Last failure of {name}, {load['at']:%Y-%m-%d %H:%M} UTC"
        f"{'' if load is loads[-1] else ' (loaded since)'}: {load['message']}"
        for load in failed[-1:]
    ]


def _model_rows(tables: Tables, domain: Domain) -> list[list[object]]:
    registry = Registry(tables.home, load_settings(tables.home, tables.dataset))
    rows: list[list[object]] = []
    for name in (qualified(model.name, tables.dataset) for model in domain.models):
        aliases = registry.aliases(name)
        champion = f"version {aliases.pop('champion')}" if "champion" in aliases else "not trained"
        champion += " (rolled back)" * Champions(registry, tables, name).is_pinned
        rows.append([name, champion, ", ".join(f"{a} = {v}" for a, v in sorted(aliases.items()))])
    return rows
