"""Raw inputs, kept as they arrived under the hash of their bytes."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from data_contracts.errors import InputError
from pipelines.hashing import hash_file, hash_value
from pipelines.home import Home
from pipelines.ingest.archives import files_on_disk
from pipelines.ingest.source import Source
from pipelines.storage.tables import now


def kept_at(home: Home, source: Source, digest: str) -> Path:
    return home.raw(source.name) / digest[:16]


@dataclass(frozen=True)
class Snapshot:
    path: Path
    hashes: dict[str, str]

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(path, {name: hash_file(file) for name, file in files_on_disk(path).items()})

    @property
    def digest(self) -> str:
        """A lone file's own SHA-256; for several files, a hash of their names and hashes."""
        return min(self.hashes.values()) if len(self.hashes) == 1 else hash_value(self.hashes)

    def keep(self, home: Home, source: Source, origin: str) -> None:
        """Store the manifest under raw/, with the files unless the source is restricted."""
        folder = kept_at(home, source, self.digest)
        if folder.exists():
            return
        files = files_on_disk(self.path)
        manifest = {
            "source": source.name,
            "origin": origin,
            "retrieved": f"{now():%Y-%m-%dT%H:%M:%SZ}",
            "credit": source.credit,
            "sha256": self.digest,
            "bytes": sum(file.stat().st_size for file in files.values()),
            "files": len(files) if source.restricted else self.hashes,
        }
        with TemporaryDirectory(dir=home.scratch) as scratch:
            draft = Path(scratch, "snapshot")
            draft.mkdir()
            (draft / "manifest.json").write_text(json.dumps(manifest, indent=2))
            for name, file in {} if source.restricted else files.items():
                (draft / "files" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, draft / "files" / name)
            draft.rename(folder)

    def check_unchanged(self) -> None:
        if Snapshot.of(self.path) != self:
            raise InputError("It changed while it was being read. Try again once it is complete.")
