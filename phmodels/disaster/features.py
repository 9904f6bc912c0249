"""Embed(x, t, φ, ξ) of equation 5: an event as numbers, in the training events' vocabulary."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from data_contracts.disaster_places import FAMILIES
from data_contracts.disaster_sources import EMERGENCY, FIRE
from phmodels.disaster.geography import Floats, Positions
from phmodels.disaster.scene import Scene

GROUPS = ("category", "type", "place", "delay", "size", "season", "recent")
"""The features that a reason can name."""
_KEY_NUMBERS = (
    "delay:log",
    "delay:days",
    "place:people",
    "recent:emergency_here",
    "size:magnitude",
)
# Under one penalty, a smaller scale shrinks a block's coefficients more.
_SCALES = {"category": 3.0, "event_type": 0.7, "family": 1.0, "area": 0.6, "word": 0.7}
_GROUP_OF = {"event_type": "type", "family": "type", "word": "type", "area": "place"}
_LEAST = {"category": 5, "event_type": 3, "area": 3, "word": 15}


class Vocabulary(BaseModel):
    """It holds names and averages only, none from fewer than three events."""

    symbols: dict[str, list[str]]
    magnitudes: dict[str, tuple[float, float]]
    numbers: dict[str, tuple[float, float]] = {}
    """Means and standard deviations."""
    typical: list[float] = []

    @classmethod
    def fit(cls, scene: Scene, rows: Positions) -> Self:
        events = scene.events.iloc[rows]
        usual = rows[scene.full[rows]] if scene.full[rows].any() else rows
        seen = {name: events[name] for name in ("category", "event_type", "area")}
        seen["word"] = _words(scene).iloc[usual].explode()
        symbols = {
            name: sorted(values.value_counts().loc[lambda n: n >= _LEAST[name]].index)  # noqa: B023
            for name, values in seen.items()
        }
        sizes = events.groupby("event_type")["magnitude"].agg(["mean", "std", "count"])
        sizes = sizes[(sizes["count"] >= 3) & (sizes["std"] > 0)]
        magnitudes = {str(name): (own["mean"], own["std"]) for name, own in sizes.iterrows()}
        new = cls(symbols=symbols | {"family": list(FAMILIES)}, magnitudes=magnitudes)
        numbers = new._numbers(scene).iloc[usual].agg(["mean", "std"])
        new.numbers = {
            str(name): (own["mean"], own["std"])
            for name, own in numbers.items()
            if own["std"] > 1e-6
        }
        new.typical = new.encode(scene)[usual].mean(0).tolist()
        return new

    @cached_property
    def names(self) -> list[str]:
        """`group:feature` for each column."""
        symbols = (
            f"{_GROUP_OF.get(block, block)}:{block}={symbol}"
            for block, symbols in self.symbols.items()
            for symbol in symbols
        )
        return [*self.numbers, *symbols]

    def columns(self, *prefixes: str) -> Positions:
        return np.flatnonzero([name.startswith(prefixes) for name in self.names])

    def encode(self, scene: Scene) -> Floats:
        """(events, features). An unknown number is at its mean; an unknown symbol sets nothing."""
        means, deviations = np.reshape(list(self.numbers.values()), (-1, 2)).T
        scores = (self._numbers(scene)[list(self.numbers)].to_numpy(float) - means) / deviations
        blocks = [np.nan_to_num(scores).clip(-8, 8) / 2]
        for block, symbols in self.symbols.items():
            values = _words(scene).explode() if block == "word" else scene.events[block]
            codes = pd.Index(symbols, dtype=object).get_indexer(pd.Index(values, dtype=object))
            marks = np.zeros((len(scene.events), len(symbols)), np.float32)
            marks[values.index[codes >= 0], codes[codes >= 0]] = _SCALES[block]
            blocks.append(marks)
        return np.hstack(blocks, dtype=np.float32)

    def without(self, features: Floats, *groups: str) -> Floats:
        """The features, with these groups as they are for a typical event."""
        changed, columns = features.copy(), self.columns(*groups)
        changed[..., columns] = np.array(self.typical)[columns]
        return changed

    def rounded(self, features: Floats) -> Floats:
        """Each symbol present or absent. A tree would take a typical event to have them all."""
        scales = np.array([_SCALES[block] for block, own in self.symbols.items() for _ in own])
        numbers, symbols = np.hsplit(features, [len(self.numbers)])
        return np.hstack([numbers, (symbols > scales / 2) * scales], dtype=np.float32)

    def widened(self, features: Floats) -> Floats:
        """With the interactions that a linear model needs: by kind of declaration and by family."""
        families = features[:, self.columns("type:family=")]
        varying = np.hstack([features[:, : len(self.numbers)], families])
        lesser = [
            features[:, self.columns(f"category:category={kind}")].sum(1, keepdims=True)
            / _SCALES["category"]
            for kind in (EMERGENCY, FIRE)
        ]
        full = 1 - lesser[0] - lesser[1]
        key = features[:, self.columns(*_KEY_NUMBERS), None] * (families * full)[:, None] / 2
        by_kind = [varying * kind for kind in (full, *lesser)]
        return np.hstack([features, *by_kind, key.reshape(len(features), -1)])

    def _numbers(self, scene: Scene) -> pd.DataFrame:
        events, points = scene.events, scene.points
        delay, angle = scene.delay, 2 * np.pi * scene.began / 365.25
        scale = pd.DataFrame(self.magnitudes, ["mean", "std"], dtype=float).T.reindex(
            events["event_type"]
        )
        own = {
            "delay:log": scene.log_delay,
            "delay:days": np.exp(-delay / 4),
            "delay:weeks": np.exp(-delay / 15),
            "place:people": np.log(events["area_population"].clip(lower=1000)),
            "size:magnitude": (events["magnitude"] - scale["mean"].array) / scale["std"].array,
            "size:depth": np.log1p(events["depth"].astype(float).clip(lower=0)),
            "season:sine": np.sin(angle),
            "season:cosine": np.cos(angle),
            "trend:years": points.days / 365.25,
        }
        if scene.source == "usgs":  # quakes have no calendar; a date would only name a sequence
            own |= dict.fromkeys(("season:sine", "season:cosine", "trend:years"), np.nan)
        position = pd.DataFrame(points.vectors, columns=["place:x", "place:y", "place:z"])
        return pd.DataFrame(own).astype(float).join([position, scene.context])


def _words(scene: Scene) -> pd.Series:
    """The stems in FEMA's titles. Other sources' titles are names, which say nothing of others."""
    titles = scene.events["title"].where(scene.events["source"] == "fema", "").astype(object)
    return titles.str.upper().str.findall(r"\b([A-Z]{3,5})[A-Z]*")
