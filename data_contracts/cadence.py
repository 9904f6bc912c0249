"""How far apart a panel's periods are."""

from typing import NamedTuple

from data_contracts.errors import InputError


class Cadence(NamedTuple):
    unit: str
    per_year: int
    days: float


CADENCES = {
    cadence.unit: cadence
    for cadence in (
        Cadence("week", 52, 7),
        Cadence("month", 12, 30.4375),
        Cadence("quarter", 4, 91.3125),
        Cadence("year", 1, 365.25),
    )
}


def cadence_of(days: float) -> Cadence:
    """From the usual gap between a location's dates."""
    for cadence in CADENCES.values():
        if abs(days / cadence.days - 1) < 0.15:
            return cadence
    raise InputError(
        f"The dates are mostly {days:g} day(s) apart. A panel must be weekly, monthly, quarterly "
        "or yearly: add the rows up to one of those."
    )
