"""The magnitude from which an earthquake catalogue is whole in every year.

Pulls with different least magnitudes can share a table. A year with smaller shocks than the others
would look like a swarm, so the models see only what every year has.
"""

import pandas as pd

_ENOUGH_TO_TELL = 200


def least_magnitude(events: pd.DataFrame) -> float:
    """The highest of the years' least magnitudes; -inf if no year has enough events to show one."""
    quakes = events[events["source"] == "usgs"]
    years = quakes["magnitude"].groupby(quakes["time"].dt.year)
    floors = years.min()[years.count() >= _ENOUGH_TO_TELL]
    return float(floors.max()) if len(floors) else float("-inf")


def from_magnitude(events: pd.DataFrame, least: float) -> pd.DataFrame:
    return events[~((events["source"] == "usgs") & (events["magnitude"] < least))]
