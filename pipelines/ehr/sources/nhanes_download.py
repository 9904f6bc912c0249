"""Pulling NHANES cycles from CDC."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from data_contracts.errors import InputError
from pipelines.ehr.sources.nhanes_variables import COMPONENTS
from pipelines.ingest.source import Pull

if TYPE_CHECKING:
    from pipelines.ingest.http import Http

CDC = "https://wwwn.cdc.gov/Nchs/Data/Nhanes/Public/"
YEARS = (2013, 2015, 2017)
"""The cycles that have the questionnaire and each prescription's reasons for use."""


def pull(http: Http, url: str, folder: Path, last_revision: str) -> Pull | None:
    """A released cycle does not change, so the list of files stands for the revision."""
    if Path(url.partition("?")[0]).suffix.lower() in (".zip", ".xpt", ".gz"):
        return None
    files = [
        f"{year}/DataFiles/{component}_{chr(ord('A') + (year - 1999) // 2)}.xpt"
        for year in YEARS
        for component in COMPONENTS
    ]
    revision = f"{len(files)} files of {', '.join(map(str, YEARS))}"
    for file in files if revision != last_revision else ():
        try:
            http.download(f"{url.rstrip('/')}/{file}", folder)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
    return Pull(revision)
