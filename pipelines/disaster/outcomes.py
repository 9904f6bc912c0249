"""How events turned out, and whether that is settled enough to learn from."""

import numpy as np
import pandas as pd

from data_contracts.disaster import OUTCOMES
from data_contracts.disaster_sources import EMDAT, FEMA_COSTS
from phmodels.disaster.geography import distance_km
from phmodels.disaster.settings import Severity
from pipelines.disaster.events import Read, conformed
from pipelines.storage.tables import now

_LEAST_IMPACT = -9.0
"""Stands for the logarithm of nothing."""


def build_outcomes(read: Read, events: pd.DataFrame, severity: Severity) -> pd.DataFrame:
    fema, emdat, usgs = (events[events["source"] == name] for name in ("fema", "emdat", "usgs"))
    parts = [
        _fema(fema, read(FEMA_COSTS), severity),
        _emdat(emdat, read(EMDAT), severity),
        _usgs(usgs, severity),
    ]
    for part in parts:
        part["severe"] = (part["impact"] >= 0).astype("boolean").mask(part["impact"].isna())
    return conformed(OUTCOMES, parts)


def _fema(events: pd.DataFrame, costs: pd.DataFrame, severity: Severity) -> pd.DataFrame:
    """The cost is the sum of the programmes that report one, and unknown if none does."""
    cost = costs[["households", "public_assistance", "mitigation"]].sum(axis=1, min_count=1)
    known = pd.DataFrame({"event_id": costs["disaster_number"].astype(str), "cost": cost})
    rows = events[["source", "event_id", "time"]].merge(known, "left")
    rows["impact"] = _impact(rows["cost"], severity.cost)
    return _settling(rows, severity.cost_years * 365.25, costs["last_refresh"].max())


def _emdat(events: pd.DataFrame, table: pd.DataFrame, severity: Severity) -> pd.DataFrame:
    known = table[["deaths", "affected"]].assign(event_id=table["disaster_number"])
    rows = events[["source", "event_id", "time"]].merge(known, "left")
    deaths, affected = (_impact(rows[n], getattr(severity, n)) for n in ("deaths", "affected"))
    rows["impact"] = np.fmax(deaths, affected)
    if severity.needs_both:
        rows["impact"] = rows["impact"].where((rows["impact"] >= 0) | (deaths + affected).notna())
    return _settling(rows, severity.emdat_days, table["last_update"].max())


def _usgs(events: pd.DataFrame, severity: Severity) -> pd.DataFrame:
    """A catalogue has no impacts, so the outcome is the largest shock that follows nearby."""
    events = events.sort_values("time")
    time, y, x, magnitude = (
        events[name].to_numpy() for name in ("time", "latitude", "longitude", "magnitude")
    )
    window = np.timedelta64(round(severity.follower_days * 86_400), "s")
    follower = np.full(len(events), np.nan)
    # Smaller shocks than this count as none, which keeps a dense catalogue quick.
    for shock in np.flatnonzero(magnitude >= severity.follower - 2):
        before = slice(*np.searchsorted(time, [time[shock] - window, time[shock]]))
        near = distance_km(y[shock], x[shock], y[before], x[before]) <= severity.follower_km
        follower[before] = np.fmax(follower[before], np.where(near, magnitude[shock], np.nan))
    rows = events[["source", "event_id", "time"]].assign(follower=follower)
    rows["impact"] = (rows["follower"] - severity.follower).fillna(_LEAST_IMPACT)
    rows = _settling(rows, severity.follower_days, events["time"].max())
    return rows.assign(impact=rows["impact"].where(rows["settled"] | (rows["impact"] >= 0)))


def _impact(outcome: pd.Series, threshold: float) -> pd.Series:
    return pd.Series(np.log10((outcome / threshold).clip(lower=10**_LEAST_IMPACT)))


def _settling(rows: pd.DataFrame, days: float, as_of: pd.Timestamp) -> pd.DataFrame:
    """A file that does not say when it was written is taken to be today's."""
    settles = rows["time"] + pd.Timedelta(days=days)
    return rows.assign(settles=settles, settled=settles <= (now() if pd.isna(as_of) else as_of))
