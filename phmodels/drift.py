"""The population stability index, between training data and what came after."""

import numpy as np
import pandas as pd
from scipy.stats import chi2

_BINS = 10
_LARGE_SHIFT = 0.25


def stability(before: pd.Series, after: pd.Series) -> tuple[float, float]:
    """The index, and its limit: a large shift, plus what chance gives such samples once in 1,000.

    Numbers fall in the deciles of `before`, and anything else in its commonest categories.
    Missing values have a bin of their own.
    """
    if before.dtype.kind in "iuf" and before.nunique() > _BINS:
        edges = np.unique(np.nanquantile(before.astype(float), np.arange(1, _BINS) / _BINS))
        bins = [np.searchsorted(edges, cells.astype(float)) for cells in (before, after)]
    else:
        common = before.value_counts().index[:_BINS].astype(object)
        bins = [common.get_indexer(pd.Index(cells, dtype=object)) + 1 for cells in (before, after)]
    counts = np.stack(
        [
            np.bincount(np.where(cells.isna(), _BINS + 1, own), minlength=_BINS + 2)
            for cells, own in zip((before, after), bins, strict=True)
        ]
    )
    smoothed = counts[:, counts.any(axis=0)] + 0.5
    old, new = smoothed / smoothed.sum(axis=1, keepdims=True)
    chance = chi2.ppf(0.999, max(1, len(old) - 1)) * (1 / len(before) + 1 / len(after))
    return float((new - old) @ np.log(new / old)), _LARGE_SHIFT + float(chance)
