"""Fitting candidates on some patients: members on inner folds, calibration and a threshold.

Each inner fold's member predicts the fold that it did not learn from. Those predictions are the
validation data, on which a candidate is calibrated, given its threshold and ranked. A new patient's
log-odds are the mean of the members'.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from phmodels.ehr.candidates import CANDIDATES
from phmodels.ehr.design import Design
from phmodels.ehr.learners import (
    Boosting,
    Labelled,
    Learner,
    Logistic,
    LogisticTfidf,
    Tree,
    cross_entropy,
)
from phmodels.ehr.network_learner import NetworkLearner
from phmodels.ehr.settings import Learning

LEARNERS: dict[str, type[Learner]] = {
    "tree": Tree,
    "gbm": Boosting,
    "logistic": Logistic,
    "tfidf": LogisticTfidf,
    "fusion": NetworkLearner,
}
_SOFTNESS = 3.0
"""Points of a questionnaire's total over which a soft label rises."""


def soften(label: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """A total of 9 is more like 10 than like 0. `margin` is the total less the cut, or NaN."""
    return np.where(np.isnan(margin), label, expit((margin + 0.5) / _SOFTNESS))


@dataclass
class Classifier:
    members: dict[str, list[Learner]]
    slope: float
    intercept: float
    threshold: float
    validation_loss: float

    def probability(self, design: Design) -> np.ndarray:
        every = [member.log_odds(design) for own in self.members.values() for member in own]
        log_odds = np.mean(every, axis=0) if every else np.zeros(len(design))
        return np.asarray(expit(self.slope * log_odds + self.intercept), float)


def fit_candidates(
    candidates: Iterable[str], data: Labelled, settings: Learning
) -> dict[str, Classifier]:
    """Candidates that share a learner share its members."""
    wanted = {name: CANDIDATES[name].learners for name in candidates}
    folds = StratifiedKFold(settings.inner_folds, shuffle=True, random_state=settings.training.seed)
    members: dict[str, list[Learner]] = {name: [] for own in wanted.values() for name in own}
    validation = {name: np.zeros(len(data.label)) for name in members}
    for index, (train, held_out) in enumerate(folds.split(data.label, data.label)):
        training = settings.training.model_copy(update={"seed": settings.training.seed + index})
        seeded, parts = (
            settings.model_copy(update={"training": training}),
            (data[train], data[held_out]),
        )
        for name, own in members.items():
            own.append(LEARNERS[name].fit(*parts, seeded))
            validation[name][held_out] = own[-1].log_odds(parts[1].design)
    return {
        name: _calibrate(
            {learner: members[learner] for learner in learners},
            sum((validation[learner] / len(learners) for learner in learners), 0 * data.target),
            data.label,
            settings.recall,
        )
        for name, learners in wanted.items()
    }


def _calibrate(
    members: dict[str, list[Learner]], log_odds: np.ndarray, label: np.ndarray, recall: float
) -> Classifier:
    """Platt scaling against the true labels, which also undoes the soft ones' shift."""
    slope, intercept = 0.0, float(logit(label.mean()))
    if members:
        fit = LogisticRegression(C=10, tol=1e-6).fit(log_odds[:, None], label)
        if fit.coef_.item() > 0:  # worse than chance is chance, not a reason to reverse the order
            slope, intercept = fit.coef_.item(), fit.intercept_.item()
    calibrated = slope * log_odds + intercept
    threshold = float(np.quantile(expit(calibrated[label]), 1 - recall))
    return Classifier(members, slope, intercept, threshold, cross_entropy(calibrated, label))
