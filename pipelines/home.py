"""The folder that holds all state."""

import os
import shutil
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from data_contracts.errors import InputError

DEFAULT_DATASET = "default"
FORMAT = 1


def qualified(name: str, dataset: str) -> str:
    """What a model, inbox or report is called in a dataset."""
    return name if dataset == DEFAULT_DATASET else f"{name}-{dataset}"


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls, path: Path | None = None) -> Self:
        return cls(
            Path(path or os.environ.get("PHFLOW_HOME") or "~/.phflow").expanduser().resolve()
        )

    def create(self) -> Self:
        """Make the home if it is new, private to its owner."""
        marker = self.root / "format"
        if not marker.exists():
            self.root.mkdir(parents=True, exist_ok=True)
            self.root.chmod(0o700)
            marker.write_text(f"{FORMAT}\n")
        elif int(marker.read_text() or FORMAT) > FORMAT:
            raise InputError(f"{self.root} was written by a newer phflow. Upgrade to open it.")
        return self

    @property
    def is_begun(self) -> bool:
        """Whether phflow has written here, or someone has made the folder ready for it."""
        return any((self.root / name).exists() for name in ("format", "phflow.toml", "inbox"))

    @property
    def settings_file(self) -> Path:
        return self.root / "phflow.toml"

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    @property
    def warehouse(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def mlflow_db(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    @property
    def scratch(self) -> Path:
        """Temporary files stay in the home: it is private, and on the tables' disk."""
        return self._folder("scratch", f"{socket.gethostname()}-{os.getpid()}")

    def sweep(self) -> None:
        """Remove the temporary files of this machine's dead processes: they may hold any data."""
        for folder in self._folder("scratch").glob(f"{socket.gethostname()}-*"):
            pid = folder.name.rpartition("-")[2]
            if pid.isdigit() and not _is_alive(int(pid)):
                shutil.rmtree(folder, ignore_errors=True)

    @property
    def loading(self) -> Path:
        return self._folder("loading")

    @property
    def logs(self) -> Path:
        return self._folder("logs")

    def raw(self, source: str) -> Path:
        return self._folder("raw", source)

    def inbox(self, source: str, dataset: str) -> Path:
        return self._folder("inbox", qualified(source, dataset))

    def nudge(self, domain: str, dataset: str) -> Path:
        """A file to touch after changing something by hand, so that the daemon refreshes."""
        return self._folder("nudges") / qualified(domain, dataset)

    def report(self, name: str, dataset: str) -> Path:
        return self._folder("reports") / f"{qualified(name, dataset)}.html"

    def lock(self, name: str) -> FileLock:
        """A lock between processes, which the system frees if its holder dies."""
        return FileLock(self._folder("locks") / f"{name}.lock")

    def forget_lock(self, name: str) -> None:
        """For a lock that nobody will take again."""
        (self._folder("locks") / f"{name}.lock").unlink(missing_ok=True)

    def _folder(self, *parts: str) -> Path:
        folder = self.create().root.joinpath(*parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
