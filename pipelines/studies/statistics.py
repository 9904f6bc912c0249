"""Intervals over seeds, and paired tests."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import stats

Table = TypeVar("Table", pd.Series, pd.DataFrame)


def over_seeds(rows: pd.DataFrame, by: Sequence[str], scores: Sequence[str]) -> pd.DataFrame:
    """Each score's mean, and in `<score>_margin` half its 95% interval (NaN for a single seed).

    A seed's several rows, one for each fold say, are averaged first.
    """
    by_seed = rows.groupby([*by, "seed"], sort=False)[list(scores)].mean()
    seeds = by_seed.groupby(list(by), sort=False)
    return seeds.mean().join(_margin(seeds.sem(), seeds.count()).add_suffix("_margin"))


def paired(
    rows: pd.DataFrame, score: str, against: str, pairs: Sequence[str] = ("seed",)
) -> pd.DataFrame:
    """A paired t-test of each `method`'s score against one method's, on the `pairs` both have.

    Gives `difference` (its score less that of `against`), `margin` (half the 95% interval), `p`,
    and `p_holm`, which allows for the number of methods. Rows within a pair are averaged.
    """
    wide = rows.groupby([*pairs, "method"])[score].mean().unstack()[rows["method"].unique()]
    gaps = wide.drop(columns=against).sub(wide[against], axis=0)
    mean, error, count = gaps.mean(), gaps.sem(), gaps.count()
    t = (mean / error).mask((mean == 0) & (count > 1), 0)
    p = pd.Series(2 * stats.t.sf(t.abs(), count - 1), t.index)
    ranked = p.dropna().sort_values()
    holm = (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)
    columns = {"difference": mean, "margin": _margin(error, count), "p": p, "p_holm": holm}
    return pd.DataFrame(columns, mean.index)


def _margin(error: Table, count: Table) -> Table:
    return error * stats.t.ppf(0.975, count - 1)
