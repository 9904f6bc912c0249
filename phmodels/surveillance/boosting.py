"""Gradient boosting on what the seasonal regression gets wrong."""

import lightgbm
import torch
from torch import Tensor

from phmodels.surveillance.regression import filled, summaries, working_errors
from phmodels.surveillance.windows import Lesson, Windows

_MOST_ROWS = 100_000
_SETTINGS = {
    "learning_rate": 0.03,
    "num_leaves": 15,
    "min_data_in_leaf": 200,
    "feature_fraction": 0.7,
    "max_bin": 63,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}


def fit_booster(lesson: Lesson, linear: Tensor, trees: int, seed: int) -> lightgbm.Booster:
    """One model for all indicators and horizons."""
    error, weight = working_errors(lesson, linear)
    known = (weight > 0).nonzero()
    rows = known[torch.randperm(len(known))[:_MOST_ROWS]].unbind(1)
    features = torch.cat([part[rows] for part in _features(lesson.windows, linear)], -1)
    weight = weight[rows].sqrt()  # in full, a few peaks would decide every split
    data = lightgbm.Dataset(
        features.numpy(), error[rows].numpy(), weight=(weight / weight.mean()).numpy()
    )
    return lightgbm.train(_SETTINGS | {"seed": seed}, data, trees)


def boosted(booster: lightgbm.Booster, windows: Windows, linear: Tensor) -> Tensor:
    features = torch.cat(_features(windows, linear), -1).flatten(0, -2)
    return linear + torch.tensor(booster.predict(features.numpy())).float().reshape(linear.shape)


def _features(windows: Windows, linear: Tensor) -> list[Tensor]:
    """Views [B, N, M, H, K], to be joined along K."""
    recent, own = summaries(filled(windows), windows)
    indicators, horizons = linear.shape[2:]
    parts = [
        own[..., None, :-1],
        torch.stack([linear - recent, windows.season_ahead], -1),
        windows.phase[:, None, None, None],
        torch.arange(indicators).float()[:, None, None],
        torch.arange(horizons).float()[:, None],
    ]
    return [part.expand(*linear.shape, -1) for part in parts]
