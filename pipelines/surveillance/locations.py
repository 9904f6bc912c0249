"""One name for each location: a US state gets its postal code, and any other keeps its own."""

import unicodedata
import uuid

import pyarrow as pa

from data_contracts.disaster_places import STATES
from data_contracts.places import NATION, PLACES
from pipelines.ingest.header import plain
from pipelines.storage import sql

_NAMED = {plain(text): code for code, name in PLACES.items() for text in (code, name)} | {
    "newyorkcity": "NYC",
    "nyc": "NYC",
    "unitedstates": NATION,
    "usa": NATION,
    "washingtondc": "DC",
    "usvirginislands": "VI",
    "commonwealthofthenorthernmarianaislands": "MP",
}
_NUMBERED = {state.fips: code for code, state in STATES.items()}
_TELLING = 30  # so many numbers that are all states' FIPS codes are no other country's districts


def location_codes(db: sql.Connection, rows: str, surely_states: bool = False) -> str:
    """Make a table of `place, location` for a query's `place` and `place_name`, and name it."""
    places = f"SELECT place, min(place_name) FROM ({rows}) WHERE place IS NOT NULL GROUP BY ALL"
    codes = named(dict(db.execute(places).fetchall()), surely_states)
    table = f"locations_{uuid.uuid4().hex}"
    columns = {"place": codes.keys(), "location": codes.values()}
    db.register(table, pa.table({n: pa.array(c, pa.string()) for n, c in columns.items()}))
    return table


def named(places: dict[str, str | None], surely_states: bool = False) -> dict[str, str]:
    """Each place's location, given the name that its file has beside it, if any.

    Places are taken for states only if most of them are: Georgia is also a country, and 6 is
    California only among FIPS codes.
    """
    numbers = {place: int(place) for place in places if place.isdecimal() and len(place) <= 2}
    are_fips = len(numbers) >= _TELLING and all(n in _NUMBERED for n in numbers.values())

    def state(place: str) -> str | None:
        if place not in numbers:
            return _NAMED.get(plain(unicodedata.normalize("NFKC", place)))
        code = _NUMBERED.get(numbers[place])
        return code if are_fips or code == _NAMED.get(plain(places[place])) else None

    states = {place: state(place) for place in places}
    are_states = surely_states or 2 * sum(map(bool, states.values())) > len(states)
    return {
        place: (are_states and code) or " ".join(unicodedata.normalize("NFC", place).split())
        for place, code in states.items()
    }
