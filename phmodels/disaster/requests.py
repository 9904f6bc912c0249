"""What the two registered models do alike with a request."""

from collections.abc import Collection, Iterator

import pandas as pd

from data_contracts.contract import Contract
from data_contracts.disaster_sources import MAJOR
from data_contracts.errors import InputError


def by_source(rows: pd.DataFrame, trained: Collection[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    if unknown := sorted(set(rows["source"]) - set(trained)):
        raise InputError(
            f"This version learned from {', '.join(trained)}, not from {', '.join(unknown)}. "
            "Load enough of that source's history, with outcomes, and refresh."
        )
    times = {
        name: pd.to_datetime(rows[name], utc=True).dt.tz_localize(None)
        for name in ("time", "began")
    }
    numbers = dict.fromkeys(("magnitude", "depth", "latitude", "longitude"), float)
    for source, own in rows.assign(**times).astype(numbers).groupby("source"):
        yield str(source), own


def made_up(contract: Contract, source: str, *dates: str) -> pd.DataFrame:
    """Events of one source for a model's example, with nothing in them of any real one."""
    event = {
        "source": source,
        "dated_to": "day",
        "event_type": "Earthquake",
        "category": MAJOR if source == "fema" else "",
        "title": "",
        "counties": "",
        "area": "USA" if source == "emdat" else "CA",
        "latitude": 35.5,
        "longitude": -119.3,
        "magnitude": 6.0,
        "is_history": False,
    }
    times = pd.to_datetime(list(dates))
    rows = pd.DataFrame({"time": times, "began": times, **event})
    return rows.assign(event_id=rows.index.astype(str)).reindex(columns=contract.names)
