"""What the learners read and learn: each series' last few feature rows, as arrays."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from data_contracts.brfss import STRATUM_IDS
from data_contracts.obesity import HORIZONS, INDICATORS, ROTATING, SERIES

LEVELS = ["lag_1", "lag_2", "mean_3", "mean_5"]
OWN = [*LEVELS, "diff_1", "diff_2", "sample_size", "interval_width"]
YEARLY = [*OWN, *(f"{name}_surprise" for name in INDICATORS)]
SPARSE = [f"{name}_surprise" for name in ROTATING]
CONTEXT = ["multilevel_1", "spread_1", *(f"{name}_excess" for name in INDICATORS)]


@dataclass(frozen=True)
class Windows:
    rows: pd.DataFrame
    """The newest feature row of each window."""
    yearly: np.ndarray
    """[rows, years, YEARLY + SPARSE], oldest year first."""
    context: np.ndarray
    """[rows, CONTEXT]."""
    stratum: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, features: pd.DataFrame, years: int) -> Self:
        """Levels are taken relative to the forecast that is being corrected."""
        yearly = stacked(rows, features, years, [*YEARLY, *SPARSE])
        yearly[..., : len(LEVELS)] -= rows["multilevel_1"].to_numpy()[:, None, None]
        return cls(rows, yearly, rows[CONTEXT].to_numpy(float), stratum_codes(rows))

    def __getitem__(self, chosen: np.ndarray) -> Self:
        arrays = self.yearly[chosen], self.context[chosen], self.stratum[chosen]
        return type(self)(self.rows[chosen], *arrays)


class Lessons(NamedTuple):
    windows: Windows
    target: np.ndarray
    """[rows, horizons], NaN where unknown."""
    weight: np.ndarray

    @classmethod
    def of(cls, features: pd.DataFrame, known: pd.DataFrame, years: int) -> Self:
        """The multilevel model's errors on the `known` values, the precise ones weighted more.

        A year's nationwide surprise cannot be foreseen, so it is taken out; left in, a learner
        would memorise years.
        """
        actual = np.column_stack([shifted(known, features, h - 1)["value"] for h in HORIZONS])
        error = pd.DataFrame(actual - ahead(features, "multilevel"))
        error -= error.groupby(features["year"].to_numpy()).transform("median")
        labelled = error.notna().any(axis=1).to_numpy()
        rows, target = features[labelled], error.to_numpy()[labelled]
        weight = np.isfinite(target) / ahead(rows, "spread")
        return cls(Windows.of(rows, features, years), target, weight)


def ahead(rows: pd.DataFrame, name: str) -> np.ndarray:
    """[rows, horizons] of a feature, whether it has one column or a column per horizon."""
    return rows[[name if name in rows else f"{name}_{horizon}" for horizon in HORIZONS]].to_numpy()


def shifted(table: pd.DataFrame, rows: pd.DataFrame, years: int) -> pd.DataFrame:
    """For each of `rows`, its series' row in `table` so many years later; NaN if there is none."""
    wanted = rows[[*SERIES]].assign(year=rows["year"] + years)
    return wanted.merge(table, how="left", on=[*SERIES, "year"])


def stacked(rows: pd.DataFrame, table: pd.DataFrame, years: int, names: list[str]) -> np.ndarray:
    """[rows, years, names] of the rows of `table` that lead up to each of `rows`."""
    table = table[[*SERIES, "year", *names]].assign(sample_size=np.log1p(table["sample_size"]))
    steps = [shifted(table, rows, step)[names].to_numpy(float) for step in range(1 - years, 1)]
    return np.stack(steps, axis=1)


def stratum_codes(rows: pd.DataFrame) -> np.ndarray:
    return pd.Index(STRATUM_IDS).get_indexer(pd.Index(rows["stratum_id"]))
