"""Rough facts about the states and territories that FEMA serves, and families of hazards."""

from typing import NamedTuple


class State(NamedTuple):
    fips: int
    latitude: float
    longitude: float
    """With the latitude, about the centre of population."""
    millions: float
    """Of people, in about 2010."""
    radius_km: float
    """Of a circle with about the state's area."""


_STATES = {
    "AL": (1, 33.0, -86.8, 4.8, 210), "AK": (2, 61.4, -148.9, 0.71, 700),
    "AZ": (4, 33.4, -111.9, 6.4, 310), "AR": (5, 35.1, -92.7, 2.9, 210),
    "CA": (6, 35.5, -119.3, 37.0, 370), "CO": (8, 39.5, -105.2, 5.0, 290),
    "CT": (9, 41.5, -72.9, 3.6, 70), "DE": (10, 39.4, -75.6, 0.9, 45),
    "DC": (11, 38.9, -77.0, 0.6, 10), "FL": (12, 27.8, -81.6, 19.0, 230),
    "GA": (13, 33.4, -83.9, 9.7, 220), "HI": (15, 21.1, -157.5, 1.4, 250),
    "ID": (16, 44.2, -115.2, 1.6, 260), "IL": (17, 41.3, -88.4, 13.0, 220),
    "IN": (18, 40.1, -86.3, 6.5, 170), "IA": (19, 41.9, -93.0, 3.0, 220),
    "KS": (20, 38.5, -96.5, 2.9, 260), "KY": (21, 37.8, -85.2, 4.3, 180),
    "LA": (22, 30.7, -91.5, 4.5, 210), "ME": (23, 44.3, -69.7, 1.3, 170),
    "MD": (24, 39.1, -76.8, 5.8, 100), "MA": (25, 42.3, -71.4, 6.5, 90),
    "MI": (26, 42.9, -84.2, 9.9, 280), "MN": (27, 45.2, -93.6, 5.3, 270),
    "MS": (28, 32.6, -89.6, 3.0, 200), "MO": (29, 38.4, -92.2, 6.0, 240),
    "MT": (30, 46.8, -111.3, 0.99, 350), "NE": (31, 41.2, -97.3, 1.8, 250),
    "NV": (32, 37.0, -116.2, 2.7, 300), "NH": (33, 43.2, -71.5, 1.3, 90),
    "NJ": (34, 40.4, -74.4, 8.8, 85), "NM": (35, 34.6, -106.4, 2.1, 320),
    "NY": (36, 41.5, -74.6, 19.0, 210), "NC": (37, 35.5, -79.7, 9.5, 210),
    "ND": (38, 47.3, -99.3, 0.67, 240), "OH": (39, 40.5, -82.8, 12.0, 190),
    "OK": (40, 35.6, -96.8, 3.8, 240), "OR": (41, 44.7, -122.6, 3.8, 280),
    "PA": (42, 40.5, -77.0, 13.0, 190), "RI": (44, 41.8, -71.5, 1.1, 35),
    "SC": (45, 34.0, -81.0, 4.6, 160), "SD": (46, 44.0, -99.0, 0.81, 250),
    "TN": (47, 35.8, -86.4, 6.3, 190), "TX": (48, 30.9, -97.4, 25.0, 470),
    "UT": (49, 40.4, -111.9, 2.8, 260), "VT": (50, 44.1, -72.8, 0.63, 90),
    "VA": (51, 37.8, -77.8, 8.0, 190), "WA": (53, 47.3, -121.6, 6.7, 240),
    "WV": (54, 38.8, -80.7, 1.9, 140), "WI": (55, 43.7, -89.0, 5.7, 230),
    "WY": (56, 42.7, -107.0, 0.56, 280), "AS": (60, -14.3, -170.7, 0.056, 30),
    "FM": (64, 6.9, 158.2, 0.1, 700), "GU": (66, 13.5, 144.8, 0.16, 25),
    "MH": (68, 7.1, 171.2, 0.053, 400), "MP": (69, 15.2, 145.7, 0.054, 100),
    "PW": (70, 7.4, 134.5, 0.02, 50), "PR": (72, 18.3, -66.3, 3.7, 80),
    "VI": (78, 18.0, -64.8, 0.11, 50),
}  # fmt: skip
STATES = {code: State(*facts) for code, facts in _STATES.items()}

_FAMILIES = {
    "cyclone": ("hurricane", "typhoon", "tropical", "coastal storm"),
    "winter": ("winter", "snow", "ice storm", "freez"),
    "storm": ("storm", "tornado", "wind"),
    "flood": ("flood", "levee"),
    "fire": ("fire",),
    "ground": ("quake", "tsunami", "volcan", "slide", "mass movement"),
    "climate": ("drought", "temperature"),
    "health": ("biological", "epidemic", "infestation"),
}
FAMILIES = (*_FAMILIES, "other")


def family_of(event_type: str) -> str:
    """Publishers add types, as FEMA did Tropical Storm; a family says what a new one is like."""
    name = event_type.lower()
    found = (family for family, words in _FAMILIES.items() if any(word in name for word in words))
    return next(found, "other")
