"""The home's Dagster instance."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import dagster as dg

from pipelines.cluster import address
from pipelines.domain import Domain
from pipelines.domains import DOMAINS
from pipelines.home import DEFAULT_DATASET, Home

TRAINING_POOL = "training"
_SEED = Path(__file__).parents[1] / "dagster.yaml"
_POSTGRES = """
storage:
  postgres:
    postgres_url:
      env: PHFLOW_POSTGRES_URL
"""


def datasets_of(domain: Domain) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=f"{domain.name}_dataset")


def add_dataset(instance: dg.DagsterInstance, domain: Domain, dataset: str) -> None:
    instance.add_dynamic_partitions(str(datasets_of(domain).name), [dataset])


def instance_folder(home: Home) -> Path:
    """An instance on Postgres has its own folder, so that a home can go back to SQLite."""
    return home.root / "dagster-postgres" if address(home, "POSTGRES") else home.dagster


def open_instance(home: Home) -> dg.DagsterInstance:
    """Open it, seeding a new one with `dagster.yaml` and each domain's default dataset."""
    folder = instance_folder(home)
    with home.lock("dagster"):
        if not (folder / "dagster.yaml").exists():
            _seed(home, folder)
        instance = dg.DagsterInstance.from_config(str(folder))
        for domain in DOMAINS.values():
            add_dataset(instance, domain, DEFAULT_DATASET)
        if address(home, "REDIS"):  # the number of GPU workers is then what limits training
            instance.event_log_storage.set_concurrency_slots(TRAINING_POOL, 64)
    return instance


def _seed(home: Home, folder: Path) -> None:
    """Its databases are made aside: one that was cut short while being made would never open."""
    seed = _SEED.read_text()
    if address(home, "POSTGRES"):
        seed += _POSTGRES
    if folder.exists():
        (folder / "dagster.yaml").write_text(seed)
        return
    with TemporaryDirectory(dir=home.scratch) as scratch:
        (draft := Path(scratch, "dagster")).mkdir()
        (draft / "dagster.yaml").write_text(seed)
        with dg.DagsterInstance.from_config(str(draft)) as instance:
            _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
        shutil.move(draft, folder)


if __name__ == "__main__":  # `make dev` asks for the seeded instance's folder
    with open_instance(Home.find()) as seeded:
        print(seeded.root_directory)
