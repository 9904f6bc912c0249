"""One question's estimates as arrays of location by stratum by year."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from data_contracts.places import NATION

MEMORY = 15
"""Years of history that the pooled fits look at."""

DESIGN_EFFECT = 2.0
"""How much a weighted survey's variance exceeds a simple sample's; used where limits are absent."""


@dataclass(frozen=True)
class Panel:
    """Each array is [locations, strata, years], with NaN where nothing was published."""

    locations: list[str]
    strata: list[str]
    value: np.ndarray
    standard_error: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, origin: int) -> "Panel":
        """Arrange one question's observed rows, on a full calendar that ends at `origin`."""
        first = max(rows["year"].min(), origin - MEMORY + 1)
        location, locations = pd.factorize(rows["location"], sort=True)
        stratum, strata = pd.factorize(rows["stratum_id"], sort=True)
        year = rows["year"].to_numpy() - first
        recent = year >= 0

        def arrange(values: pd.Series) -> np.ndarray:
            array = np.full((len(locations), len(strata), origin - first + 1), np.nan)
            array[location[recent], stratum[recent], year[recent]] = values.to_numpy()[recent]
            return array

        return cls(
            list(locations), list(strata), arrange(rows["value"]), arrange(standard_error(rows))
        )

    @property
    def in_pool(self) -> np.ndarray:
        """Which locations inform the shared effects: the nation would count everyone twice."""
        return np.array(self.locations) != NATION

    @property
    def series(self) -> pd.MultiIndex:
        names = ["location", "stratum_id"]
        return pd.MultiIndex.from_product([self.locations, self.strata], names=names)


def standard_error(rows: pd.DataFrame) -> pd.Series:
    """The standard error from the 95% limits, else from the sample size, else a typical one."""
    from_limits = (rows["ci_high"] - rows["ci_low"]) / 3.92
    variance = DESIGN_EFFECT * rows["value"] * (100 - rows["value"]) / rows["sample_size"]
    return from_limits.fillna(variance**0.5).fillna(2.0).clip(0.05, 50)
