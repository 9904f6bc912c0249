"""Which data a version was trained on."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from data_contracts.journal import LOADS
from pipelines.storage import store
from pipelines.storage.tables import Tables

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

ERASED = "trained_on_erased"
"""The tag of a version that learned from a person who has since been erased."""


def table_versions(version: ModelVersion) -> dict[str, int]:
    return dict(json.loads(version.tags.get("table_versions", "{}")))


def store_id(tables: Tables) -> str:
    """Version numbers mean something only among one home's tables, or its copies'."""
    journal = store.open_table(tables.home, LOADS)
    return str(journal.metadata().id) if journal else ""


def has_its_data(version: ModelVersion, tables: Tables) -> bool:
    """False for another home's version in a shared registry, or one from before a move to S3."""
    if "store" in version.tags:
        return bool(version.tags["store"] == store_id(tables))
    loads = tables.records(LOADS)
    return bool(loads) and loads[0]["at"] < _created(version)


def _created(version: ModelVersion) -> datetime:
    return datetime.fromtimestamp(version.creation_timestamp / 1000, UTC).replace(tzinfo=None)


def trained_on(version: ModelVersion, tables: Tables) -> Tables:
    """The tables as the version saw them. Those that it does not record were empty, or unread."""
    seen = version.tags.get("trained_at")
    return tables.at(
        table_versions(version), datetime.fromisoformat(seen) if seen else _created(version)
    )
