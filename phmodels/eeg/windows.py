"""Labelled windows in a file, read a batch at a time, so that a cohort need not fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from data_contracts.eeg import FEWEST_SITES, WINDOW_SECONDS
from phmodels.eeg.cleaning import SAMPLES

_AT_ONCE = 128


@dataclass(frozen=True)
class Windows:
    file: Path
    """Each window's [sites, SAMPLES] as float32, one after the other."""
    sites: tuple[str, ...]
    labels: tuple[str, ...]
    rows: pd.DataFrame
    """`signal, start, subject, group, fold, label, context`, the `sites` that may be read, `place`
    in the file, and `next`: the place of the window that follows with no gap, or else its own."""

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, chosen: pd.Series | np.ndarray) -> Self:
        return replace(self, rows=self.rows[chosen])

    def at_most(self, count: int) -> Self:
        """An even sample, for a method that holds all its windows' features in memory."""
        return self.where(np.random.default_rng(0).permutation(len(self)) < count)

    def evened(self) -> Self:
        """Each window also loses the sites that a random window of each other label lacks.

        A channel that one clinic's cap has and another's lacks would give the label away. After
        this, every label's windows lack the same sites equally often.
        """
        kept, random = self.present.copy(), np.random.default_rng(0)
        for label in self.targets.unique():
            own = (self.targets == label).numpy()
            chances = self.weights.numpy()[own].astype(float)
            kept[~own] &= random.choice(self.present[own], (~own).sum(), p=chances / chances.sum())
        rows = self.rows.assign(sites=[" ".join(compress(self.sites, own)) for own in kept])
        return replace(self, rows=rows[kept.sum(1) >= FEWEST_SITES])

    @cached_property
    def present(self) -> np.ndarray:
        """[windows, sites]"""
        montage, names = pd.factorize(self.rows["sites"])
        return np.array([np.isin(self.sites, own.split()) for own in names])[montage]

    @cached_property
    def targets(self) -> Tensor:
        return torch.tensor(pd.Index(self.labels).get_indexer(pd.Index(self.rows["label"])))

    @cached_property
    def weights(self) -> Tensor:
        """Every label counts the same, and within it every subject, however long recorded."""
        own = self.rows.groupby(["label", "group"])["place"].transform("size")
        subjects = self.rows.groupby("label")["group"].transform("nunique")
        weights = torch.tensor(1 / (own * subjects).to_numpy(), dtype=torch.float32)
        return weights / weights.mean()

    def read(self, positions: Tensor | Sequence[int], column: str = "place") -> Tensor:
        """[n, sites, SAMPLES], NaN for a site that is missing."""
        places = self.rows[column].to_numpy()[np.asarray(positions)]
        batch = np.empty((len(places), len(self.sites), SAMPLES), np.float32)
        with self.file.open("rb", buffering=0) as stream:
            for window, place in zip(batch, places, strict=True):
                stream.seek(int(place) * window.nbytes)
                stream.readinto(window.data)
        batch[~self.present[np.asarray(positions)]] = np.nan
        return torch.from_numpy(batch)

    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        """All windows in order: positions, and their samples."""
        for positions in torch.arange(len(self)).split(_AT_ONCE):
            yield positions, self.read(positions)


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Give rows that are in the file's order their `place` and `next`, and sort them by time."""
    rows = rows.assign(place=np.arange(len(rows))).sort_values(["signal", "start"])
    after = rows.groupby("signal")[["start", "place"]].shift(-1)
    following = after["place"].where(after["start"] == rows["start"] + WINDOW_SECONDS)
    return rows.assign(next=following.fillna(rows["place"]).astype(int)).reset_index(drop=True)
