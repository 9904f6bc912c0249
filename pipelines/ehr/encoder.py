"""The configured text encoder. Importing this loads no numerical library."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from phmodels.ehr.settings import Text
from phmodels.settings import Training
from pipelines.hashing import hash_value
from pipelines.ingest.snapshots import Snapshot

if TYPE_CHECKING:
    from phmodels.text.encoder import Encoder


def encoder_identity(settings: Text) -> str:
    """A hub model is known by its name, and a folder by its contents."""
    folder = Path(settings.encoder).expanduser()
    known_by = Snapshot.of(folder).digest if folder.is_dir() else settings.encoder
    return hash_value([known_by, settings.chunk])[:16]


def note_key(identity: str, note: str) -> str:
    return hash_value([identity, note])[:32]


def load_encoder(settings: Text, training: Training) -> Encoder:
    from phmodels.text.encoder import Encoder

    return Encoder(Path(settings.encoder).expanduser(), training, settings.chunk)
