"""An earthquake catalogue on a plane, and the Poisson and ETAS baselines' likelihoods on it.

A score is the log-likelihood per event, split as EarthquakeNPP does: the density of the next
event's time (per day), and of its place given that time (per km²).
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import gamma, gammainc

from phmodels.disaster.geography import Floats, Positions


class Catalogue(NamedTuple):
    """In order of time."""

    days: Floats
    km: Floats
    """(events, 2)"""
    magnitude: Floats
    """Above the catalogue's least."""
    parts: dict[str, Positions]
    area_km2: float


class Likelihood(NamedTuple):
    time: float
    space: float


def poisson(catalogue: Catalogue, rows: Positions) -> Likelihood:
    """The constant rate of all earlier events, spread evenly over the region."""
    start, end = catalogue.days[[rows[0] - 1, rows[-1]]]
    rate = (rows[0] - 1) / (start - catalogue.days[0])
    return Likelihood(
        math.log(rate) - rate * (end - start) / len(rows), -math.log(catalogue.area_km2)
    )


class Etas:
    """The intensity is mu plus, for every earlier event of magnitude m, t days and r km away,

    k e^(a m) · e^(-t/tau) (t + c)^(-1-omega) · (r² + d e^(gamma m))^(-1-rho).
    """

    def __init__(self, catalogue: Catalogue, parameters: Mapping[str, float]) -> None:
        self.catalogue, self.omega, self.rho = catalogue, parameters["omega"], parameters["rho"]
        mu, k, self.c, self.tau, d = (
            10 ** parameters[f"log10_{n}"] for n in ("mu", "k0", "c", "tau", "d")
        )
        self.background = mu
        self.productivity = k * np.exp(parameters["a"] * catalogue.magnitude)
        self.width = d * np.exp(parameters["gamma"] * catalogue.magnitude)
        self.offspring = self.productivity * np.pi / self.rho * self.width**-self.rho
        """Productivity, integrated over the plane."""

    def likelihood(self, rows: Positions) -> Likelihood:
        """For consecutive events."""
        days, km = self.catalogue.days, self.catalogue.km
        chunks = np.split(rows, range(16, len(rows), 16))
        rate, density = np.hstack([self.intensity(days[own], km[own]) for own in chunks])
        expected = self.expected(days[rows[0] - 1], days[rows[-1]])
        return Likelihood(np.log(rate).mean() - expected / len(rows), np.log(density / rate).mean())

    def intensity(self, days: Floats, km: Floats) -> Floats:
        """(2, points): per day over the whole region, and per day and km² at the points."""
        earlier = slice(np.searchsorted(self.catalogue.days, days.max()))
        x, y, productivity, width, offspring = (
            torch.from_numpy(values[earlier]).float()
            for values in (*self.catalogue.km.T, self.productivity, self.width, self.offspring)
        )
        # Times are made relative first, since single precision cannot tell seconds in decades.
        ages = (
            torch.from_numpy(days.max() - t).float() for t in (self.catalogue.days[earlier], days)
        )
        wait = next(ages) - next(ages)[:, None]
        decay = wait.abs().add_(self.c).log_().mul_(-1 - self.omega).sub_(wait, alpha=1 / self.tau)
        decay = decay.exp_().mul_(wait > 0)
        own = torch.from_numpy(km).float()
        spread = (x - own[:, :1]).square_().add_((y - own[:, 1:]).square_()).add_(width)
        rate = decay @ offspring + self.background * self.catalogue.area_km2
        density = (
            spread.log_().mul_(-1 - self.rho).exp_().mul_(decay) @ productivity + self.background
        )
        return torch.stack([rate, density]).double().numpy()

    def expected(self, start: float, end: float) -> float:
        """The number of events between two times."""
        power = -self.omega

        def upper_gamma(time: float) -> Floats:
            # By the recurrence, which also holds where the power is negative.
            x = ((time - self.catalogue.days).clip(0) + self.c) / self.tau
            upper = gamma(power + 1) * (1 - gammainc(power + 1, x))
            return np.asarray((upper - x**power * np.exp(-x)) / power)

        share = (
            self.tau**power * math.exp(self.c / self.tau) * (upper_gamma(start) - upper_gamma(end))
        )
        return float(
            self.background * self.catalogue.area_km2 * (end - start) + self.offspring @ share
        )
