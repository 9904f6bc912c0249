"""The earthquake likelihoods are densities: they integrate to 1."""

import numpy as np
import pytest
import torch
from scipy.integrate import trapezoid

from phmodels.disaster.etas import Catalogue, Etas, poisson
from phmodels.disaster.point_process import PARENTS, History, PointProcess, Targets
from phmodels.disaster.settings import Network
from phmodels.training import seeded

COUNT, ROW = 1300, 40
ETAS = {
    "log10_mu": -6.3, "log10_k0": -2.7, "a": 1.5, "log10_c": -2.8, "omega": -0.06,
    "log10_tau": 3.7, "log10_d": -0.8, "gamma": 1.0, "rho": 0.55,
}  # fmt: skip


@pytest.fixture(scope="module")
def catalogue():
    rng = np.random.default_rng(0)
    parts = dict(
        zip(("train", "val", "test"), np.split(np.arange(COUNT), [900, 1100]), strict=True)
    )
    days, km = rng.exponential(0.5, COUNT).cumsum(), rng.normal(0, 4, (COUNT, 2))
    return Catalogue(days, km, rng.exponential(0.45, COUNT), parts, 1e4)


@pytest.fixture(scope="module")
def history(catalogue):
    return History(catalogue, 8)


def density(history, row, days, km):
    """Of a network with every weight at random, had event `row` come at these times and places."""
    with seeded(0), torch.no_grad():
        network = PointProcess(history, Network()).eval()
        for weights in network.parameters():
            weights += 0.05 * torch.randn_like(weights)
        targets = Targets(history, np.full(len(km), row))
        targets.tensors |= {
            "day": torch.tensor(days).expand(len(km)),
            "km": torch.tensor(km).float(),
            "background": history.background(km),
        }
        parts = [network(targets[own]) for own in torch.arange(len(km)).split(2000)]
    return [
        torch.cat([part[index][0] for part in parts]).double().exp().numpy() for index in (0, 1)
    ]


@pytest.mark.parametrize("row", [ROW, COUNT - 1])
def test_the_density_in_time_integrates_to_one(history, catalogue, row):
    wait = np.geomspace(1e-8, 1e3, 1000)
    in_time, _ = density(history, row, catalogue.days[row - 1] + wait, np.zeros((len(wait), 2)))
    assert trapezoid(in_time * wait, np.log(wait)) == pytest.approx(1, abs=2e-3)


def mass_in_space(history, row, points):
    """On a grid that is fine among the events and stretches far into the kernels' tails."""
    u, step = np.linspace(-1, 1, points, retstep=True)
    axis, width = 10 * u + 0.02 * np.sinh(13 * u), (10 + 0.26 * np.cosh(13 * u)) * step
    km = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    return (
        density(history, row, history.catalogue.days[row], km)[1] @ np.outer(width, width).ravel()
    )


def test_the_density_in_space_integrates_to_one_and_to_less_once_parents_are_dropped(history):
    assert ROW < PARENTS < COUNT
    assert mass_in_space(history, ROW, 121) == pytest.approx(1, abs=0.01)
    assert 0.5 < mass_in_space(history, COUNT - 1, 81) < 1


def test_parents_are_earlier_and_counted_once(history):
    for row, parents in enumerate(history.parents.tolist()):
        known = [parent for parent in parents if parent >= 0]
        assert len(set(known)) == len(known) == min(row, PARENTS)
        assert max(known, default=-1) < row


def test_etas_against_its_formula_and_a_numerical_integral(catalogue):
    etas, (start, end) = Etas(catalogue, ETAS), catalogue.days[[ROW - 1, ROW]]
    wait, m = end - catalogue.days[:ROW], catalogue.magnitude[:ROW]
    squared = ((catalogue.km[ROW] - catalogue.km[:ROW]) ** 2).sum(1)
    in_time = 10**-2.7 * np.exp(1.5 * m - wait / 10**3.7) * (wait + 10**-2.8) ** -0.94
    by_hand = 10**-6.3 + (in_time * (squared + 10**-0.8 * np.exp(m)) ** -1.55).sum()
    assert etas.intensity(np.array([end]), catalogue.km[[ROW]])[1, 0] == pytest.approx(
        by_hand, 1e-4
    )
    days = start + np.geomspace(1e-6, end - start, 2000)
    rate = etas.intensity(days, np.zeros((len(days), 2)))[0]
    assert etas.expected(start, end) == pytest.approx(trapezoid(rate, days), 1e-3)


def test_poisson_at_the_true_rate(catalogue):
    scores = poisson(catalogue, catalogue.parts["test"])
    assert scores.time == pytest.approx(np.log(2) - 1, abs=0.15)
    assert scores.space == pytest.approx(-np.log(1e4))
