"""Training a version again, from the table versions and settings that it records."""

from importlib import import_module

from pipelines.domains import domain_of, parse_model
from pipelines.hashing import MODEL_CODE, hash_code
from pipelines.home import Home
from pipelines.orchestration.steps import RECIPES
from pipelines.privacy import withholding
from pipelines.progress import log
from pipelines.registry.client import Registry
from pipelines.settings import load_settings
from pipelines.step import Result, Step
from pipelines.storage.locks import lock


def retrain(home: Home, name: str, reference: str) -> Result:
    """Registers a new version, and moves no alias."""
    spec, dataset = parse_model(name)
    domain, settings = domain_of(spec), load_settings(home, dataset)
    version = Registry(home, settings).version(name, reference)
    if version.tags.get("code") != hash_code(*MODEL_CODE):
        log.warning("Version %s is another release's, so this one may differ.", version.version)
    import_module(f"pipelines.{domain.name}.assets")
    recipe = RECIPES[spec.asset]
    step = Step(home, dataset, settings, reads=recipe.reads, sources=domain.loaded, again=version)
    with lock(home, domain.job), withholding(domain):
        step.own_settings = recipe.settings(step)
        return recipe.work(step)
