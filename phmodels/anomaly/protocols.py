"""Scoring against labels: the Numenta Anomaly Benchmark's rules, and weekly outbreak flags."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, precision_recall_curve

from phmodels.anomaly.series import Floats

Windows = Mapping[str, Sequence[tuple[pd.Timestamp, pd.Timestamp]]]

FALSE_ALARM_COST = 0.11
"""In NAB's standard profile, where a window found earns up to 1 and one missed costs 1."""
FIRST_WEEK = 27


def nab_scores(scored: pd.DataFrame, windows: Windows) -> dict[str, float]:
    """NAB's score of `stream, time, score, alert` rows: at the one best threshold for all
    streams, as NAB reports it, and for the alerts as they were raised.
    """
    points = pd.concat(
        _weighted(rows.sort_values("time"), windows[str(name)])
        for name, rows in scored.groupby("stream")
    )
    inside = points["window"] >= 0
    count = len(points.loc[inside, ["stream", "window"]].drop_duplicates())

    def totals(rows: pd.DataFrame) -> pd.Series:
        """The normalised score as each row in turn becomes a detection."""
        found = rows[rows["window"] >= 0]
        keys = [found["stream"], found["window"]]
        best = found["weight"].groupby(keys).cummax()
        gains = rows["weight"].copy()
        gains[best.index] = best - best.groupby(keys).shift(fill_value=-1.0)
        return 100 * gains.cumsum() / (2 * count)

    points = points.sort_values("score", ascending=False, ignore_index=True)
    by_threshold = totals(points).groupby(points["score"]).last()
    above, alerts = points[points["score"] >= by_threshold.idxmax()], points[points["alert"]]
    return {
        "nab": max(by_threshold.max(), 0.0),
        "windows_found": len(above[above["window"] >= 0].groupby(["stream", "window"])),
        "false_alarms": int((above["window"] < 0).sum()),
        "nab_of_alerts": totals(alerts).iloc[-1] if len(alerts) else 0.0,
    }


def _sigmoid(position: Floats) -> Floats:
    return np.where(position > 3, -1.0, -np.tanh(2.5 * position))


def _weighted(
    rows: pd.DataFrame, windows: Sequence[tuple[pd.Timestamp, pd.Timestamp]]
) -> pd.DataFrame:
    """The readings after the probation, each with its window and its worth as a detection."""
    at = np.arange(len(rows))
    weight, window = np.full(len(rows), -FALSE_ALARM_COST), np.full(len(rows), -1)
    for number, limits in enumerate(sorted(windows)):
        inside = at[rows["time"].between(*limits)]
        if len(inside):
            last, width = inside[-1], len(inside)
            weight[inside] = _sigmoid((inside - last - 1) / width) / np.tanh(2.5)
            after = at[last + 1 :] - last
            weight[last + 1 :] = FALSE_ALARM_COST * _sigmoid(after / max(width - 1, 1))
            window[inside] = number
    probation = min(int(0.15 * len(rows)), 750)
    return rows.assign(weight=weight, window=window).iloc[probation:]


def judged_weeks(scored: pd.DataFrame) -> pd.DataFrame:
    ordered = scored.sort_values(["stream", "time"])
    return ordered[ordered.groupby("stream").cumcount() + 1 >= FIRST_WEEK]


def outbreak_scores(scored: pd.DataFrame, recall: float) -> dict[str, float]:
    """Score `stream, time, score, alert, outbreak` rows week by week. False alarms are counted
    at the highest threshold that reaches `recall`, and for the alerts as they were raised.
    """
    weeks = judged_weeks(scored)
    truth, score, alert = weeks["outbreak"].astype(bool), weeks["score"], weeks["alert"]
    _, recalls, thresholds = precision_recall_curve(truth, score)
    threshold = thresholds[recalls[:-1] >= recall - 1e-9].max()
    return {
        "ap": float(average_precision_score(truth, score)),
        "false_alarms": int(((score >= threshold) & ~truth).sum()),
        "recall_of_alerts": float(alert[truth].mean()),
        "false_alerts": int((alert & ~truth).sum()),
    }
