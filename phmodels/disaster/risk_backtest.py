"""Scoring past events with models fitted on the events before them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    brier_score_loss,
    log_loss,
    precision_recall_curve,
    roc_auc_score,
)

from data_contracts.disaster_sources import FIRE
from phmodels.disaster.candidates import DETECTORS, RISK_NAIVE
from phmodels.disaster.geography import Positions
from phmodels.disaster.risk_scorer import Scorer, outlier_scores
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import DisasterSettings

LEAST_OF_EACH = 10
"""Severe events, and others, that a source needs before its test period."""
RECALL = 0.8


class Fold(NamedTuple):
    part: str
    known: Positions
    scored: Positions


def labelled(scene: Scene, settings: DisasterSettings) -> Positions:
    """Of events that were joined with their outcomes, those that can be learned from."""
    events = scene.events
    usable = events["impact"].notna() & events["settled"].astype(bool)
    usable &= ~events["event_type"].isin(settings.excluded_types)
    return np.flatnonzero(usable & (events["time"].dt.year >= settings.first_year))


def folds(scene: Scene, settings: DisasterSettings) -> list[Fold]:
    """The validation periods and then the test period; none with too little to learn from."""
    rows, time = labelled(scene, settings), scene.events["time"]
    # Fire grants are learned from, but are so rarely severe that they would flatter the scores.
    judged = rows[~scene.kinds[FIRE][rows]]
    if not len(judged):
        return []
    first, last = time[judged[0]], time[judged[-1]]
    test = pd.Timestamp(last.year + 1 - settings.test_years, 1, 1)
    if last - test > (last - first) * 0.26:
        test = time[judged[len(judged) * 3 // 4]]
    before = judged[time[judged] < test]
    if not _has_both(scene, before, LEAST_OF_EACH):
        return []
    shares = np.linspace(0.4, 1, settings.folds, endpoint=False)
    edges = [*time[before[(shares * len(before)).astype(int)]], test, last + pd.Timedelta(days=1)]
    # The reference protocol lets FEMA's training labels be known at once.
    known_at = time if scene.source == "fema" else scene.events["settles"]
    found = [
        Fold(
            "test" if start == test else "validation",
            rows[known_at[rows] < start],
            judged[time[judged].between(start, end, "left")],
        )
        for start, end in pairwise(edges)
    ]
    found = [fold for fold in found if len(fold.scored) and _has_both(scene, fold.known, 2)]
    validation = [fold.scored for fold in found if fold.part == "validation"]
    return found if validation and _has_both(scene, np.concatenate(validation), 2) else []


def _has_both(scene: Scene, rows: Positions, least: int) -> bool:
    severe = int((scene.events["impact"][rows] >= 0).sum())
    return min(severe, len(rows) - severe) >= least


def score_fold(scene: Scene, fold: Fold, settings: DisasterSettings) -> pd.DataFrame:
    scorer = Scorer.fit(scene, fold.known, settings)
    scores = {name: score[:, 0] for name, score in scorer.read(scene, fold.scored)[0].items()}
    scores |= outlier_scores(scene, scorer.vocabulary, fold.known, fold.scored, settings)
    events = scene.events.iloc[fold.scored]
    rows = events[["source", "event_id", "time"]].assign(
        part=fold.part, severe=events["impact"] >= 0
    )
    return pd.concat([rows.assign(candidate=name, score=score) for name, score in scores.items()])


def platt(rows: pd.DataFrame) -> tuple[float, float]:
    """The slope and intercept that turn scores of unseen events into probabilities."""
    score, severe = rows["score"].to_numpy(float), rows["severe"].to_numpy(bool)
    if spread := score.std():
        fitted = LogisticRegression(C=10).fit(score[:, None] / spread, severe)
        if fitted.coef_.item() > 0:
            return fitted.coef_.item() / spread, fitted.intercept_.item()
    return 1e-6, float(logit(severe.mean()))  # no skill was shown, so the score only breaks ties


def calibrated(scored: list[pd.DataFrame]) -> pd.DataFrame:
    def each() -> Iterator[pd.DataFrame]:
        for _, rows in pd.concat(scored).groupby(["source", "candidate"]):
            slope, intercept = platt(rows[rows["part"] == "validation"])
            yield rows.assign(probability=expit(slope * rows["score"] + intercept))

    return pd.concat(each(), ignore_index=True)


def ranking_scores(severe: ArrayLike, score: ArrayLike) -> dict[str, float]:
    """`precision` is at the highest threshold that finds `RECALL` of the severe events."""
    if len(np.unique(severe)) < 2:
        return dict.fromkeys(("ap", "precision", "auroc"), np.nan)
    precision, recall, _ = precision_recall_curve(severe, score)
    return {
        "ap": average_precision_score(severe, score),
        "precision": precision[recall >= RECALL][-1],
        "auroc": roc_auc_score(severe, score),
    }


def leaderboard(backtest: pd.DataFrame) -> pd.DataFrame:
    """By source and candidate, the best on validation first. Unmarked scores are the test's."""
    found = {}
    for key, rows in backtest.astype({"severe": bool}).groupby(["source", "candidate"]):
        validation, test = (rows[rows["part"] == part] for part in ("validation", "test"))
        found[key] = {
            "validation_log_loss": log_loss(validation["severe"], validation["probability"]),
            "validation_ap": average_precision_score(validation["severe"], validation["score"]),
            **ranking_scores(test["severe"], test["score"]),
            "brier": brier_score_loss(test["severe"], test["probability"], pos_label=True),
            "predicted": test["probability"].sum(),
            "severe": test["severe"].sum(),
            "events": len(test),
        }
    board = pd.DataFrame.from_dict(found, "index").rename_axis(["source", "candidate"])
    return board.sort_values(["source", "validation_log_loss"])


def validation_losses(backtest: pd.DataFrame) -> dict[str, float]:
    """Log loss as a share of the base rate's, averaged so that each source counts the same."""
    rows = backtest[(backtest["part"] == "validation") & ~backtest["candidate"].isin(DETECTORS)]
    chance = rows["probability"].where(rows["severe"].astype(bool), 1 - rows["probability"])
    loss = -chance.transform(np.log).groupby([rows["source"], rows["candidate"]]).mean().unstack()
    return {str(name): (own / loss[RISK_NAIVE]).mean() for name, own in loss.items()}
