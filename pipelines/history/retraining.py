"""Training a version again, from the table versions and settings that it records."""

import json
from importlib import import_module

from data_contracts.errors import InputError
from data_contracts.journal import STEPS
from pipelines.domains import domain_of, parse_model
from pipelines.hashing import MODEL_CODE, hash_code
from pipelines.home import Home
from pipelines.orchestration.steps import RECIPES
from pipelines.privacy import withholding
from pipelines.progress import log
from pipelines.registry.client import Registry
from pipelines.registry.provenance import has_its_data
from pipelines.settings import load_settings
from pipelines.step import Result, Step
from pipelines.storage.locks import lock
from pipelines.storage.tables import Tables


def retrain(home: Home, name: str, reference: str) -> Result:
    """Registers a new version, and moves no alias."""
    spec, dataset = parse_model(name)
    domain, settings = domain_of(spec), load_settings(home, dataset)
    registry, tables = Registry(home, settings), Tables(home, dataset)
    version = registry.version(name, reference)
    if not has_its_data(version, tables):
        raise InputError(f"Version {version.version} was trained on other tables than this home's.")
    work = version.tags.get("retrained_fingerprint") or version.tags["fingerprint"]
    made = tables.records(STEPS, asset=spec.asset, fingerprint=work)
    if version.tags.get("code") != hash_code(*MODEL_CODE):
        log.warning("Version %s is another release's, so this one may differ.", version.version)
    import_module(f"pipelines.{domain.name}.assets")
    recipe = RECIPES[spec.asset]
    step = Step(
        home, dataset, settings, work, reads=recipe.reads, sources=domain.loaded, again=version
    )
    with lock(home, domain.job), withholding(domain):
        step.own_settings = (
            json.loads(made[-1]["result"])["settings"] if made else recipe.settings(step)
        )
        return recipe.work(step)
