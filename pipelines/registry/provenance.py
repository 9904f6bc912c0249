"""Which data a version was trained on."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pipelines.storage.tables import Tables

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

ERASED = "trained_on_erased"
"""The tag of a version that learned from a person who has since been erased."""


def table_versions(version: ModelVersion) -> dict[str, int]:
    return dict(json.loads(version.tags.get("table_versions", "{}")))


def trained_on(version: ModelVersion, tables: Tables) -> Tables:
    """The tables as the version saw them. Those that it does not record were empty, or unread."""
    created = datetime.fromtimestamp(version.creation_timestamp / 1000, UTC).replace(tzinfo=None)
    seen = version.tags.get("trained_at")
    return tables.at(table_versions(version), datetime.fromisoformat(seen) if seen else created)
