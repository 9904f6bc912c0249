"""Forecasts that pool a noisy series with its state, its stratum and the nation.

Both methods fit the same regression. A location's coefficients are a level and a slope for each
stratum and a shift for each year; each is a part shared by all locations plus the location's own.

    value[l, s, t] = level[l, s] + slope[l, s] · t + shift[l, t] + sampling noise

The pooled ridge has fixed penalties. The multilevel model works on the logit scale and learns its
penalties, as prior covariances, by maximising the marginal likelihood.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from data_contracts.brfss import STRATUM_IDS
from data_contracts.obesity import HORIZONS
from phmodels.obesity.panel import Panel

AHEAD = max(HORIZONS)
Priors = dict[str, Tensor]

_LOGIT_SCALE = 21.0  # near 30%, one unit of the scaled logit is one percentage point
_TYPICAL = {
    "national_slope": 0.5, "national_drift": 0.2, "stratum_slope": 0.08,
    "state_level": 3.3, "state_slope": 0.07, "state_drift": 0.5, "state_shock": 0.7,
    "series_level": 1.5, "series_slope": 0.06, "noise": 1.0,
}  # fmt: skip
"""Standard deviations, in points, that the multilevel fit starts from and is drawn toward."""


class Posterior(NamedTuple):
    mean: Tensor  # [locations, coefficients]
    covariance: Tensor  # [locations, coefficients, coefficients]


@dataclass(frozen=True)
class Regression:
    """The design and each location's sufficient statistics."""

    design: Tensor  # [strata, years + AHEAD, coefficients]
    gram: Tensor  # [locations, coefficients, coefficients]
    moment: Tensor  # [locations, coefficients]
    in_pool: Tensor  # [locations]

    @classmethod
    def of(cls, panel: Panel, value: np.ndarray, weight: np.ndarray, centre: float) -> "Regression":
        _, strata, years = value.shape
        stratum = torch.eye(strata).double()[:, None].expand(-1, years + AHEAD, -1)
        year = torch.eye(years + AHEAD).double().expand(strata, -1, -1)
        time = torch.arange(years + AHEAD)[:, None] - centre
        design = torch.cat([stratum, stratum * time, year], dim=-1)
        past = design[:, :years].flatten(0, 1)
        weighted = past.T * torch.from_numpy(np.nan_to_num(weight)).flatten(1)[:, None]
        moment = weighted @ torch.from_numpy(np.nan_to_num(value)).flatten(1)[..., None]
        return cls(design, weighted @ past, moment[..., 0], torch.from_numpy(panel.in_pool))

    def solve(self, shared: Tensor, own: Tensor, noise: Tensor | float = 1.0) -> Posterior:
        """Integrate out each location's own part, solve for the shared part, and put them back."""
        parts = Elimination(self, shared, own, noise)
        own_covariance = parts.left @ own
        mean = parts.left @ parts.shared_mean + own_covariance @ parts.moment
        covariance = own_covariance + parts.left @ parts.shared_covariance @ parts.left.mT
        return Posterior(mean[..., 0], covariance)

    def evidence(self, shared: Tensor, own: Tensor, noise: Tensor) -> Tensor:
        """-2 log likelihood, less the terms that hold no prior.

        Its gradient is written out, at a third of autograd's cost. For a prior covariance it is
        X'V⁻¹X - rr', where r = X'V⁻¹y; the noise's follows from scaling all three together.
        """
        with torch.no_grad():
            parts, used = Elimination(self, shared, own, noise), self.in_pool
            gram, moment = parts.marginal_gram[used], parts.marginal_moment[used]
            explained = (parts.moment[used] * (own @ moment)).sum()
            explained += (moment.sum(0) * parts.shared_mean).sum()
            value = parts.own_logdet[used].sum() + parts.shared_logdet - explained
            r, pooled = (moment - gram @ parts.shared_mean)[..., 0], gram.sum(0)
            through_shared = gram.flatten(0, 1).T @ (parts.shared_covariance @ gram).flatten(0, 1)
            by_own = pooled - through_shared - r.T @ r
            by_shared = pooled - pooled @ parts.shared_covariance @ pooled
            by_shared -= r.sum(0).outer(r.sum(0))
        linear = (by_own * own).sum() + (by_shared * shared).sum()
        linear = linear + (explained - linear.detach()) * noise.log()
        return value + linear - linear.detach()

    def fitted(self, posterior: Posterior) -> np.ndarray:
        return torch.einsum("stp,lp->lst", self.design, posterior.mean).numpy()


class Elimination:
    """A regression with each location's own coefficients integrated out."""

    def __init__(
        self, regression: Regression, shared: Tensor, own: Tensor, noise: Tensor | float
    ) -> None:
        gram, self.moment = regression.gram / noise, regression.moment[..., None] / noise
        identity = torch.eye(len(shared)).double()
        factors, pivots = torch.linalg.lu_factor(identity + own @ gram)
        self.own_logdet = factors.diagonal(dim1=1, dim2=2).abs().log().sum(1)
        # The share of a coefficient that is not the own part.
        self.left = torch.linalg.lu_solve(factors, pivots, identity.expand_as(gram))
        self.marginal_gram, self.marginal_moment = gram @ self.left, self.left.mT @ self.moment
        system = identity + shared @ self.marginal_gram[regression.in_pool].sum(0)
        self.shared_logdet = system.logdet()
        self.shared_covariance = torch.linalg.solve(system, shared)
        self.shared_mean = self.shared_covariance @ self.marginal_moment[regression.in_pool].sum(0)


