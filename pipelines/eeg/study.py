"""`phflow study eeg`: all baselines, the ablations, and labels shuffled."""

from collections.abc import Mapping
from functools import partial
from typing import Any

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
    def under(condition: str) -> dict[Any, Any]:
        own = rows[(rows["condition"] == condition) & (rows["fold"] == POOLED)]
        return own.groupby("method", sort=False).mean(numeric_only=True).to_dict("index")

    scores, headband, ablated = under(AS_RECORDED), under(ON_HEADBAND), [PAPER, *ABLATIONS]
    by_fold = rows[(rows["condition"] == AS_RECORDED) & (rows["fold"] != POOLED)]
    changes = paired(by_fold[by_fold["method"].isin(ablated)], "auroc", PAPER, ["fold"])
    checks = {"reworded prompts": under(REWORDED)[PAPER], SHUFFLED: scores.pop(SHUFFLED)}
    checks |= {"four channels": headband[PAPER]} if headband else {}
    page = write_page(
        step,
        EEG,
        ReportSpec("eeg_study"),
        seeds=step.settings.eeg.study_seeds,
        board={
            name: scores[name] for name in sorted(CANDIDATES, key=lambda n: -scores[n]["auroc"])
        },
        variants={name: scores[name] for name in ablated},
        changes=changes.to_dict("index"),
        headband={name: own["auroc"] for name, own in headband.items()},
        checks=checks,
        candidates=CANDIDATES,
        paper=PAPER,
    )
    shown = [
        {"method": name}
        | {key: round(own[key], 3) for key in (*MEASURES, "auroc_low", "auroc_high")}
        for name, own in (scores | checks).items()
    ]
    return Result(summary=f"The study is in {page.summary}", scores=shown)
