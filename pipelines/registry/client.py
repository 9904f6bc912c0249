"""Experiments, versions and aliases in MLflow, without its process-wide state."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from data_contracts.errors import InputError
from pipelines.domains import domain_of, parse_model
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.ingest.locations import public
from pipelines.registry.address import is_served, team_server, tracking_uri
from pipelines.registry.local_store import artifact_root, create_store, follow_move, read_aliases
from pipelines.registry.runs import Run, started
from pipelines.settings import Settings

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion


class Registry:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home, self.uri = home, tracking_uri(home, settings)
        self.marks = {"data": "synthetic"} if settings.synthetic else {}
        self.is_local = not team_server(settings)

    @cached_property
    def client(self) -> MlflowClient:
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException

        with self.home.lock("mlflow"):
            follow_move(self.home)
            if self.is_local and not self.home.mlflow_db.exists():
                create_store(self.home)
            client = MlflowClient(self.uri, self.uri)
        try:
            if is_served(self.uri):
                client.search_experiments(max_results=1)
        except MlflowException as error:
            raise InputError(
                f"The MLflow server at {public(self.uri)} cannot be reached, or refuses us "
                f"({error.error_code}). Check MLFLOW_TRACKING_URI and its credentials."
            ) from None
        return client

    def run(
        self, experiment: str, name: str, params: Mapping[str, Any]
    ) -> AbstractContextManager[Run]:
        return started(self.client, self._experiment(experiment), name, params, self.marks)

    def register(self, name: str, run: Run, folder: Path, tags: dict[str, str], card: str) -> str:
        """Upload a saved model, and make it the next version of `name`."""
        self.client.log_artifacts(run.id, str(folder), "model")
        if not self._exists(name):
            self.client.create_registered_model(name, self.marks)
        source = f"{self.client.get_run(run.id).info.artifact_uri}/model"
        version = self.client.create_model_version(
            name, source, run.id, tags | self.marks, description=card
        )
        return str(version.version)

    def aliases(self, name: str) -> dict[str, str]:
        if self.is_local:
            found = dict(read_aliases(self.home, name))
        else:
            found = self.client.get_registered_model(name).aliases if self._exists(name) else {}
        return {alias: str(version) for alias, version in found.items()}

    def set_alias(self, name: str, alias: str, version: str) -> None:
        self.client.set_registered_model_alias(name, alias, version)

    def versions_tagged(self, name: str, tag: str, value: str) -> list[ModelVersion]:
        return list(self.client.search_model_versions(f"name = '{name}' AND tag.{tag} = '{value}'"))

    def versions(self, name: str) -> list[ModelVersion]:
        """Oldest first."""
        if self.is_local and not self.home.mlflow_db.exists():
            return []
        found = self.client.search_model_versions(f"name = '{name}'")
        return sorted(found, key=lambda version: int(version.version))

    def has_version(self, name: str, number: str) -> bool:
        return any(str(version.version) == number for version in self.versions(name))

    def version(self, name: str, reference: str) -> ModelVersion:
        """The version with this number or alias."""
        from mlflow.exceptions import MlflowException

        aliases = self.aliases(name)
        if not aliases and not reference.isdigit():
            spec, dataset = parse_model(name)
            own = "" if dataset == DEFAULT_DATASET else f" --dataset {dataset}"
            raise InputError(
                f"{name} has not been trained yet. "
                f"`phflow refresh {domain_of(spec).name}{own}` trains it, or says why not."
            )
        if reference not in aliases and not reference.isdigit():
            raise InputError(f"{name} has no alias {reference!r}. It has: {', '.join(aliases)}.")
        try:
            return self.client.get_model_version(name, aliases.get(reference, reference))
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            raise InputError(f"{name} has no version {reference}.") from None

    def download(self, version: ModelVersion, scratch: Path) -> Path:
        """The version's folder: where it lies if that is on this machine, else in `scratch`."""
        import mlflow.artifacts

        uri = self.client.get_model_version_download_uri(version.name, version.version)
        target = None if uri.startswith("file:") else str(scratch)
        return Path(
            mlflow.artifacts.download_artifacts(uri, dst_path=target, tracking_uri=self.uri)
        )

    def inputs(self, version: ModelVersion) -> dict[str, str]:
        """The request's columns, with their kinds."""
        return dict(self.described(version).metadata["kinds"])

    def described(self, version: ModelVersion) -> Any:
        """The version's `mlflow.models.Model`, without downloading its weights."""
        import mlflow.artifacts
        from mlflow.models import Model

        uri = self.client.get_model_version_download_uri(version.name, version.version)
        with TemporaryDirectory(dir=self.home.scratch) as scratch:
            file = mlflow.artifacts.download_artifacts(
                f"{uri}/MLmodel", dst_path=scratch, tracking_uri=self.uri
            )
            return Model.load(file)

    def _exists(self, name: str) -> bool:
        return bool(self.client.search_registered_models(f"name = '{name}'"))

    def _experiment(self, name: str) -> str:
        if experiment := self.client.get_experiment_by_name(name):
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(experiment.experiment_id)
            return str(experiment.experiment_id)
        location = None if is_served(self.uri) else f"{artifact_root(self.home)}/{name}"
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return self.client.create_experiment(name, location, kind)