def ridge(panel: Panel) -> np.ndarray:
    """The pooled ridge's fit and forecasts, [locations, strata, years + AHEAD]."""
    _, strata, years = panel.value.shape
    weight = 0.8 ** np.arange(years)[::-1] / (panel.standard_error**2 + 0.6)
    regression = Regression.of(panel, panel.value, weight, centre=years - 1)
    each, no_shift = torch.eye(strata).double(), torch.zeros(years + AHEAD, years + AHEAD)
    # Variances are the inverse penalties; adding a number gives all strata a common effect.
    shared = torch.block_diag(100 * each + 1e4, each / 100 + 100, no_shift)
    own = torch.block_diag(each / 0.2 + 10, each / 300 + 1 / 200, no_shift)
    return regression.fitted(regression.solve(shared, own))


class Multilevel:
    """The multilevel model of one panel."""

    def __init__(self, panel: Panel) -> None:
        share = np.clip(panel.value / 100, 0.005, 0.995)
        self.logit = _LOGIT_SCALE * np.log(share / (1 - share))
        error = np.log(panel.standard_error / _points_per_unit(share))
        # A published error is itself noisy, so it is drawn halfway to its series' usual one.
        self.variance = np.exp(error + _mean_by_series(error, 1.0)[..., None])
        self.next_variance = np.exp(2 * _mean_by_series(error, 0.5))[..., None]
        self.years = self.logit.shape[-1]
        self.strata = [STRATUM_IDS.index(stratum) for stratum in panel.strata]
        self.regression = Regression.of(panel, self.logit, 1 / self.variance, (self.years - 1) / 2)

    def fit(self) -> Priors:
        """Learn the priors. Each is held as its departure from `_TYPICAL`, and drawn toward it."""
        strata = len(STRATUM_IDS)
        contrasts = torch.randn(strata, 3, generator=torch.Generator().manual_seed(0)) / 5
        start = {
            "scales": torch.zeros(len(_TYPICAL)),
            "loadings": torch.zeros(strata),
            "series_levels": torch.zeros(strata),
            "contrasts": contrasts,
        }
        priors = {name: tensor.double().requires_grad_() for name, tensor in start.items()}
        squares = (self.logit**2 / self.variance)[self.regression.in_pool.numpy()]
        total, count = float(np.nansum(squares)), int(np.isfinite(squares).sum())
        optimizer = torch.optim.LBFGS(priors.values(), max_iter=40, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimizer.zero_grad()
            shared, own, noise = self._covariances(priors)
            evidence = self.regression.evidence(shared, own, noise)
            pull = sum(tensor.square().sum() for tensor in priors.values())
            value = (evidence + total / noise + count * noise.log() + pull) / (count + 1)
            value.backward()
            return value

        optimizer.step(loss)
        return {name: tensor.detach() for name, tensor in priors.items()}

    def forecast(self, priors: Priors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Forecasts and their standard deviations, [locations, strata, AHEAD]; and the last fit."""
        shared, own, noise = self._covariances(priors)
        # The nation has levels of its own, but its changes are an average of many states'.
        changes = torch.arange(len(own)) >= len(self.strata)
        scale = torch.where(~self.regression.in_pool[:, None] & changes, 0.25, 1.0)
        posterior = self.regression.solve(shared, scale[:, None] * own * scale[..., None], noise)
        future = self.regression.design[:, self.years :]
        variance = ((future @ posterior.covariance[:, None]) * future).sum(-1).numpy()
        logit = self.regression.fitted(posterior)[..., self.years - 1 :]
        share = 1 / (1 + np.exp(-logit / _LOGIT_SCALE))
        spread = np.sqrt(variance + noise.item() * self.next_variance)
        return 100 * share[..., 1:], spread * _points_per_unit(share[..., 1:]), 100 * share[..., 0]

    def _covariances(self, priors: Priors) -> tuple[Tensor, Tensor, Tensor]:
        """The prior covariances of the shared and the own coefficients, and the noise's factor."""
        typical = torch.tensor(list(_TYPICAL.values()))
        v = dict(zip(_TYPICAL, (typical * (priors["scales"] / 2).exp()) ** 2, strict=True))
        each = torch.eye(len(self.strata)).double()
        year = torch.arange(self.years + AHEAD).double()
        drift = torch.exp(-(year[:, None] - year).abs() / 5)
        # Strata follow their state to different degrees, and depart from it together: a state
        # with a steep gradient by income has one by education too.
        loadings = 1 + 0.3 * priors["loadings"][self.strata]
        contrasts = priors["contrasts"][self.strata]
        levels = (
            v["state_level"] * loadings[:, None] * loadings
            + contrasts @ contrasts.T
            + v["series_level"] * priors["series_levels"][self.strata].exp().diag()
        )
        shared = torch.block_diag(
            50 * each + 1000,
            v["stratum_slope"] * each + v["national_slope"],
            v["national_drift"] * drift,
        )
        own = torch.block_diag(
            levels,
            v["series_slope"] * each + v["state_slope"],
            v["state_drift"] * drift + v["state_shock"] * torch.eye(len(year)),
        )
        return shared, own, v["noise"]


def _points_per_unit(share: np.ndarray) -> np.ndarray:
    return 100 * share * (1 - share) / _LOGIT_SCALE


def _mean_by_series(log_error: np.ndarray, decay: float) -> np.ndarray:
    """Average over years, each older year counting `decay` times the next."""
    weight = np.isfinite(log_error) * decay ** np.arange(log_error.shape[-1])[::-1]
    unseen = 1e-9  # a series with no recent value is taken to be as noisy as the smallest samples
    return (np.nansum(log_error * weight, -1) + unseen * np.log(7)) / (weight.sum(-1) + unseen)
