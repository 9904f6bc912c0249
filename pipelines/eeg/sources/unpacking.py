"""An arrival's files as plain files on disk, since MNE reads no others."""

import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from data_contracts.errors import InputError
from pipelines.eeg.sources.formats import FORMATS
from pipelines.ingest.archives import File, files_on_disk, find_files, uncompressed
from pipelines.ingest.tabular import SUFFIXES

HEADER_OF = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".dat": ".vhdr", ".fdt": ".set"}
_WANTED = {*FORMATS, *HEADER_OF, *SUFFIXES}


class Unpacked(NamedTuple):
    path: Path
    problem: str | None = None

    def whole(self) -> Path:
        if self.problem:
            raise InputError(self.problem)
        return self.path


Files = Mapping[PurePosixPath, Unpacked]


def unpack(path: Path, scratch: Path) -> Files:
    """By name. A zip counts as a folder only if it holds a name that is also found outside it."""
    found = dict(
        pair
        for name, location in files_on_disk(path).items()
        for pair in _within(PurePosixPath(name), location, scratch / "unpacked")
    )
    counts = Counter(plain(name) for name in found if name.suffix.lower() != ".txt")
    apart = {own for name in found if counts[plain(name)] > 1 for own in name.parents}
    return {plain(name, apart): file for name, file in found.items()}


def plain(path: PurePath, apart: Collection[PurePath] = ()) -> PurePosixPath:
    """A file's name, were it neither zipped nor compressed. The zips `apart` become folders."""
    folders = (
        own.stem if _is_zip(own) else own.name
        for own in reversed(path.parents)
        if own in apart or not _is_zip(own)
    )
    return PurePosixPath(*folders, uncompressed(path).name if path.name else "")


def _is_zip(path: PurePath) -> bool:
    return path.suffix.lower() == ".zip"


def _within(
    name: PurePosixPath, location: Path, scratch: Path
) -> Iterator[tuple[PurePosixPath, Unpacked]]:
    if not _is_zip(name) and uncompressed(name).suffix.lower() not in _WANTED:
        return
    if not _is_zip(name) and name == uncompressed(name):
        yield name, Unpacked(location)
        return
    try:
        for file in find_files(location, _WANTED, restricted=True):
            own = name.parent / uncompressed(file.path)
            yield own, _written(file, scratch / own)
    except InputError as error:
        yield name, Unpacked(location, str(error))


def _written(file: File, target: Path) -> Unpacked:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open() as packed, target.open("wb") as stream:
            shutil.copyfileobj(packed, stream)
    except InputError as error:
        target.unlink(missing_ok=True)  # or MNE would read the first part of it as the whole
        return Unpacked(target, str(error))
    return Unpacked(target)
