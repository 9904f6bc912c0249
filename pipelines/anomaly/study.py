"""`phflow study anomaly`: baselines and ablations, on injected anomalies or on labelled ones."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from data_contracts.anomaly import STREAMS
from data_contracts.errors import InputError
from phmodels.anomaly.ablations import variants
from phmodels.anomaly.baselines import Ears, Poisson
from phmodels.anomaly.candidates import PAPER
from phmodels.anomaly.detector import Detector
from phmodels.anomaly.features import Context
from phmodels.anomaly.model import StreamModel
from phmodels.anomaly.protocols import judged_weeks, nab_scores, outbreak_scores
from phmodels.anomaly.series import Series, all_series, as_series, by_stream, first_parts
from phmodels.anomaly.trials import Trials, leaderboard
from pipelines.anomaly.domain import MODEL
from pipelines.anomaly.labelled import read_outbreaks, read_streams, read_windows
from pipelines.progress import log
from pipelines.step import Result, Step

SOURCES = ("nab", "nab_windows", "rki")
Score = Callable[[StreamModel], Mapping[str, float]]


def run(step: Step, sources: dict[str, str]) -> Result:
    if unknown := sources.keys() - {*SOURCES}:
        raise InputError(f"This study has no source {min(unknown)!r}. Use: {', '.join(SOURCES)}.")
    if "nab" in sources and "nab_windows" not in sources:
        raise InputError("NAB's labels are needed too: add --source nab_windows=FILE.")
    protocols = {}
    if "nab_windows" in sources:
        rows = read_streams(step, sources["nab"]) if "nab" in sources else _home_streams(step)
        protocols["nab"] = _nab(step, rows, Path(sources["nab_windows"]))
    if "rki" in sources:
        protocols["rki"] = _rki(step, read_outbreaks(step, sources["rki"]))
    protocols = protocols or {"injected": _injected(step, _home_streams(step))}

    records, notes = [], []
    settings = step.settings.anomaly
    for name, (starts, score, note) in protocols.items():
        with step.experiment(MODEL, f"study {name}", settings.model_dump()) as tracked:
            for method, seeds in _compare(step, name, starts, score):
                tracked.log({f"{method}/{k}": v for k, v in seeds.mean().items()})
                records.append({"protocol": name, "method": method, **_summarise(seeds)})
        notes.append(note)
    columns = dict.fromkeys(column for record in records for column in record)
    notes.append(
        f"Scores are for the seed that a refresh uses, and ranges are over three seeds. "
        f"Rows from no-lstm on are {PAPER} with one thing changed."
    )
    return Result(summary="\n".join(notes), scores=[columns | record for record in records])


def _home_streams(step: Step) -> pd.DataFrame:
    rows = step.tables.read(STREAMS)
    if rows["value"].count() == 0:
        raise InputError(
            "There are no streams to study. Run `phflow refresh anomaly` first, or give "
            "--source nab=FOLDER with --source nab_windows=FILE, or --source rki=FILE."
        )
    return rows


def _compare(
    step: Step, protocol: str, starts: list[Series], score: Score
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each method's scores, with a row per seed."""
    scores: dict[str, list[Mapping[str, float]]] = {}
    for method, model in variants(starts, step.settings.anomaly):
        log.info("%s: %s, seed %d", protocol, method, model.settings.training.seed)
        scores.setdefault(method, []).append(score(model))
    return ((method, pd.DataFrame(rows)) for method, rows in scores.items())


def _summarise(seeds: pd.DataFrame) -> dict[str, float | str]:
    first = {str(name): round(column.iloc[0].item(), 3) for name, column in seeds.items()}
    main = seeds.iloc[:, 0]
    return {
        "score": first.pop(str(main.name)),
        "range": f"{main.min():.3f} to {main.max():.3f}",
    } | first


def _scorer(step: Step, rows: pd.DataFrame) -> Callable[[StreamModel], pd.DataFrame]:
    """Score as `predict` does, with the features made once for all methods."""
    settings = step.settings.anomaly
    streams = [
        (own.reset_index(drop=True), Context(as_series(own), settings.network.window))
        for _, own in by_stream(rows)
    ]
    return lambda model: pd.concat(
        (own.join(model.judge(context, settings.alerts)) for own, context in streams),
        ignore_index=True,
    )


def _starts(step: Step, rows: pd.DataFrame) -> list[Series]:
    return all_series(first_parts(rows, step.settings.anomaly))


def _injected(step: Step, rows: pd.DataFrame) -> tuple[list[Series], Score, str]:
    trials = Trials(_starts(step, rows), step.settings.anomaly)

    def score(model: StreamModel) -> dict[str, float]:
        board = leaderboard(trials.run(model))
        return {str(name): column.iloc[0] for name, column in board.items()}

    return trials.fitted, score, "injected: the score is the average precision."


def _nab(step: Step, rows: pd.DataFrame, labels: Path) -> tuple[list[Series], Score, str]:
    windows = read_windows(labels, list(rows["stream"].unique()))
    scored = _scorer(step, rows[rows["stream"].isin(windows)])
    note = (
        f"nab: {len(windows)} streams, {sum(map(len, windows.values()))} windows. The score is "
        "NAB's standard profile at the best threshold for all streams, as NAB reports it."
    )
    return _starts(step, rows), lambda model: nab_scores(scored(model), windows), note


def _rki(step: Step, rows: pd.DataFrame) -> tuple[list[Series], Score, str]:
    if not judged_weeks(rows.dropna(subset="value"))["outbreak"].any():
        raise InputError("rki has no outbreak after a stream's first 26 weeks.")
    ears, poisson = (_classic(method(step.settings.anomaly), rows) for method in (Ears, Poisson))
    recall = ears["recall_of_alerts"]
    note = (
        f"rki: {judged_weeks(rows)['outbreak'].sum()} outbreak weeks. The score is the average "
        f"precision. As plain z-scores of rises, EARS C2 has {ears['ap']:.3f} and Poisson "
        f"{poisson['ap']:.3f}. At z > 3, EARS C2 has recall {recall:.3f} with "
        f"{ears['false_alerts']} false alarms; false_alarms is counted at that recall."
    )
    scored = _scorer(step, rows)
    return _starts(step, rows), lambda model: outbreak_scores(scored(model), recall), note


def _classic(detector: Detector, rows: pd.DataFrame) -> dict[str, float]:
    """A baseline as epidemiologists use it: rises only, with an alert at z > 3."""
    scored = pd.concat(
        own.assign(score=detector.judge(Context(as_series(own), 2), "up").strength)
        for _, own in by_stream(rows)
    )
    return outbreak_scores(scored.assign(alert=scored["score"] > 3), recall=0)
