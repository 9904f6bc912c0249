"""One source's events in order of time, with all that is known of each when it happens."""

import numpy as np
import pandas as pd

from data_contracts.disaster_places import FAMILIES, STATES, family_of
from data_contracts.disaster_sources import EMERGENCY, FIRE
from phmodels.disaster.geography import Floats, unit_vectors
from phmodels.disaster.graph import Mask, Pairs, Points, each_chunk, joined


def days_of(times: pd.Series) -> Floats:
    """To the millisecond, as JSON carries a time."""
    return times.to_numpy("datetime64[ms]").astype(np.int64) / 86_400_000


def in_order(events: pd.DataFrame) -> pd.DataFrame:
    return events.sort_values(["time", "event_id"]).reset_index(drop=True)


class Scene:
    def __init__(self, events: pd.DataFrame, neighbours: int) -> None:
        self.events = events = _tidied(in_order(events))
        self.source = str(events["source"].iloc[0])
        self.area, self.areas = pd.factorize(events["area"], sort=True)
        self.began = days_of(events["began"])
        self.delay = (days_of(events["time"]) - self.began).clip(0)
        self.log_delay = np.log1p(self.delay)
        self.magnitude = events["magnitude"].where(events["source"] == "usgs").to_numpy(float)
        self.kinds = {kind: (events["category"] == kind).to_numpy() for kind in (EMERGENCY, FIRE)}
        self.full: Mask = ~(self.kinds[EMERGENCY] | self.kinds[FIRE])
        """Not one of FEMA's lesser declarations, which often come before a major one."""
        self.points = Points(
            days_of(events["time"]),
            unit_vectors(events["latitude"], events["longitude"]),
            self.area,
            events["family"].map(FAMILIES.index).to_numpy(),
            np.nan_to_num(self.magnitude - 5) - self.kinds[FIRE],
        )
        links, counts = [], []
        for pairs in each_chunk(self.points, self.points):
            links.append(pairs.links(neighbours))
            counts.append(self._context(pairs))
        self.links, self.context = joined(links), pd.concat(counts, ignore_index=True)

    def _context(self, pairs: Pairs) -> pd.DataFrame:
        """Counts of earlier events, which a softmax over a few neighbours cannot take."""
        # A pandemic is declared in every state at once, and says nothing of the next flood.
        is_disease = self.points.family[pairs.index] == FAMILIES.index("health")
        counted = pairs.valid & (pairs.same_family | ~is_disease)

        def count(mask: Mask) -> Floats:
            return np.log1p((counted & mask).sum(1))

        days, km, here, own_start = pairs.days, pairs.km, pairs.same_area, pairs.own(self.began)
        emergency, fire, full = (m[pairs.index] for m in (*self.kinds.values(), self.full))
        since_start = here & (self.points.days[pairs.index] >= own_start - 7)
        incident = (np.abs(self.began[pairs.index] - own_start) <= 7) & (days < 90)
        next_door = incident & ~here & (km < 1000)
        close = pairs.valid & (km < 100) & (days < 30)
        largest = np.where(close, np.nan_to_num(self.magnitude[pairs.index]), 0).max(1)
        since_emergency = np.where(counted & since_start & emergency, days, np.inf).min(1)
        # FEMA's pace changes over the years, so a delay is also set against the last year's.
        usual = counted & full
        usual_delay = (self.log_delay[pairs.index] * usual).sum(1) / usual.sum(1).clip(1)
        relative = np.where(usual.any(1), self.log_delay[pairs.rows] - usual_delay, np.nan)
        return pd.DataFrame(
            {
                "delay:relative": relative,
                "recent:emergency_lately": np.exp(-since_emergency / 7),
                "recent:emergency_here": count(since_start & emergency).clip(max=np.log(2)),
                "recent:fires_here": count(since_start & fire & pairs.same_family),
                "recent:incident_here": count(incident & here & full),
                "recent:incident_next_door": count(next_door & full),
                "recent:emergency_next_door": count(next_door & emergency),
                "recent:year_here": count(here & full),
                "recent:month_around": count((km < 800) & (days < 30) & ~fire),
                "recent:day_close": count(close & (days < 1)),
                "recent:largest_close": np.nan_to_num(largest - self.magnitude[pairs.rows]).clip(
                    -2, 2
                ),
            }
        )


def _tidied(events: pd.DataFrame) -> pd.DataFrame:
    """FEMA's counties are added after a declaration, so the models see only its state."""
    texts = {name: events[name].astype(object).fillna("") for name in ("category", "title")}
    events = events.assign(**texts, family=events["event_type"].map(family_of))
    by_state = events["area"].isin(STATES) & (
        (events["source"] == "fema") | events["latitude"].isna()
    )
    facts = pd.DataFrame(list(STATES.values()), list(STATES)).reindex(events["area"])
    facts = facts.assign(area_population=facts["millions"] * 1e6).set_axis(events.index)
    names = ("latitude", "longitude", "area_population")
    return events.assign(**{n: events[n].astype(float).mask(by_state, facts[n]) for n in names})
