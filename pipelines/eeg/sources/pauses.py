"""EDF+D: a recording with pauses, whose pieces MNE would join end to end."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

_ONSET = re.compile(rb"[+-][\d.]+")
_BAD = re.compile(rb"([+-][\d.]+)\x15([\d.]+)\x14bad", re.IGNORECASE)


class Timeline(NamedTuple):
    """In seconds from the first sample."""

    onsets: np.ndarray
    """Of each data record."""
    bad: list[tuple[float, float]]
    """The start and end of each span that is annotated as bad."""

    def length(self, samples: int, rate: float) -> int:
        return round(self.onsets.max() * rate) + samples // len(self.onsets)

    def spread(self, joined: np.ndarray, rate: float) -> np.ndarray:
        """[channels, samples] with each record at its own time, and NaN between."""
        records = joined.reshape(len(joined), len(self.onsets), -1)
        spread = np.full((len(joined), self.length(joined.shape[1], rate)), np.nan, np.float32)
        for at, onset in enumerate(self.onsets):
            spread[:, round(onset * rate) :][:, : records.shape[2]] = records[:, at]
        for start, end in self.bad:
            spread[:, max(0, round(start * rate)) : max(0, round(end * rate))] = np.nan
        return spread


def timeline(path: Path) -> Timeline | None:
    """None unless the file says that it is discontinuous."""
    with path.open("rb") as stream:
        head = stream.read(256)
        if head[192:197] not in (b"EDF+D", b"BDF+D"):
            return None
        notes = list(_annotations(stream, int(head[252:]), 3 if head[192:193] == b"B" else 2))
    onsets = np.array([float(_ONSET.findall(own)[0]) for own in notes])
    spans = (map(float, span) for own in notes for span in _BAD.findall(own))
    first = onsets.min()
    return Timeline(onsets - first, [(at - first, at - first + long) for at, long in spans])


def _annotations(stream: IO[bytes], signals: int, width: int) -> Iterator[bytes]:
    """Each whole record's first annotation signal, which starts with the record's time."""
    fields = stream.read(256 * signals)
    at = fields.index(b"DF Annotations") // 16
    sizes = [width * int(fields[216 * signals + 8 * own :][:8]) for own in range(signals)]
    while len(record := stream.read(sum(sizes))) == sum(sizes):
        yield record[sum(sizes[:at]) :][: sizes[at]]
