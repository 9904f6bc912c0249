"""The facts of the anomaly report; its words are in `anomaly.html.jinja`."""

import json

from data_contracts.anomaly import SCORES, STREAMS, TRIALS
from phmodels.anomaly.candidates import CANDIDATES, NAIVE, PAPER
from phmodels.anomaly.lessons import WARM_UP
from phmodels.anomaly.trials import leaderboard
from pipelines.anomaly import charts
from pipelines.anomaly.domain import ANOMALY, MODEL, REPORT
from pipelines.home import qualified
from pipelines.reports.page import write_page
from pipelines.step import Result, Step

MOST_ALERTS, MOST_TIMELINES = 15, 20


def write_report(step: Step) -> Result:
    scores, trials = step.tables.read(SCORES), step.tables.read(TRIALS)
    name, version = qualified(MODEL.name, step.dataset), scores["model_version"].iloc[0]
    tags, board = step.registry.version(name, str(version)).tags, leaderboard(trials)
    champion = tags["candidate"] if tags["candidate"] in board.index else board.index[0]
    by_stream = scores.assign(
        alerted=scores["time"].where(scores["alert"]), allowed=10 ** -scores["threshold"]
    ).groupby("stream")
    streams = by_stream.agg(
        readings=("time", "size"),
        alerts=("alert", "sum"),
        allowed=("allowed", "sum"),
        alerted=("alerted", "max"),
    ).sort_values("alerted", ascending=False, kind="stable")
    alerts = scores[scores["alert"]].sort_values(["time", "score"], ascending=False)
    return write_page(
        step,
        ANOMALY,
        REPORT,
        model={"name": name, "version": version, "candidate": champion},
        from_these_trials=tags["fingerprint"] == step.fingerprint_of(MODEL),
        settings=json.loads(tags["settings"]),
        first=scores["time"].min(),
        last=scores["time"].max(),
        totals=streams[["readings", "alerts", "allowed"]].sum().to_dict(),
        streams=streams.to_dict("index"),
        alerts=alerts.head(MOST_ALERTS).to_dict("records"),
        timelines={
            stream: charts.timeline(by_stream.get_group(stream))
            for stream in streams.index[:MOST_TIMELINES]
        },
        board=board.to_dict("index"),
        candidates=CANDIDATES,
        naive=NAIVE,
        paper=PAPER,
        curves=charts.precision_recall(trials, champion),
        blank=step.tables.contents(STREAMS).rows - len(scores),
        warm_up=WARM_UP,
    )
