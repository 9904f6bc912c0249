"""Choosing a detector with no labels: by how it ranks anomalies injected into normal readings."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from data_contracts.anomaly import TRIALS
from phmodels.anomaly.alerts import allowed_rate
from phmodels.anomaly.features import Context
from phmodels.anomaly.generate import Anomaly, inject, normal_streams
from phmodels.anomaly.lessons import WARM_UP, Lessons, usable
from phmodels.anomaly.model import StreamModel
from phmodels.anomaly.series import Series
from phmodels.anomaly.settings import AnomalySettings

NORMAL = "normal"
_FITTED_SHARE, _OWN_ANOMALIES = 0.6, 100


class Case(NamedTuple):
    origin: str
    context: Context
    first: int
    """The first reading that counts."""
    anomalies: list[Anomaly]


class Trials:
    """Detectors are fitted on the beginning of each first part. Anomalies go into the rest of it,
    and into new made-up streams, which are long enough to try a detector's memory.
    """

    def __init__(self, starts: Sequence[Series], settings: AnomalySettings) -> None:
        self.starts, self.settings = starts, settings
        self.fitted = [series.head(_cut(series)) for series in starts]

    def lessons(self, settings: AnomalySettings) -> Lessons:
        return Lessons(self.fitted, settings)

    @cached_property
    def cases(self) -> list[Case]:
        # The cases are the same whatever a detector's seed.
        random, own = np.random.default_rng([0, 4]), usable(self.starts, 2 * WARM_UP)
        copies = min(6, -(-_OWN_ANOMALIES // max(len(own), 1)))
        made_up = normal_streams(self.settings.generated_streams // 2, random)
        plans = [("own", series, _cut(series)) for series in own * copies]
        plans += [("generated", series, len(series.values) // 7) for series in made_up]
        cases = []
        for origin, clean, first in plans:
            series, anomalies = inject(clean, first, 2500, random)
            context = Context(series, self.settings.network.window)
            cases.append(Case(origin, context, first, anomalies))
        return cases

    def run(self, model: StreamModel) -> pd.DataFrame:
        """The model's rows of the table `stream_trials`."""
        outcomes = pd.concat(self._outcomes(model, case) for case in self.cases)
        outcomes = outcomes.assign(candidate=model.candidate, cases=1).round({"score": 2})
        return outcomes.groupby(list(TRIALS.key), as_index=False).sum()

    def _outcomes(self, model: StreamModel, case: Case) -> pd.DataFrame:
        context, budget = case.context, self.settings.alerts
        if context.window != model.settings.network.window:
            context = Context(context.series, model.settings.network.window)
        judged = model.judge(context, budget)[["score", "alert"]]
        normal, found = np.arange(len(judged)) >= case.first, []
        for kind, start, stop in case.anomalies:
            within = judged[start:stop]
            found.append((within["score"].max(), within["alert"].any(), kind, 0.0))
            normal[start : stop + 2] = False  # an alert at the return to normal is not false
        quiet = judged.assign(kind=NORMAL, allowed=allowed_rate(context, budget))[normal]
        return pd.concat([quiet, pd.DataFrame(found, columns=quiet.columns)]).assign(
            origin=case.origin
        )


def _cut(series: Series) -> int:
    return int(len(series.values) * _FITTED_SHARE)


def average_precision(rows: pd.DataFrame) -> float:
    truth = rows["kind"] != NORMAL
    return float(average_precision_score(truth, rows["score"], sample_weight=rows["cases"]))


def leaderboard(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per candidate, best first. `ap`, over both origins together, chooses."""
    board = {}
    for candidate, rows in trials.groupby("candidate"):
        by_origin = {f"ap_{name}": average_precision(own) for name, own in rows.groupby("origin")}
        normal, injected = rows[rows["kind"] == NORMAL], rows[rows["kind"] != NORMAL]
        board[candidate] = {
            "ap": average_precision(rows),
            **by_origin,
            "caught": np.average(injected["alert"], weights=injected["cases"]),
            "false_alarms": normal.loc[normal["alert"], "cases"].sum(),
            "allowed": normal["allowed"].sum(),
        }
    table = pd.DataFrame.from_dict(board, orient="index").rename_axis("candidate")
    return table.sort_values("ap", ascending=False)
