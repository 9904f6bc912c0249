"""The files under a path, whether it is a file, a folder or a zip, compressed or not."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from data_contracts.errors import InputError

MAX_BYTES = 16 * 2**30
MAX_EXPANSION = 250
UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")
_SMALL = 64 * 2**20  # below this size, any expansion is allowed
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


class Stream(io.RawIOBase):
    """A file's uncompressed bytes, which stops at the size limit and remembers the last byte."""

    def __init__(self, inner: IO[bytes], file: "File") -> None:
        self.inner, self.file = inner, file
        self.count, self.last_byte = 0, b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data = self.inner.read(size if size >= 0 else self.file.limit + 1)
        self.count += len(data)
        self.last_byte = data[-1:] or self.last_byte
        self.file.check_size(self.count)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@dataclass(frozen=True)
class File:
    name: str
    stored_size: int
    open_stored: Callable[[], IO[bytes]]
    path: PurePath
    """Its true name within the arrival; `name` is what messages may call it."""

    @property
    def unpacked(self) -> PurePath:
        """The path in lower case, without any compression's suffix."""
        return uncompressed(PurePath(str(self.path).lower()))

    @property
    def suffix(self) -> str:
        return self.unpacked.suffix

    @property
    def limit(self) -> int:
        return min(MAX_BYTES, max(_SMALL, MAX_EXPANSION * self.stored_size))

    def check_size(self, size: int) -> None:
        if size > self.limit:
            raise InputError(
                f"{self.name} is past the limit of {MAX_BYTES >> 30} GiB, "
                f"or of {MAX_EXPANSION} times its compressed size."
            )

    @contextmanager
    def open(self) -> Iterator[Stream]:
        self.check_size(self.stored_size)
        opener = _OPENERS.get(self.path.suffix.lower(), lambda stream: stream)
        with _reporting_damage(self.name), self.open_stored() as stored:
            yield Stream(opener(stored), self)

    def read(self, most: int) -> bytes:
        """The whole file, for formats that cannot be streamed."""
        with self.open() as stream:
            data = stream.read(min(most, self.limit) + 1)
        if len(data) > most:
            raise InputError(f"{self.name} is past its format's limit of {most >> 20} MiB.")
        return data


def uncompressed(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def is_clutter(name: PurePath) -> bool:
    """Hidden files, archivers' metadata, office locks and unfinished downloads."""
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)
    return hidden or name.suffix.lower() in UNFINISHED


def files_on_disk(path: Path) -> dict[str, Path]:
    """A file, or a folder's files in name order, by their names within it."""
    if path.is_file():
        return {path.name: path}
    found = {file.relative_to(path): file for file in sorted(path.rglob("*")) if file.is_file()}
    return {name.as_posix(): file for name, file in found.items() if not is_clutter(name)}


def hashed_name(name: str) -> str:
    """A file may be named after a patient, so a restricted source's files go by a hash."""
    return f"file {hashlib.sha256(os.fsencode(PurePath(name).name)).hexdigest()[:8]}"


def find_files(path: Path, suffixes: Collection[str], restricted: bool = False) -> Iterator[File]:
    """The files with these suffixes. A file that stands alone is taken whatever its name."""
    shown: Callable[[str], str] = hashed_name if restricted else str
    on_disk, found = files_on_disk(path), False
    for name, location in on_disk.items():
        is_zip = location.suffix.lower() == ".zip"
        plain = File(
            shown(name), location.stat().st_size, partial(io.FileIO, location), PurePath(name)
        )
        for file in _members(name, location, shown) if is_zip else [plain]:
            if file.suffix in suffixes or (len(on_disk) == 1 and not is_zip):
                found = True
                yield file
    if not found:
        raise InputError(f"There is no file ending in {', '.join(sorted(suffixes))} in it.")


def _members(name: str, location: Path, shown: Callable[[str], str]) -> Iterator[File]:
    with _reporting_damage(shown(name)):
        archive = zipfile.ZipFile(location)  # it closes itself once no member refers to it
        # Each of many small members may expand without limit, but not all of them together.
        size = sum(entry.file_size for entry in archive.infolist())
        if size > max(_SMALL, MAX_EXPANSION * location.stat().st_size):
            raise InputError(
                f"{shown(name)} is past the limit of {MAX_EXPANSION} times its compressed size."
            )
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            if entry.flag_bits & 1:
                raise InputError(f"{shown(name)} is encrypted. Unpack it first.")
            if not entry.is_dir() and not is_clutter(PurePath(entry.filename)):
                if entry.filename.lower().endswith(".zip"):
                    raise InputError(
                        f"{shown(name)} holds another zip. Unpack the outer one first."
                    )
                open_entry = partial(archive.open, entry)
                path = f"{name}/{entry.filename}"
                file = File(shown(path), entry.compress_size, open_entry, PurePath(path))
                file.check_size(entry.file_size)
                yield file


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise InputError(f"{name} is truncated or damaged: it cannot be unpacked.") from None
