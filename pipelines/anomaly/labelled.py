"""Reading the labelled streams of a study. Nothing of them is stored."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath

import pandas as pd

from data_contracts.anomaly import STREAMS
from data_contracts.contract import Column
from data_contracts.errors import InputError
from phmodels.anomaly.protocols import Windows
from pipelines.anomaly.streams import HEADINGS, STREAM_FILES, stream_name
from pipelines.ingest.header import Layout
from pipelines.ingest.reader import Reader
from pipelines.ingest.source import Part, Reading, Source
from pipelines.ingest.tabular import read_tables
from pipelines.step import Step

_FLAG = Column("outbreak", "flag", "The week is part of an outbreak", required=True)
_OUTBREAKS = replace(STREAMS, name="outbreaks", columns=(*STREAMS.columns, _FLAG))


def _read_flagged(reading: Reading) -> Iterator[Part]:
    return read_tables(reading, Layout(_OUTBREAKS, HEADINGS))


def read_streams(step: Step, location: str) -> pd.DataFrame:
    return _read(step, STREAM_FILES, location)


def read_outbreaks(step: Step, location: str) -> pd.DataFrame:
    return _read(step, replace(STREAM_FILES, tables=(_OUTBREAKS,), read=_read_flagged), location)


def _read(step: Step, source: Source, location: str) -> pd.DataFrame:
    [(_, rows)] = Reader(source, step.tables, step.settings).frames(location)
    return rows


def read_windows(path: Path, streams: list[str]) -> Windows:
    """NAB's `combined_windows.json`, for these streams. Their folders' names need not match."""
    try:
        listed = {
            PurePath(stream_name(PurePath(file))).name: [
                (pd.Timestamp(start), pd.Timestamp(end)) for start, end in limits
            ]
            for file, limits in json.loads(path.read_text("utf-8-sig")).items()
        }
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}.") from None
    except (ValueError, TypeError, AttributeError):
        raise InputError(f'{path} is not JSON like {{"a.csv": [["start", "end"]]}}.') from None
    windows = {s: listed[PurePath(s).name] for s in streams if PurePath(s).name in listed}
    if not any(windows.values()):
        raise InputError(f"{path} has no window for any of the streams.")
    return windows
