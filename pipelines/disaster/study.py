"""`phflow study disaster`: the paper's three ablations, and the ComCat_25 benchmark."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from data_contracts.errors import InputError
from phmodels.disaster import forecaster
from phmodels.disaster.candidates import PAPER
from phmodels.disaster.counts import Counts
from phmodels.disaster.etas import Etas, poisson
from phmodels.disaster.geography import Floats
from phmodels.disaster.point_process import History, Targets, fit_point_process
from phmodels.disaster.policy import log_exposure, sample_signals
from phmodels.disaster.risk_backtest import folds, ranking_scores
from phmodels.disaster.risk_scorer import Scorer, outlier_scores
from phmodels.disaster.salvage import fit_salvage
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import DisasterSettings
from pipelines.disaster.comcat import read_comcat
from pipelines.disaster.forecast_training import counts_of
from pipelines.disaster.risk_training import scenes_of
from pipelines.home import qualified
from pipelines.progress import log
from pipelines.settings import merge
from pipelines.step import Result, Step

ABLATIONS: dict[str, dict[str, Any]] = {
    PAPER: {},
    "no-attention": {"network": {"attention": False}},
    "no-variational": {"network": {"variational": False}},
}
SALVAGE = {"salvage": {}, "no-modulation": {"salvage": {"gates": False}}}
_CASES = 5_000

Score = tuple[str, str, Mapping[str, float]]
"""A task, a method, and one seed's test scores."""


def run(step: Step, sources: dict[str, str]) -> Result:
    if unknown := sorted(sources.keys() - {"comcat"}):
        raise InputError(
            f"The study reads the home's tables, so load {unknown[0]} with `phflow refresh`. "
            "Its only --source is comcat, the folder of ComCat_25."
        )
    settings = step.settings.disaster
    scores = list(_comcat(step, Path(sources["comcat"]), settings)) if sources else []
    for scene in scenes_of(step, settings).values():
        scores += _risk(scene, settings)
    for counts in counts_of(step, settings).values():
        scores += _forecast(counts, settings)
    if not scores:
        raise InputError(
            "There is nothing to study. Refresh disaster, or give --source comcat=DIR."
        )
    table = _summarised(scores)
    with step.registry.run(
        qualified("disaster-study", step.dataset), "study", settings.model_dump()
    ) as own:
        own.log({"/".join(row[:3]): row[3] for row in table.itertuples(index=False)})
    note = "" if sources else " For ComCat_25, give its folder: --source comcat=DIR."
    return Result(
        summary=f"Test scores: means of {settings.study.seeds} seeds, with the half-width of their "
        f"95% interval. They are in MLflow's experiment disaster-study.{note}",
        scores=table.round(4).astype(object).where(table.notna(), None).to_dict("records"),
    )


def _variants(
    changes: Mapping[str, dict[str, Any]], settings: DisasterSettings, task: str
) -> Iterator[tuple[str, DisasterSettings]]:
    for name, change in changes.items():
        log.info("%s: %s", task, name)
        for seed in range(settings.study.seeds):
            seeded = {"training": {"seed": settings.training.seed + seed}}
            yield (
                name,
                DisasterSettings.model_validate(merge(settings.model_dump(), change, seeded)),
            )


def _comcat(step: Step, folder: Path, settings: DisasterSettings) -> Iterator[Score]:
    catalogue, parameters = read_comcat(step.home, folder)
    test, task = catalogue.parts["test"], "ComCat_25"
    log.info("%s: Poisson and ETAS", task)
    yield task, "poisson", poisson(catalogue, test)._asdict()
    yield task, "etas", Etas(catalogue, parameters).likelihood(test)._asdict()
    history = History(catalogue, settings.network.neighbours)
    for name, variant in _variants({PAPER: {}}, settings, task):
        yield (
            task,
            name,
            fit_point_process(history, variant).likelihood(Targets(history, test))._asdict(),
        )


def _risk(scene: Scene, settings: DisasterSettings) -> Iterator[Score]:
    if not (periods := folds(scene, settings)):
        return
    test, task = periods[-1], f"{scene.source} risk"
    severe = scene.events["impact"][test.scored] >= 0
    for name, variant in _variants(ABLATIONS, settings, task):
        scorer = Scorer.fit(scene, test.known, variant)
        every, reading = scorer.read(scene, test.scored)
        scores = {name: every[PAPER][:, 0]}
        if name == PAPER:
            latent = reading.latent
            scores |= {method: score[:, 0] for method, score in every.items()}
            scores |= outlier_scores(scene, scorer.vocabulary, test.known, test.scored, variant)
        for method, score in scores.items():
            yield task, method, ranking_scores(severe, score)
    task = f"{scene.source} priority"
    for name, variant in _variants(SALVAGE, settings, task):
        yield task, name, _on_unseen_policies(latent, variant)


def _forecast(counts: Counts, settings: DisasterSettings) -> Iterator[Score]:
    task = f"{counts.scene.source} forecast"
    for name, variant in _variants(ABLATIONS, settings, task):
        totals = forecaster.score_period(counts, "test", variant).groupby("candidate").sum()
        deviance = (totals["deviance"] / totals["cells"]).rename({PAPER: name})
        for method in deviance.index if name == PAPER else [name]:
            yield task, method, {"deviance": deviance[method]}


def _on_unseen_policies(latent: Floats, settings: DisasterSettings) -> dict[str, float]:
    """How closely SALVAGE's exposures follow those that new policies ask for."""
    salvage, rng = fit_salvage(latent, settings), np.random.default_rng([settings.training.seed, 1])
    signals = sample_signals(_CASES, rng)
    ours, asked = (
        np.log(salvage.exposure(rng.choice(latent, _CASES), signals)),
        log_exposure(signals),
    )
    return {
        "log_error": np.abs(ours - asked).mean(),
        "kendall_tau": stats.kendalltau(ours, asked).statistic,
    }


def _summarised(scores: list[Score]) -> pd.DataFrame:
    rows = [
        (task, name, method, value) for task, method, own in scores for name, value in own.items()
    ]
    values = pd.DataFrame(rows, columns=["task", "score", "method", "value"])
    table = values.groupby(["task", "score", "method"])["value"].agg(["mean", "sem", "count"])
    table["interval"] = table["sem"] * stats.t.ppf(0.975, table["count"] - 1)
    return table[["mean", "interval"]].reset_index()
