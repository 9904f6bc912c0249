"""`phflow study eeg`: all baselines, the ablations, and labels shuffled."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from data_contracts.eeg import COHORT, RECORDINGS, WINDOWS
from data_contracts.errors import InputError
from phmodels.eeg.experiments import ABLATIONS, POOLED, SHUFFLED, trial
from phmodels.eeg.scores import MEASURES
from phmodels.eeg.settings import PAPER, Learning
from phmodels.eeg.text_tower import TextTower
from phmodels.eeg.validation import AS_RECORDED, CANDIDATES, ON_HEADBAND, REWORDED, Validation
from pipelines.domain import ReportSpec
from pipelines.eeg.cohort import labelled_windows
from pipelines.eeg.domain import EEG
from pipelines.reports.page import write_page
from pipelines.settings import merge
from pipelines.step import Result, Step
from pipelines.studies.runner import Study, Trial
from pipelines.studies.statistics import paired

_WITHOUT_CHANCE = ("band-power", "riemannian")
"""Every seed gives these the same scores."""


def run(step: Step, sources: Mapping[str, str]) -> Result:
    if sources:
        raise InputError(
            "This study takes no --source. Load the cohort with `phflow refresh` first."
        )
    step.require_current([RECORDINGS, WINDOWS, COHORT])
    settings, trials = step.settings.eeg, []
    inputs = [step.tables.contents(table).digest for table in (WINDOWS, COHORT)]
    study = Study(step.tables, EEG.name, [inputs, settings.rewordings], trial.__module__)
    text = TextTower(settings.learning.encoder)
    with labelled_windows(step.tables) as windows:
        for seed in range(settings.study_seeds):
            seeded = {name: {"seed": seed} for name in ("training", "conv_training")}
            for method in (*CANDIDATES, SHUFFLED, *ABLATIONS):
                if not (seed and method in _WITHOUT_CHANCE):
                    own = merge(settings.learning.model_dump(), ABLATIONS.get(method, {}), seeded)
                    validation = Validation(windows, text, Learning(**own), settings.rewordings)
                    work = partial(trial, validation, method)
                    trials.append(Trial({"method": method, "seed": seed}, work, own))
        rows = study.run(trials)
    return _report(step, rows)


def _report(step: Step, rows: pd.DataFrame) -> Result:
    pooled = rows[rows["fold"] == POOLED].groupby(["condition", "method"], sort=False).mean()
    board, variants = pooled.loc[AS_RECORDED], [PAPER, *ABLATIONS]
    folds = rows.query("fold != @POOLED and condition == @AS_RECORDED and method in @variants")
    named = {
        "prompts that it was not trained on": (REWORDED, PAPER),
        "four channels": (ON_HEADBAND, PAPER),
        SHUFFLED: (AS_RECORDED, SHUFFLED),
    }
    checks = {name: pooled.loc[key] for name, key in named.items() if key in pooled.index}
    page = write_page(
        step,
        EEG,
        ReportSpec("eeg_study"),
        seeds=step.settings.eeg.study_seeds,
        board=board.loc[list(CANDIDATES)].sort_values("auroc", ascending=False).to_dict("index"),
        variants=board.loc[variants].to_dict("index"),
        changes=paired(folds, "auroc", PAPER, ["fold"]).to_dict("index"),
        headband=pooled["auroc"].unstack(0).get(ON_HEADBAND, pd.Series()).to_dict(),
        checks={name: row.to_dict() for name, row in checks.items()},
        candidates=CANDIDATES,
        paper=PAPER,
    )
    table = pd.concat([board.drop(SHUFFLED), pd.DataFrame(checks).T])
    shown = table[[*MEASURES, "auroc_low", "auroc_high"]].round(3).reset_index(names="method")
    return Result(summary=f"The study is in {page.summary}", scores=shown.to_dict("records"))
