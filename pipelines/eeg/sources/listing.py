"""Which recordings an arrival holds, and whose they are: by `recordings.csv`, or by BIDS."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple

import pandas as pd

from data_contracts.contract import Column, Contract
from data_contracts.eeg import RECORDINGS
from data_contracts.errors import InputError
from phmodels.eeg.settings import Labels
from pipelines.eeg.sources.formats import FORMATS
from pipelines.eeg.sources.unpacking import HEADER_OF, Files, Unpacked, plain, unpack
from pipelines.ingest.archives import find_files
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Reading
from pipelines.ingest.tabular import SUFFIXES, read_table

_BIDS = re.compile(r"(sub-[^\W_]+)_(?:.*_)?task-([^\W_]+)(?:_.*)?_eeg")
_NOT_RAW = {"derivatives", "sourcedata"}
_SUBJECT = ["subject", "subject_id", "participant_id", "participant"]


class Entry(NamedTuple):
    name: PurePosixPath
    """Its path within the arrival."""
    file: Unpacked | None
    row: int
    """In `recordings.csv`; else its place in the order of names."""
    subject: str | None = None
    label: str | None = None
    context: str | None = None
    left_out: frozenset[str] = frozenset()
    problem: str | None = None


def list_recordings(reading: Reading) -> list[Entry]:
    files, asked_for = _files(reading)
    recordings = {name: file for name, file in files.items() if _is_recording(name, file)}
    entries = {
        name: _from_bids(reading, files, Entry(name, file, row))
        for row, (name, file) in enumerate(recordings.items(), 1)
        if asked_for in (None, name)
    }
    listed = [
        entry
        for name in files
        if _is_list(name) and (reading.storing or name == asked_for)
        for entry in _listed(reading, files, name)
        if asked_for in (None, name, entry.name)
    ]
    # A list has the last word, but BIDS still says which channels are bad.
    own = [
        entry._replace(left_out=bids.left_out, problem=entry.problem or bids.problem)
        for entry in listed
        for bids in [entries.get(entry.name, entry)]
    ]
    named = {entry.name for entry in listed}
    if not (found := own + [entry for name, entry in entries.items() if name not in named]):
        raise InputError(f"There is no recording in it: {', '.join(FORMATS.values())} or Muse CSV.")
    return found


def read_rows(reading: Reading, path: Path, layout: Layout) -> pd.DataFrame:
    [file] = find_files(path, SUFFIXES, restricted=True)
    part = read_table(reading, file, layout)
    rows: pd.DataFrame = reading.db.sql(f"{part.query} ORDER BY _row").to_arrow_table().to_pandas()
    reading.db.execute(f"DROP TABLE {part.query.removeprefix('FROM ')}")
    return rows


def _files(reading: Reading) -> tuple[Files, PurePosixPath | None]:
    """The files on disk by name, and the one that was asked for, if it was only one.

    Each file in an inbox arrives by itself. So a lone recording is read with the list beside it,
    and a lone list with the recordings beside it.
    """
    path, scratch = reading.path, reading.scratch
    if path.suffix.lower() == ".zip":
        return unpack(path, scratch), None
    if path.is_dir():
        return {**_participants_above(path, scratch), **unpack(path, scratch)}, None
    path = path.with_suffix(HEADER_OF.get(path.suffix.lower(), path.suffix))
    if not path.exists():
        raise InputError(f"It is part of a recording whose {path.suffix} file is not beside it.")
    name, files = plain(PurePath(path.name)), dict(_participants_above(path, scratch))
    if _is_list(name):
        return unpack(path.parent, scratch), name
    for file in sorted(path.parent.iterdir()):
        own = plain(PurePath(file.name))
        if file == path or _is_list(own) or own == _channels_of(name):
            files |= unpack(file, scratch)
    return files, name


def _participants_above(path: Path, scratch: Path) -> Files:
    """The table of a BIDS folder of which this is one subject's folder or file."""
    parts = [own for own in (path.absolute(), *path.absolute().parents) if own.match("sub-*")]
    tables = [own for part in parts if (own := part.with_name("participants.tsv")).is_file()]
    return unpack(tables[0], scratch) if tables else {}


def _channels_of(recording: PurePosixPath) -> PurePosixPath:
    return recording.with_name(f"{recording.stem.removesuffix('eeg')}channels.tsv")


def _is_list(name: PurePath) -> bool:
    return name.stem.lower() == "recordings" and name.suffix.lower() in SUFFIXES


