"""The Dagster code location. Loading it imports none of PyTorch, MLflow and Great Expectations."""

from collections.abc import Mapping
from importlib import import_module

import dagster as dg

from pipelines.domains import DOMAINS
from pipelines.home import Home
from pipelines.orchestration.launchpad import settings_key, settings_resource
from pipelines.orchestration.steps import job_name
from pipelines.orchestration.watching import watch_asset

# Each step forks from a server that has already paid for the slow imports.
_PRELOAD = ["pipelines.preload"]
EXECUTOR = dg.multiprocess_executor.configured(
    {"start_method": {"forkserver": {"preload_modules": _PRELOAD}}}
)


def build_definitions(home: Home, sources: Mapping[str, str] | None = None) -> dg.Definitions:
    domains = DOMAINS.values()
    modules = [import_module(f"pipelines.{domain.name}.assets") for domain in domains]
    return dg.Definitions(
        assets=[*dg.load_assets_from_modules(modules), *map(watch_asset, domains)],
        jobs=[
            dg.define_asset_job(
                job_name(domain), dg.AssetSelection.groups(domain.name), None, domain.description
            )
            for domain in domains
        ],
        resources={settings_key(d): settings_resource(d, home, sources or {}) for d in domains},
        executor=EXECUTOR,
    )


@dg.definitions
def definitions() -> dg.Definitions:
    return build_definitions(Home.find())
