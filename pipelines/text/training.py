"""Fitting every candidate into MLflow, and entering them for the registry.

Fine-tuning is too dear to do twice, so the models that were scored are the ones registered.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from data_contracts.text import CORPUS
from phmodels.emotion.candidates import CANDIDATES, CHOSEN_BY, NAIVE, TF_IDF
from phmodels.emotion.fitting import Fitting
from phmodels.emotion.model import TextModel
from phmodels.emotion.settings import Learning
from pipelines.progress import bar, log
from pipelines.registry.contest import Contest, crown
from pipelines.registry.runs import Run
from pipelines.step import Check, Result, Step
from pipelines.text.domain import MODEL


def train_and_register(step: Step) -> Result:
    settings = {name: step.own_settings[name] for name in Learning.model_fields}
    fitting = Fitting(step.tables.read(CORPUS), Learning.model_validate(settings))
    board, models = _compare(step, fitting)
    contest = Contest(
        spec=MODEL,
        scores=board,
        losses=(1 - board[CHOSEN_BY]).to_dict(),
        naive=NAIVE,
        unfit=CANDIDATES.keys() - models.keys(),
        settings=fitting.settings.model_dump(),
        fit=lambda candidates: {name: models[name] for name in candidates},
        rerun=partial(_rerun, fitting),
        about=partial(_about, fitting, board),
        task=sorted(fitting.labels.str.lower()),
    )
    result, f1 = crown(step, contest), board[CHOSEN_BY]
    best = str(result.figures["candidate"])
    against = f"validation macro-F1 {f1[best]:.3f}, against {f1[TF_IDF]:.3f} for TF-IDF"
    result.checks["beats_tf_idf"] = Check(passed=f1[best] >= f1[TF_IDF], description=against)
    result.figures |= {name: float(board[name][best]) for name in ("accuracy", "macro_f1")}
    result.scores = board.round(4).reset_index(names="candidate").to_dict("records")
    return result


def _compare(step: Step, fitting: Fitting) -> tuple[pd.DataFrame, dict[str, TextModel]]:
    """Every candidate's scores, best first, and those that can be registered."""
    scores, models = {}, {}
    with step.experiment(MODEL, "comparison", fitting.settings.model_dump()) as run:
        for candidate in CANDIDATES:
            log.info("text_model: fitting %s", candidate)
            with bar(candidate, 1) as advance:
                watched = replace(fitting, on_epoch=partial(_log_epoch, run), advance=advance)
                fitted = watched.fit(candidate)
            scores[candidate] = fitting.test_scores(fitted)
            if isinstance(fitted.model, TextModel):
                models[candidate] = fitted.model
        board = pd.DataFrame(scores).T.sort_values(CHOSEN_BY, ascending=False, kind="stable")
        run.compare(board)
    return board, models


def _log_epoch(run: Run, epoch: int, losses: dict[str, float]) -> None:
    log.info("text_model: epoch %d, expected error %.3f", epoch, losses["held_out_loss"])
    run.log(losses, epoch)


def _rerun(fitting: Fitting, candidate: str, theirs: dict[str, Any]) -> float:
    rival = replace(fitting, settings=Learning.model_validate(theirs))
    return 1 - rival.validation_f1(rival.fit(candidate))


def _about(fitting: Fitting, board: pd.DataFrame, candidate: str) -> str:
    own, rival = board.loc[candidate], board.loc[TF_IDF]
    return f"""
Gives each text the most probable of {len(fitting.labels)} labels, by its likeness to a prompt for
each label. It needs no history, and a text of any length is read whole.

**Method:** `{candidate}`. {CANDIDATES[candidate]}, fitted on {len(fitting.train):,} texts and
calibrated on {len(fitting.validation):,} others.

**Scores,** on test texts: accuracy {own["accuracy"]:.3f} and macro-F1 {own["macro_f1"]:.3f}
(TF-IDF with logistic regression: {rival["accuracy"]:.3f} and {rival["macro_f1"]:.3f}).

**Parameters:** `every_label` gives a row for each label of each text. `prompts` is a JSON object
of labels, each with words that describe it, to use in place of the model's own.

**Limits:** it always picks one of its labels, even for a text that fits none. Scores and
calibration hold for texts like those it learned from, and for its own prompts. A fine-tuned encoder
can retain traces of its training texts: share it as you would share them.
"""
