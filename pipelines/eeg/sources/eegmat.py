"""Pulling PhysioNet's `eegmat`: 36 people at rest, and doing mental arithmetic."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import TYPE_CHECKING

from data_contracts.errors import InputError
from pipelines.ingest.source import Pull

if TYPE_CHECKING:
    from pipelines.ingest.http import Http

PHYSIONET = "https://physionet.org/files/eegmat/1.0.0/"
SUBJECTS = 36
_STATES = {1: "rest", 2: "mental arithmetic"}
_FILE_ENDINGS = (".zip", ".edf", ".bdf", ".csv", ".gz", ".bz2", ".xz")


def pull(http: Http, url: str, folder: Path, last_revision: str) -> Pull | None:
    """A released version does not change, so it is downloaded once. File names give the labels."""
    if url.partition("?")[0].lower().endswith(_FILE_ENDINGS):
        return None
    rows = [
        (f"Subject{number:02}_{state}.edf", f"Subject{number:02}", label)
        for number in range(SUBJECTS)
        for state, label in _STATES.items()
    ]
    revision = f"{len(rows)} recordings"
    if revision != last_revision:
        for name, _, _ in rows:
            try:
                _check_whole(http.download(f"{url.rstrip('/')}/{name}", folder))
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        with (folder / "recordings.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("file", "subject", "label"), *rows])
    return Pull(revision)


def _check_whole(path: Path) -> None:
    """MNE would take a download that was cut short for a shorter recording."""
    with path.open("rb") as file:
        header = file.read(256)
        try:
            start, records, signals = map(int, (header[184:192], header[236:244], header[252:256]))
            file.seek(256 + 216 * signals)
            size = start + 2 * records * sum(int(file.read(8)) for _ in range(signals))
        except (ValueError, OSError):
            raise InputError("The server sent something else than an EDF file.") from None
    if path.stat().st_size < size:
        raise InputError("The server's reply is truncated.")
