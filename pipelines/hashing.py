"""Hashes of values, files and code."""

import hashlib
import json
from functools import cache
from pathlib import Path

_PACKAGES = Path(__file__).parents[1]
MODEL_CODE = ("data_contracts", "phmodels")


def hash_value(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def code_files(*folders: str) -> dict[str, Path]:
    """The files of these folders of the installed product, by their path within it."""
    files = (file for folder in folders for file in sorted((_PACKAGES / folder).rglob("*.*")))
    return {
        file.relative_to(_PACKAGES).as_posix(): file
        for file in files
        if file.suffix in {".py", ".jinja", ".css", ".csv"}
    }


@cache
def hash_code(*folders: str) -> str:
    return hash_value({name: hash_file(file) for name, file in code_files(*folders).items()})
