"""One stream's readings as arrays, and the windows over their past."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phmodels.anomaly.settings import AnomalySettings

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

HOUR, DAY, WEEK, YEAR = 3600, 86_400, 604_800, 31_557_600


class Series(NamedTuple):
    times: Floats
    """Seconds since 1970, rising."""
    values: Floats

    def head(self, count: int) -> "Series":
        return Series(self.times[:count], self.values[:count])


def by_stream(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each stream's rows that have a value, oldest first."""
    for name, own in rows.dropna(subset="value").groupby("stream"):
        yield str(name), own.sort_values("time")


def as_series(rows: pd.DataFrame) -> Series:
    microseconds = rows["time"].to_numpy("datetime64[us]").astype(np.int64)
    return Series(microseconds / 1e6, rows["value"].to_numpy(float))


def all_series(rows: pd.DataFrame) -> list[Series]:
    return [as_series(own) for _, own in by_stream(rows)]


def first_parts(rows: pd.DataFrame, settings: AnomalySettings) -> pd.DataFrame:
    rows = rows.dropna(subset="value").sort_values(["stream", "time"])
    streams = rows.groupby("stream")["value"]
    length = (streams.transform("size") * settings.first_share).clip(1, settings.first_points)
    return rows[streams.cumcount() + 1 <= length]


def past(values: Floats, length: int, gap: int = 1) -> Any:
    """For each reading, the window of up to `length` values that ends `gap` readings before it."""
    table = pd.Series(values) if values.ndim == 1 else pd.DataFrame(values)
    return table.shift(gap).rolling(length, min_periods=1)


def past_mean(values: Floats, length: int, gap: int = 1) -> Floats:
    return np.asarray(past(values, length, gap).mean())
