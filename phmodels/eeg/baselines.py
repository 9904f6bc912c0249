"""Band power and the Riemannian tangent space, each with a logistic regression."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from phmodels.eeg.cohort import assign_folds
from phmodels.eeg.spectra import band_power
from phmodels.eeg.windows import Windows

Classify = Callable[[Tensor], Tensor]
"""Windows [B, sites, samples] → log-probabilities [B, labels]."""

_BANDS = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}
_STRENGTHS = (1e-3, 1e-2, 1e-1, 1.0)
_SHRINKAGE = 1e-3
_MOST_WINDOWS, _FOR_THE_MEAN = 2**14, 500


def fit_band_power(windows: Windows) -> Classify:
    def features(x: Tensor) -> np.ndarray:
        return (band_power(x.double(), _BANDS).mean(2) + 1e-30).log().flatten(1).numpy()

    windows = windows.at_most(_MOST_WINDOWS)
    every = np.concatenate([features(x) for _, x in windows.batches()])
    scale = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()).fit(every)
    regression = _tuned(scale.transform(every), windows)
    return lambda x: _scores(regression, scale.transform(features(x)))


def fit_riemannian(windows: Windows) -> Classify:
    """Covariances, mapped to the tangent space at their Riemannian mean (Barachant et al. 2012)."""
    from pyriemann.tangentspace import TangentSpace

    def covariances(x: Tensor) -> np.ndarray:
        x = x.double().nan_to_num()
        floor = _SHRINKAGE * x.square().sum(-1).mean(-1)[:, None, None] * torch.eye(x.shape[1])
        return (x @ x.mT + floor).numpy()

    windows = windows.at_most(_MOST_WINDOWS)
    some = [covariances(x) for _, x in windows.at_most(_FOR_THE_MEAN).batches()]
    space = TangentSpace().fit(np.concatenate(some))
    every = np.concatenate([space.transform(covariances(x)) for _, x in windows.batches()])
    regression = _tuned(every, windows)
    return lambda x: _scores(regression, space.transform(covariances(x)))


def _tuned(features: np.ndarray, windows: Windows) -> LogisticRegression:
    """The penalty is chosen on inner folds of subjects."""
    y, weights, inner = (
        windows.targets.numpy(),
        windows.weights.numpy(),
        assign_folds(windows.rows, 3),
    )

    def fit(strength: float, rows: np.ndarray | slice) -> LogisticRegression:
        return LogisticRegression(C=strength, max_iter=300).fit(
            features[rows], y[rows], weights[rows]
        )

    def loss(strength: float) -> float:
        said = np.zeros((len(y), len(windows.labels)))
        for fold in np.unique(inner):
            said[inner == fold] = fit(strength, inner != fold).predict_proba(
                features[inner == fold]
            )
        return float(log_loss(y, said, sample_weight=weights))

    can_split = all(len(set(y[inner != fold])) == len(windows.labels) for fold in np.unique(inner))
    return fit(min(_STRENGTHS, key=loss) if can_split else _STRENGTHS[1], slice(None))


def _scores(regression: LogisticRegression, features: np.ndarray) -> Tensor:
    return torch.tensor(regression.predict_proba(features)).clamp(min=1e-30).log().float()
