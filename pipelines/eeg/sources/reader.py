"""The source's reader: a row for the gate from each recording, and its samples set aside."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from data_contracts.eeg import FEWEST_SITES, RECORDINGS, WINDOW_SECONDS
from data_contracts.errors import InputError
from phmodels.eeg.cleaning import Channel, Faults, faults, sound_windows
from phmodels.eeg.copies import landmarks
from phmodels.eeg.electrodes import SITES
from pipelines.eeg.signals import stage
from pipelines.eeg.sources.formats import FORMATS, read_with_mne
from pipelines.eeg.sources.listing import Entry, list_recordings
from pipelines.eeg.sources.muse import read_muse
from pipelines.hashing import hash_value
from pipelines.ingest.source import Part, Reading
from pipelines.progress import log, track

_NOTES = {"_row": pa.int32(), "_problem": pa.string(), "_file": pa.string(), "_deleted": pa.bool_()}


def read(reading: Reading) -> Iterator[Part]:
    """One recording is in memory at a time."""
    stored = f"SELECT file, digest, subject FROM ({reading.stored(RECORDINGS)})"
    known = reading.db.execute(stored).fetchall() if reading.storing else []
    owners = {(file, digest): subject for file, digest, subject in known}
    rows = [_row(reading, entry) for entry in track(list_recordings(reading), "Recordings")]
    arrived, settled = {(row["subject"], row["file"]) for row in rows}, []
    for row in rows:
        owner = owners.get((row["file"], row.get("digest")), row["subject"])
        if owner != row["subject"] and row["subject"] == row["file"]:
            continue  # a file that comes again without its list keeps its subject and label
        if (owner, row["file"]) not in arrived:  # its subject's id has been corrected
            settled.append({"subject": owner, "file": row["file"], "_row": 0, "_deleted": True})
        settled.append(row)
    schema = pa.schema([*RECORDINGS.schema, *_NOTES.items()])
    reading.db.register("eeg_arrived", pa.Table.from_pylist(settled, schema))
    yield Part(RECORDINGS, "the recordings", "FROM eeg_arrived")


def _row(reading: Reading, entry: Entry) -> dict[str, Any]:
    """A file may be named after a person, so only its scores, which are not stored, name it."""
    hashed = f"file {hashlib.sha256(os.fsencode(entry.name)).hexdigest()[:12]}"
    file = hashed if reading.storing else os.fsencode(entry.name).decode(errors="replace")
    row: dict[str, Any] = {"subject": entry.subject or file, "file": file, "label": entry.label}
    row |= {"context": entry.context, "_row": entry.row, "_file": hashed}
    try:
        channels = _channels(reading, entry)
        row |= _describe(channels)
    except InputError as error:
        log.warning("Left out recording %d (%s): %s.", entry.row, hashed, str(error).rstrip("."))
        return row | {"_problem": str(error)}
    row["signal"] = hash_value([row["subject"], file, row["digest"]])[:24]
    stage(reading, row["signal"], row["subject"], channels)
    return row


def _channels(reading: Reading, entry: Entry) -> dict[str, Channel]:
    if entry.problem or not entry.file:
        raise InputError(entry.problem)
    path = entry.file.whole()
    if entry.name.suffix.lower() in FORMATS:
        return read_with_mne(path, entry.left_out)
    return read_muse(reading, path)


def _describe(channels: Mapping[str, Channel]) -> dict[str, Any]:
    found = {name: faults(channel) for name, channel in channels.items()}
    sound = {name: sound_windows(own) for name, own in found.items()}
    if np.sum(list(sound.values()), axis=0).max() < FEWEST_SITES:
        raise InputError(
            f"it has no {WINDOW_SECONDS} s in which {FEWEST_SITES} channels are neither flat, "
            "clipped nor lost"
        )
    digest = hashlib.sha256()
    for channel in channels.values():
        digest.update(channel.samples.data)
    marked = channels[max(channels, key=lambda name: (sound[name].any(), name == "Cz"))]
    shares = np.mean(list(found.values()), axis=(0, 2))
    return {
        "digest": hash_value([list(channels), marked.rate, digest.hexdigest()])[:24],
        "rate": marked.rate,
        "seconds": marked.seconds,
        "electrodes": " ".join(channels),
        "missing_sites": len(SITES) - len(channels),
        "landmarks": landmarks(marked),
        **{f"{fault}_share": share for fault, share in zip(Faults._fields, shares, strict=True)},
    }
