import numpy as np
import pandas as pd
import pytest

from data_contracts.disaster import EVENTS, FIELD_NAMES
from phmodels.disaster.settings import DisasterSettings

QUICK = DisasterSettings(folds=1, trees=50, training={"epochs": 3}, salvage={"steps": 300})


@pytest.fixture(scope="session")
def events():
    """Quakes in two areas, the first three times as busy. The larger, the worse the outcome."""
    rng, count = np.random.default_rng(0), 2400
    time = pd.Timestamp("2010-01-01") + pd.to_timedelta(np.sort(rng.uniform(0, 2900, count)), "D")
    west, magnitude = rng.random(count) < 0.75, 5 + rng.exponential(0.5, count)
    rows = pd.DataFrame(
        {
            "source": "usgs",
            "event_id": [f"e{number:04}" for number in range(count)],
            "time": time.round("s"),
            "began": time.round("s"),
            "dated_to": "day",
            "event_type": "Earthquake",
            "area": np.where(west, "CA", "HTI"),
            "latitude": np.where(west, 35, 18) + rng.normal(0, 1, count),
            "longitude": np.where(west, -119, -73) + rng.normal(0, 1, count),
            "radius_km": 0.0,
            "magnitude": magnitude,
        }
    ).reindex(columns=[*EVENTS.names, *FIELD_NAMES])
    impact = magnitude - 6 + rng.normal(0, 0.3, count)
    return rows.assign(impact=impact, settled=True, settles=rows["time"], is_history=False)