def _is_recording(name: PurePath, file: Unpacked) -> bool:
    if _NOT_RAW.intersection(name.parts) or _is_list(name):
        return False
    if file.problem and name.suffix.lower() in (".csv", ".zip"):  # it may have been one
        return True
    if name.suffix.lower() != ".csv":
        return name.suffix.lower() in FORMATS
    with file.path.open("rb") as stream:
        return b"tp10" in stream.read(2048).lower()


def _layout(first: tuple[str, ...], settings: Labels) -> Layout:
    names = tuple(dict.fromkeys((*first, "label", *settings.context)))
    columns = tuple(Column(name, "text", "", sensitive=True) for name in names)
    headings = {
        "file": ["file", "filename", "path", "recording"],
        "subject": _SUBJECT,
        "label": [settings.column] if settings.column else ["label", "group", "diagnosis"],
    }
    return Layout(Contract("eeg_list", "", columns, first), headings, names[len(first) :])


def _cells(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    known = rows.notna() & ~rows.isin(["n/a", "N/A", "NA"])
    return rows.astype(object).where(known, None).to_dict("records")


def _described(entry: Entry, cells: Mapping[str, Any], settings: Labels) -> Entry:
    told = [f"{name} {cells[name]}" for name in settings.context if cells.get(name)]
    context = ", ".join(own for own in told if not own.endswith(f" {cells['label']}"))
    return entry._replace(subject=cells["subject"], label=cells["label"], context=context or None)


def _listed(reading: Reading, files: Files, name: PurePosixPath) -> Iterator[Entry]:
    """A list's paths start at its own folder, in any letter case, with or without the ending."""
    known = {
        str(own.with_suffix("")).casefold(): own for own in files if own.suffix.lower() in FORMATS
    } | {str(own).casefold(): own for own in files}
    layout = _layout(("file", "subject"), reading.options)
    if reading.options.column:
        layout = replace(layout, optional=set(layout.optional) - {"label"})
    try:
        rows = _cells(read_rows(reading, files[name].whole(), layout))
    except InputError as error:
        raise InputError(re.sub(r"file \w{8}\b", name.name, str(error))) from None
    for cells in rows:
        path = name.parent / (cells["file"] or "?").replace("\\", "/")
        in_folders = plain(path, path.parents)
        given = in_folders if str(in_folders).casefold() in known else plain(path)
        own = given if given in files else known.get(str(given).casefold(), given)
        problem = cells["_problem"] or (None if cells["subject"] else "its subject is empty")
        problem = problem or (None if own in files else "the list names a file that is not there")
        entry = Entry(own, files.get(own), cells["_row"], problem=problem)
        yield _described(entry, cells, reading.options)


def _from_bids(reading: Reading, files: Files, entry: Entry) -> Entry:
    """The label is the participant's if `participants.tsv` has labels, and else the task."""
    if not (found := _BIDS.fullmatch(entry.name.stem)):
        return entry
    subject, task = found.groups()
    if channels := files.get(_channels_of(entry.name)):
        try:
            entry = entry._replace(left_out=_not_eeg(reading, channels.whole()))
        except InputError as error:
            entry = entry._replace(problem=f"its channels.tsv cannot be read: {error}")
    cells: dict[str, Any] = {"subject": subject, "task": task, "label": task}
    tables = [own for up in entry.name.parents if (own := up / "participants.tsv") in files]
    if reading.storing and reading.options.column != "task":
        table = files[tables[0]] if tables else None
        cells |= _participant(reading, table, subject) | {"task": task}
    return _described(entry, cells, reading.options)


def _participant(reading: Reading, table: Unpacked | None, subject: str) -> dict[str, Any]:
    """A subject's cells, or none if this cohort's labels are its tasks."""
    if table:
        people = read_rows(reading, table.whole(), _layout(("subject",), reading.options))
        if reading.options.column or people["label"].notna().any():
            return (_cells(people[people["subject"] == subject]) or [{"label": None}])[0]
    # Where a stored recording has its task as context, the task is not what is learned.
    query = f"""SELECT subject, label FROM ({reading.stored(RECORDINGS)})
                WHERE regexp_matches(context, '(^|, )task ')"""
    stored = dict(reading.db.execute(query).fetchall())
    return {"label": stored.get(subject)} if stored or reading.options.column else {}


def _not_eeg(reading: Reading, path: Path) -> frozenset[str]:
    columns = tuple(Column(name, "text", "") for name in ("name", "type", "status"))
    layout = Layout(Contract("channels", "", columns, ("name",)), optional=("type", "status"))
    rows = read_rows(reading, path, layout).fillna({"type": "EEG", "status": "good"})
    unfit = (rows["type"].str.upper() != "EEG") | (rows["status"].str.lower() == "bad")
    return frozenset(rows["name"][unfit])
