import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge

from phmodels.obesity.panel import Panel
from phmodels.obesity.pooling import Multilevel, Regression, ridge
from phmodels.obesity.years import observed


@pytest.fixture
def panel(history):
    return Panel.of(observed(history[history["location"] != "US"]), 2021)


def test_the_ridge_equals_scikit_learns_on_the_full_design(panel):
    locations, strata, years = panel.value.shape
    location, stratum, year = np.indices((locations, strata, years + 1)).reshape(3, -1)
    groups = [0 * year, stratum, location, location * strata + stratum]
    columns = [np.eye(group.max() + 1)[group] for group in groups]
    time = (year - years + 1)[:, None]
    levels = [c / np.sqrt(p) for c, p in zip(columns, (1e-4, 0.01, 0.1, 0.2), strict=True)]
    slopes = [c * time / np.sqrt(p) for c, p in zip(columns, (0.01, 100, 200, 300), strict=True)]
    design = np.hstack(levels + slopes)
    known = np.isfinite(panel.value).ravel()
    weight = (0.8 ** np.arange(years)[::-1] / (panel.standard_error**2 + 0.6)).ravel()
    fit = Ridge(fit_intercept=False).fit(
        design[year < years][known], panel.value.ravel()[known], weight[known]
    )
    assert ridge(panel)[..., years].ravel() == pytest.approx(
        fit.predict(design[year == years]), abs=1e-4
    )


def test_the_posterior_equals_one_large_gaussians():
    rng = np.random.default_rng(0)
    value, variance = rng.normal(size=(3, 2, 4)), rng.uniform(0.5, 2, (3, 2, 4))
    panel = Panel(["CO", "OH", "TX"], ["FEMALE", "MALE"], value, variance**0.5)
    regression = Regression.of(panel, value, 1 / variance, centre=1.5)
    shared, own = (root @ root.T for root in rng.normal(size=(2, 11, 11)))
    posterior = regression.solve(torch.tensor(shared), torch.tensor(own))

    prior = np.kron(np.ones((3, 3)), shared) + np.kron(np.eye(3), own)
    design = np.kron(np.eye(3), regression.design[:, :4].flatten(0, 1).numpy())
    covariance = design @ prior @ design.T + np.diag(variance.ravel())
    gain = prior @ design.T @ np.linalg.inv(covariance)
    constant = (value**2 / variance + np.log(2 * np.pi * variance)).sum()
    assert posterior.mean.numpy().ravel() == pytest.approx(gain @ value.ravel())
    assert posterior.covariance[0].numpy() == pytest.approx(
        (prior - gain @ design @ prior)[:11, :11]
    )
    priors = [torch.tensor(part, requires_grad=True) for part in (shared, own, np.array(1.0))]
    assert torch.autograd.gradcheck(
        lambda s, o, noise: regression.evidence(s + s.T, o + o.T, 2 * noise), priors
    )
    assert regression.evidence(*priors).item() + constant == pytest.approx(
        -2 * multivariate_normal(cov=covariance).logpdf(value.ravel())
    )


def test_the_national_total_moves_no_states_forecast(history, panel):
    with_nation = Panel.of(observed(history), 2021)
    fits = [Multilevel(own) for own in (panel, with_nation)]
    alone, beside = (fit.forecast(fit.fit())[0] for fit in fits)
    assert beside[with_nation.in_pool] == pytest.approx(alone, abs=1e-3)
