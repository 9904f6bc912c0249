"""The seasonal regression, which the other learners correct, and the size of its errors."""

import torch
from torch import Tensor, nn

from phmodels.healthnet.acam import carried_forward
from phmodels.surveillance.seasons import slope
from phmodels.surveillance.windows import Lesson, Windows

_SPANS = (1, 2, 4, 8, 13, 20)
_LEVEL, _SHARED = 52, 3
_RIDGE, _ROUNDS = 0.015, 3
FEATURES = len(_SPANS) + _SHARED + 2


def filled(windows: Windows) -> Tensor:
    """The departures, [B, N, M, T], with gaps carried forward."""
    return carried_forward(windows.departures.mT)


def summaries(departures: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
    """[B, N, M, T] → the recent mean [B, N, M, 1], and features [B, N, M, FEATURES].

    They are the means over several spans less the recent one, the shortest of those averaged over
    all locations, the season now, and a constant.
    """
    recent = departures[..., -_LEVEL:].mean(-1, keepdim=True)
    own = torch.stack([departures[..., -span:].mean(-1) for span in _SPANS], -1) - recent
    reporting = (~windows.departures[:, :, -4:].isnan()).any(2)[..., None]
    shared = (own[..., :_SHARED] * reporting).sum(1, True) / reporting.sum(1, True).clamp(min=1)
    rest = [shared.expand(*own.shape[:-1], -1), windows.season[:, :, -1, :, None]]
    return recent, torch.cat([own, *rest, torch.ones_like(recent)], -1)


def _through_the_year(features: Tensor, windows: Windows) -> Tensor:
    """[B, N, M, K] → [B, N, M, 3K]: a rise in December says more than one in June."""
    cos, sin = windows.phase.T[..., None, None, None] / 2
    return torch.cat([features, features * cos, features * sin], -1)


class Regression(nn.Module):
    """One linear fit for each indicator and horizon, to squared errors in the data's own units."""

    error_weights: Tensor
    least_error: Tensor

    def __init__(self, indicators: int, horizon: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(indicators, horizon, 3 * FEATURES))
        self.season_weights = nn.Parameter(torch.zeros(indicators, horizon, 3))
        self.register_buffer("error_weights", torch.zeros(indicators, horizon, 9))
        self.register_buffer("least_error", torch.ones(indicators, horizon))

    def forward(self, departures: Tensor, windows: Windows) -> Tensor:
        recent, features = summaries(departures, windows)
        linear = torch.einsum("bnmk,mhk->bnmh", _through_the_year(features, windows), self.weights)
        calendar = _through_the_year(torch.ones_like(recent), windows)
        trust = torch.einsum("bnmk,mhk->bnmh", calendar, self.season_weights)
        return recent + linear + trust * windows.season_ahead

    @torch.no_grad()
    def fit(self, lesson: Lesson) -> None:
        """Gauss-Newton steps from the recent mean, each a weighted ridge fit."""
        windows, departures = lesson.windows, filled(lesson.windows)
        recent, features = summaries(departures, windows)
        common = _through_the_year(features, windows)
        calendar = _through_the_year(torch.ones_like(recent), windows)
        for _ in range(_ROUNDS):
            output = self(departures, windows)
            error, weight = working_errors(lesson, output)
            target = output - recent + error
            for h in range(target.shape[-1]):
                design = torch.cat([common, calendar * windows.season_ahead[..., h, None]], -1)
                noise = _mean(error[..., h].square(), weight[..., h])
                both = _ridge(design, target[..., h], weight[..., h], _RIDGE * noise)
                self.weights[:, h], self.season_weights[:, h] = both.split(3 * FEATURES, -1)
        self._fit_errors(lesson, working_errors(lesson, self(departures, windows))[0].abs())

    def likely_error(self, windows: Windows) -> Tensor:
        """[B, N, M, H], in units: more for a ragged series, an odd week, and after a silence."""
        usual = torch.einsum("bnmk,mhk->bnmh", _unrest(windows), self.error_weights)
        silent = windows.departures.mT.isnan().flip(-1).cumprod(-1).sum(-1, keepdim=True)
        horizons = torch.arange(1, usual.shape[-1] + 1)
        return usual.maximum(self.least_error) * (1 + silent / horizons).sqrt()

    def _fit_errors(self, lesson: Lesson, errors: Tensor) -> None:
        design, known = _unrest(lesson.windows), (lesson.weight > 0).float()
        for h in range(errors.shape[-1]):
            mean = _mean(errors[..., h], known[..., h])
            self.least_error[:, h] = (0.4 * mean).clamp(min=0.01)
            self.error_weights[:, h] = _ridge(design, errors[..., h], known[..., h], 0 * mean)


def working_errors(lesson: Lesson, output: Tensor) -> tuple[Tensor, Tensor]:
    """Errors in units, and weights that make their squares those of the errors in the data."""
    windows = lesson.windows
    gain = slope(windows.scaled(output), windows.logged) * windows.unit
    error = (lesson.target - windows.relative(output)) / gain
    return error.clamp(-20, 20), lesson.weight * gain.square()


def _unrest(windows: Windows) -> Tensor:
    departures = filled(windows)
    ragged = departures[..., -_SPANS[-1] :].diff(dim=-1).abs().mean(-1)
    features = torch.stack([torch.ones_like(ragged), ragged, departures[..., -1].abs()], -1)
    return _through_the_year(features, windows)


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum((0, 1)) / weight.sum((0, 1)).clamp(min=1e-12)


def _ridge(design: Tensor, target: Tensor, weight: Tensor, penalty: Tensor) -> Tensor:
    """[B, N, M, K] → [M, K]. `penalty` [M] is against a mean, not a sum, of squares."""
    x = design.flatten(0, 1).transpose(0, 1)
    share = (weight / weight.sum((0, 1)).clamp(min=1e-12)).flatten(0, 1).T
    weighed = (x * share[..., None]).mT
    gram = (weighed @ x).double() + (penalty[:, None, None] + 1e-3) * torch.eye(x.shape[-1])
    moment = weighed @ target.flatten(0, 1).T[..., None]
    solution: Tensor = torch.linalg.solve(gram, moment.double())
    return solution[..., 0].float()
