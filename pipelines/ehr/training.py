"""Cross-validating the candidates on the stored features."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from data_contracts.ehr_study import COHORT, TABULAR, TOPICS, VALIDATION, WORD_VECTORS
from phmodels.ehr.candidates import CANDIDATES, CHOSEN
from phmodels.ehr.design import Design, assemble, fit_quick_features
from phmodels.ehr.fitting import fit_candidates, soften
from phmodels.ehr.learners import Labelled
from phmodels.ehr.scores import scores_by
from phmodels.ehr.settings import Learning, Text
from phmodels.ehr.tabular import Tabular
from pipelines.ehr.domain import MODEL
from pipelines.ehr.features import Features
from pipelines.progress import log, track
from pipelines.step import Check, Result, Step

SHOWN = ["auroc", "ap", "ece", "accuracy", "precision", "recall", "f1"]


def parse_settings(settings: dict[str, Any]) -> tuple[Text, Learning, str]:
    """The text and learning settings, and the encoder's identity, from a step's record."""
    text = dict(settings["text"])
    identity = text.pop("identity")
    return Text.model_validate(text), Learning.model_validate(settings["learning"]), identity


def labelled(step: Step, cohort: pd.DataFrame, design: Design, learning: Learning) -> Labelled:
    label = cohort["label"].to_numpy()
    margin = cohort["score"].to_numpy() - step.last(COHORT).settings["threshold"]
    target = soften(label, margin) if learning.soft_labels else label.astype(float)
    return Labelled(design, label, target, np.ones(len(label)))


def held_out_predictions(
    candidates: Iterable[str], train: Labelled, test: Labelled, learning: Learning
) -> dict[str, pd.DataFrame]:
    """Each candidate's predictions for `test`; `CHOSEN`'s are those of the best on `train`."""
    fitted = fit_candidates(candidates, train, learning)
    predictions = {}
    for name, classifier in fitted.items():
        probability = classifier.probability(test.design)
        flag = probability >= classifier.threshold
        predictions[name] = pd.DataFrame(
            {"label": test.label, "probability": probability, "flag": flag}
        )
    return predictions | {CHOSEN: predictions[min(fitted, key=lambda n: fitted[n].validation_loss)]}


def leaderboard(validation: pd.DataFrame) -> pd.DataFrame:
    return scores_by(validation, "candidate").sort_values("auroc", ascending=False, kind="stable")


def cross_validate(step: Step) -> Result:
    (text, learning, encoder), features = parse_settings(step.own_settings), Features(step.tables)
    patients, frames = features.patients(encoder), []
    stored = list(zip(*map(features.vectors, (TABULAR, TOPICS, WORD_VECTORS)), strict=True))
    for split in track(range(len(stored)), "Cross-validation"):
        log.info("ehr_validation: fold %d of %d", split + 1, len(stored))
        (table, topics, words), train = stored[split], features.folds != split
        quick, owners = (
            fit_quick_features(patients[train], text),
            Tabular.lay_out(patients.rows[train]).owners,
        )
        design = assemble(patients, quick, table, owners, topics, words)
        data, ids = labelled(step, features.rows, design, learning), features.ids[~train].to_numpy()
        for name, rows in held_out_predictions(
            CANDIDATES, data[train], data[~train], learning
        ).items():
            frames.append(rows.assign(candidate=name, patient_id=ids, split=split))
    validation = pd.concat(frames, ignore_index=True)
    board = leaderboard(validation)
    with step.experiment(MODEL, "cross-validation", step.own_settings) as run:
        run.compare(board)
    step.tables.replace(VALIDATION, validation)
    return _result(board, len(stored)).model_copy(update={"mlflow": {"mlflow_run": run.link}})


def _result(board: pd.DataFrame, folds: int) -> Result:
    own = board.T[CHOSEN]
    area = f"AUROC {own['auroc']:.3f} ± {own['auroc_margin']:.3f}"
    by_chance = np.sqrt(own["prevalence"] * (1 - own["prevalence"]) * 10 / own["n"])
    return Result(
        summary=f"{folds}-fold {area}, AP {own['ap']:.3f}",
        figures={name: own[name] for name in SHOWN[:3]},
        scores=board[SHOWN].round(3).reset_index().to_dict("records"),
        checks={
            "better_than_chance": Check(
                passed=own["auroc"] - own["auroc_margin"] > 0.5, description=area
            ),
            "plausible": Check(
                passed=own["auroc"] < 0.97, description=f"{area}; over 0.97, look for a leak"
            ),
            "calibrated": Check(
                passed=own["ece"] <= 0.02 + by_chance,
                description=f"calibration error {own['ece']:.3f}",
            ),
        },
    )
