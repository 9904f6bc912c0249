"""What decides a fine-tuning, beside its texts."""

from pathlib import Path
from typing import Any

from pipelines.ingest.snapshots import Snapshot
from pipelines.step import Step


def learning_identity(step: Step) -> dict[str, Any]:
    """The settings and, for an encoder in a folder, a hash of that folder's contents."""
    settings = step.settings.text.learning
    folder = Path(settings.encoder).expanduser()
    files = {"encoder_files": Snapshot.of(folder).digest} if folder.is_dir() else {}
    return settings.model_dump() | files
