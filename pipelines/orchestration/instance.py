"""The home's Dagster instance."""

import shutil
from pathlib import Path

import dagster as dg

from pipelines.domain import Domain
from pipelines.domains import DOMAINS
from pipelines.home import DEFAULT_DATASET, Home


def datasets_of(domain: Domain) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=f"{domain.name}_dataset")


def add_dataset(instance: dg.DagsterInstance, domain: Domain, dataset: str) -> None:
    instance.add_dynamic_partitions(str(datasets_of(domain).name), [dataset])


def open_instance(home: Home) -> dg.DagsterInstance:
    """Open it, seeding a new one with `dagster.yaml` and each domain's default dataset."""
    with home.lock("dagster"):
        if not (home.dagster / "dagster.yaml").exists():
            home.dagster.mkdir(exist_ok=True)
            shutil.copy(Path(__file__).parents[1] / "dagster.yaml", home.dagster)
        instance = dg.DagsterInstance.from_config(str(home.dagster))
        for domain in DOMAINS.values():
            add_dataset(instance, domain, DEFAULT_DATASET)
    return instance


if __name__ == "__main__":  # `make dev` asks for the seeded instance's folder
    with open_instance(Home.find()) as seeded:
        print(seeded.root_directory)
