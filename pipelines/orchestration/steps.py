"""Turning a domain's functions into Dagster assets."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import dagster as dg

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.journal import ERASURES
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.errors import PassingError
from pipelines.hashing import MODEL_CODE, hash_code
from pipelines.home import DEFAULT_DATASET
from pipelines.orchestration.instance import TRAINING_POOL, datasets_of
from pipelines.orchestration.launchpad import Launch, settings_key, shipped_settings
from pipelines.orchestration.metadata import result_metadata, table_metadata
from pipelines.privacy import withholding
from pipelines.progress import log
from pipelines.settings import load_settings
from pipelines.step import Product, Result, Step, asset_name

QUEUE, HOME_QUEUE = "dagster-celery/queue", "home"


class Recipe(NamedTuple):
    reads: Sequence[Product]
    settings: Callable[[Step], dict[str, Any]]
    work: Callable[[Step], Result]


RECIPES: dict[str, Recipe] = {}
"""By asset name, once the domain's assets are imported; for retraining outside a run."""


def asset(
    domain: Domain,
    product: Product,
    *,
    reads: Sequence[Product],
    optional: Sequence[Product] = (),
    settings: Callable[[Step], dict[str, Any]] = lambda step: {},
    checks: Mapping[str, str] | None = None,
    trains: bool = False,
    at_home: bool = False,
) -> Callable[[Callable[[Step], Result]], dg.AssetsDefinition]:
    """Declare the function that makes `product`. Its docstring describes the asset.

    It runs only if what it `reads`, its `settings` or the code has changed. It also reads the
    `optional` products, which may be empty. `checks` names and describes the checks that its
    `Result` holds. With many machines, an asset that `trains` goes to a GPU worker, and one that
    uses a file `at_home` stays on the machine that started the run.
    """
    name = asset_name(product)
    kinds, code = _kind(product)
    if isinstance(product, ReportSpec):  # every page shows what watching the models found
        optional, at_home = [*optional, domain.watch], True

    def decorate(work: Callable[[Step], Result]) -> dg.AssetsDefinition:
        RECIPES[name] = Recipe([*reads, *optional], settings, work)

        @dg.asset(
            name=name,
            description=inspect.getdoc(work),
            deps=[asset_name(upstream) for upstream in (*reads, *optional)],
            group_name=domain.name,
            kinds=kinds,
            metadata=table_metadata(product) if isinstance(product, Contract) else None,
            partitions_def=datasets_of(domain),
            check_specs=check_specs(domain, name, checks or {}),
            required_resource_keys={settings_key(domain)},
            pool=TRAINING_POOL if trains else None,
            op_tags={QUEUE: HOME_QUEUE if at_home else "gpu" if trains else "cpu"},
        )
        def materialize(context: dg.AssetExecutionContext) -> dg.MaterializeResult:  # type: ignore[type-arg]
            with step_of(context, domain) as step:

                def announced(step: Step) -> Result:
                    log.info("%s: working", name)
                    return work(step)

                own_code = hash_code(*MODEL_CODE, f"pipelines/{domain.name}", *code)
                if isinstance(product, ModelSpec):  # even if the person was only in old versions
                    erased = (step.tables.records(ERASURES, source=s.name) for s in domain.sources)
                    own_code += f" after {sum(map(len, erased))} erasures"
                result, ran = step.run(
                    product, reads, optional, settings(step), own_code, announced
                )
                return dg.MaterializeResult(
                    metadata=result_metadata(step, product, result, ran),
                    data_version=dg.DataVersion(step.fingerprint),
                    check_results=list(check_results(name, result)),
                )

        return materialize

    return decorate


@contextmanager
def step_of(context: dg.AssetExecutionContext, domain: Domain) -> Iterator[Step]:
    """The run's `Step`. An `InputError` in the block fails the run with its message alone."""
    launch: Launch = getattr(context.resources, settings_key(domain))
    dataset = context.partition_key if context.has_partition_key else DEFAULT_DATASET
    try:
        with withholding(domain), shipped_settings(context.instance, context.run.run_id):
            settings = load_settings(launch.home, dataset, launch.changed)
            yield Step(launch.home, dataset, settings, sources=domain.loaded)
    except InputError as error:
        raise dg.Failure(str(error), allow_retries=isinstance(error, PassingError)) from None


def check_specs(domain: Domain, name: str, checks: Mapping[str, str]) -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return [
            dg.AssetCheckSpec(
                check, asset=name, description=text, partitions_def=datasets_of(domain)
            )
            for check, text in checks.items()
        ]


def check_results(
    name: str, result: Result, severity: dg.AssetCheckSeverity = dg.AssetCheckSeverity.WARN
) -> Iterator[dg.AssetCheckResult]:
    for check_name, check in result.checks.items():
        yield dg.AssetCheckResult(
            asset_key=name, check_name=check_name, severity=severity, **check.model_dump()
        )


def _kind(product: Product) -> tuple[set[str], tuple[str, ...]]:
    """The product's badges in the UI, and the shared code that shapes it."""
    if isinstance(product, Contract):
        return {"deltalake"}, ("pipelines/watching",) if product.name.endswith("_watch") else ()
    if isinstance(product, ModelSpec):
        return {"mlflow", "pytorch"}, ("pipelines/registry",)
    return {"html"}, ("pipelines/reports",)
