"""Electrodes' names, and the 19 sites of the 10-20 system that the models read."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile
from string import ascii_uppercase
from typing import NamedTuple


class Site(NamedTuple):
    inclination: int
    """Degrees from the top of the head."""
    azimuth: int
    """Degrees from the nose, to the right."""
    stand_ins: str
    """Electrodes within 25 degrees that serve where the site's own is absent, best first."""


SITES = {
    "Fp1": Site(72, -18, "AF3 AF5 Fpz"),
    "Fp2": Site(72, 18, "AF4 AF6"),
    "F7": Site(72, -54, "AF7 F5 FT7 F9 FC5"),
    "F3": Site(48, -38, "F1 FC3 FC1"),
    "Fz": Site(36, 0, "AFz FCz"),
    "F4": Site(48, 38, "F2 FC4 FC2"),
    "F8": Site(72, 54, "AF8 F6 FT8 F10 FC6"),
    "T7": Site(72, -90, "TP7 T9 C5 FT9 TP9"),
    "C3": Site(36, -90, "CP3 C1"),
    "Cz": Site(0, 0, ""),
    "C4": Site(36, 90, "CP4 C2"),
    "T8": Site(72, 90, "TP8 T10 C6 FT10 TP10"),
    "P7": Site(72, -126, "P5 PO7 P9 CP5"),
    "P3": Site(48, -142, "P1 CP1"),
    "Pz": Site(36, 180, "POz CPz"),
    "P4": Site(48, 142, "P2 CP2"),
    "P8": Site(72, 126, "P6 PO8 P10 CP6"),
    "O1": Site(72, -162, "PO3 PO5 Oz"),
    "O2": Site(72, 162, "PO4 PO6"),
}
HEADBAND = ("F7", "F8", "T7", "T8")
_NEIGHBOURS_WITHIN = 52
"""Degrees of arc."""

_ROWS = "Fp AFp AF AFF F FFC FC FCC FFT FT FTT C CCP CP CPP T TTP TP TPP P PPO PO POO O OI I"
_SPELLING = {row.upper(): row for row in _ROWS.split()}
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_REFERENCES = r"REF\d?|LE|AR|AV|AVG|AVE|CAR|LM|LER|[AM][12]|A1A2|A12|M1M2|AA"
_PREFIX = r"(?:EEG|RAW)?[ _.:-]*"
_CHANNEL = re.compile(
    rf"{_PREFIX}(?P<row>[A-Z]{{1,3}}?)(?P<column>Z|10H?|[1-9]H?)"
    rf"(?:[ _:/-]+(?:{_REFERENCES}))?(?:-\d+)?[ .]*"
)
_PAIR = re.compile(r"(?P<first>.+?) *[:/-] *(?:EEG *)?(?P<second>[A-Z][A-Z\d]*)[ .]*")
_NUMBERED = re.compile(rf"{_PREFIX}(?P<bank>[A-Z])\d+(?:[ _:/-].*)?[ .]*")


def electrode(channel: str) -> str | None:
    """`EEG T3-LE` is T7. An ECG, an ear or a bipolar pair such as `Fp1-F7` is no electrode."""
    found = _CHANNEL.fullmatch(channel.strip().upper())
    if not found or found["row"] not in _SPELLING:
        return None
    name = _SPELLING[found["row"]] + found["column"].lower()
    return _OLD_NAMES.get(name, name)


def electrodes(channels: Sequence[str]) -> dict[str, int]:
    """Each electrode's position among the channels; of two with one name, the first."""
    names = [channel.strip().upper() for channel in channels]
    found: dict[str, int] = {}
    for position, channel in [*enumerate(names), *_against_one_reference(names)]:
        if name := electrode(channel):
            found.setdefault(name, position)
    banks = _banks(names)
    return {name: at for name, at in found.items() if not (name[0] in banks and name[1].isdigit())}


def _against_one_reference(names: Sequence[str]) -> list[tuple[int, str]]:
    """`Fp1-Cz` is Fp1 if most pairs end in Cz. In a bipolar chain, few end alike."""
    pairs = [
        (at, pair["first"], pair["second"])
        for at, name in enumerate(names)
        if (pair := _PAIR.fullmatch(name)) and electrode(pair["first"])
    ]
    ends = Counter(second for *_, second in pairs)
    return [(at, first) for at, first, second in pairs if ends[second] > max(1, len(pairs) / 2)]


def _banks(names: Sequence[str]) -> set[str]:
    """An amplifier's inputs may be lettered A1, B1, C1, ... Its C3 is then no place on the head."""
    letters = {found["bank"] for found in map(_NUMBERED.fullmatch, names) if found}
    return set(takewhile(letters.__contains__, ascii_uppercase[1:]))


def serving(present: Collection[str]) -> dict[str, str]:
    """For each site that these electrodes cover, the one that serves it."""
    choices = {
        name: [own for own in (name, *site.stand_ins.split()) if own in present]
        for name, site in SITES.items()
    }
    return {name: found[0] for name, found in choices.items() if found}


def direction(name: str) -> tuple[float, float, float]:
    """A unit vector: right, forward, up."""
    down, around = map(math.radians, SITES[name][:2])
    return math.sin(down) * math.sin(around), math.sin(down) * math.cos(around), math.cos(down)


def neighbours(sites: Sequence[str]) -> list[list[bool]]:
    chord = 2 * math.sin(math.radians(_NEIGHBOURS_WITHIN) / 2)
    return [[0 < math.dist(direction(a), direction(b)) <= chord for b in sites] for a in sites]


def mirrored(sites: Sequence[str]) -> list[int]:
    """The position of each site's twin in the other hemisphere; or its own, if any has none."""
    places = {(SITES[name][0], SITES[name][1] % 360): at for at, name in enumerate(sites)}
    twins = [places.get((down, -around % 360), -1) for down, around in places]
    return list(places.values()) if -1 in twins else twins
