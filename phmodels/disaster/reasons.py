"""Why an event scored as it did, in words."""

from typing import Any

import numpy as np

from phmodels.disaster.features import GROUPS, Vocabulary
from phmodels.disaster.geography import Floats, Positions, arc_km
from phmodels.disaster.scene import Scene

_LEAST_EFFECT, _MOST_FEATURES, _MOST_EVENTS, _LEAST_ATTENTION = 0.1, 3, 2, 0.05


def explain(
    scene: Scene,
    vocabulary: Vocabulary,
    rows: Positions,
    effects: Floats,
    attention: Floats,
    policies: list[list[str]],
) -> list[str]:
    """`effects` is (rows, GROUPS): the log odds, less those if that group were typical."""
    records, effects = _records(scene), effects.copy()
    effects[scene.events["magnitude"].iloc[rows].isna().to_numpy(), GROUPS.index("size")] = 0
    neighbours, vectors = scene.links.neighbours[rows], scene.points.vectors
    days = scene.points.days[rows, None] - scene.points.days[neighbours]
    km, types = arc_km(vectors[rows, None], vectors[neighbours]), vocabulary.symbols["event_type"]
    strongest = np.argsort(-np.abs(effects), kind="stable")[:, :_MOST_FEATURES]
    attended = np.argsort(-attention, kind="stable")[:, :_MOST_EVENTS]
    reasons = []
    for at, row in enumerate(rows):
        event = records[row]
        named = [(effects[at, group], _phrase(GROUPS[group], event)) for group in strongest[at]]
        sections = {
            "Raised by": [phrase for effect, phrase in named if effect > _LEAST_EFFECT],
            "Lowered by": [phrase for effect, phrase in named if effect < -_LEAST_EFFECT],
            "Earlier events": [
                _earlier(records[neighbours[at, slot]], days[at, slot], km[at, slot])
                for slot in attended[at]
                if attention[at, slot] >= _LEAST_ATTENTION
            ],
            "Policy": policies[at],
            "Caution": [] if event["event_type"] in types else ["a type that was not learned from"],
        }
        text = " ".join(f"{title}: {'; '.join(own)}." for title, own in sections.items() if own)
        reasons.append(text or "Nothing sets it apart from a typical event.")
    return reasons


def _records(scene: Scene) -> list[dict[Any, Any]]:
    events = scene.events[["event_id", "event_type", "category", "area", "magnitude", "time"]]
    return events.assign(
        delay=scene.delay,
        emergency=scene.context["recent:emergency_here"] > 0,
        around=np.expm1(scene.context["recent:month_around"]).round(),
        month=scene.events["began"].dt.month_name(),
    ).to_dict("records")


def _phrase(group: str, event: dict[Any, Any]) -> str:
    match group:
        case "category":
            return f"its kind ({event['category'] or 'not given'})"
        case "type":
            return f"its type ({event['event_type']})"
        case "place":
            return f"its place ({event['area']})"
        case "delay":
            return f"declared {_days(event['delay'])} after it began"
        case "size":
            return f"its size (magnitude {event['magnitude']:g})"
        case "season":
            return f"the season ({event['month']})"
    if event["emergency"]:
        return "an emergency already declared there"
    return f"recent activity ({event['around']:.0f} in the region in 30 days)"


def _earlier(event: dict[Any, Any], days: float, km: float) -> str:
    away = f", {km:,.0f} km away" if km >= 1 else ""
    return (
        f"{event['event_id']} ({event['event_type']}, {event['area']}, {_days(days)} before{away})"
    )


def _days(days: float) -> str:
    return "under a day" if days < 1 else "1 day" if days < 1.5 else f"{days:,.0f} days"
