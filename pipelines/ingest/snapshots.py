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


def _stamps(path: Path) -> dict[str, tuple[int, ...]]:
    found = {name: file.stat() for name, file in files_on_disk(path).items()}
    return {name: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in found.items()}


@dataclass(frozen=True)
class Snapshot:
    path: Path
    hashes: dict[str, str]
    stamps: dict[str, tuple[int, ...]]

    @classmethod
    def of(cls, path: Path) -> Self:
        stamps = _stamps(path)
        return cls(path, {name: hash_file(f) for name, f in files_on_disk(path).items()}, stamps)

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
        if _stamps(self.path) != self.stamps:
            raise InputError("It changed while it was being read. Try again once it is complete.")
