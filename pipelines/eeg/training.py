"""Validating the candidates into MLflow, and registering PH-CLIP."""

from typing import Any

import pandas as pd

from data_contracts.eeg import VALIDATION, WINDOW_SECONDS, WINDOWS
from phmodels.eeg.descriptions import label_prompts
from phmodels.eeg.fitting import fit_ph_clip
from phmodels.eeg.model import EegModel, Facts
from phmodels.eeg.scores import MEASURES, best_sharpness, by_condition, leaderboard, measure
from phmodels.eeg.settings import NAIVE, PAPER, Cleaning, Learning
from phmodels.eeg.text_tower import TextTower
from phmodels.eeg.validation import AS_RECORDED, CANDIDATES, ON_HEADBAND, Validation
from phmodels.eeg.windows import Windows
from pipelines.eeg.cohort import labelled_windows
from pipelines.eeg.domain import MODEL
from pipelines.progress import log, track
from pipelines.registry.contest import Contest, crown
from pipelines.step import Check, Result, Step


def validate(step: Step) -> Result:
    settings = step.settings.eeg
    text, outcomes = TextTower(settings.learning.encoder), []
    with (
        labelled_windows(step.tables) as windows,
        step.experiment(MODEL, "validation", step.own_settings) as run,
    ):
        validation = Validation(windows, text, settings.learning, settings.rewordings)
        for candidate in track([PAPER, *dict.fromkeys(settings.baselines)], "Validation"):
            log.info("eeg_validation: trying %s", candidate)
            outcomes.append(validation.run(candidate, lambda epoch, loss: run.log(loss, epoch)))
        rows = pd.concat(outcomes)
        board = leaderboard(rows, AS_RECORDED)
        run.compare(board)
    step.tables.replace(VALIDATION, rows)
    own, rival = board.T[PAPER], board["auroc"].drop(PAPER).max()
    area = f"AUROC {own['auroc']:.3f} ({own['auroc_low']:.3f} to {own['auroc_high']:.3f})"
    return Result(
        summary=f"{PAPER}: balanced accuracy {own['balanced_accuracy']:.3f}, {area}",
        figures={name: float(own[name]) for name in MEASURES} | {"sites": " ".join(windows.sites)},
        scores=board[list(MEASURES)].round(3).reset_index(names="candidate").to_dict("records"),
        checks={
            "beats_chance": Check(
                passed=own["auroc_low"] > 0.5, description=f"{area}; chance is 0.5"
            ),
            "beats_baselines": Check(
                passed=not own["auroc"] < rival, description=f"{area}; a baseline has {rival:.3f}"
            ),
        },
        mlflow={"mlflow_run": run.link},
    )


def register(step: Step) -> Result:
    """No baseline takes prompts, so PH-CLIP is the only candidate, and chance is its bar."""
    rows = step.tables.read(VALIDATION)
    scores, learning = (
        by_condition(rows, PAPER),
        Learning.model_validate(step.own_settings["learning"]),
    )
    own = rows[(rows["candidate"] == PAPER) & (rows["condition"] == AS_RECORDED)]
    with labelled_windows(step.tables) as windows:

        def fit(candidates: list[str]) -> dict[str, EegModel]:
            text = TextTower(learning.encoder)
            facts = Facts(
                sites=windows.sites,
                labels=windows.labels,
                cleaning=Cleaning.model_validate(step.last(WINDOWS).settings),
                tower=learning.tower,
                sharpness=best_sharpness(own),
            )
            asked = text.ask(label_prompts(windows.labels, learning.wordings))
            return {PAPER: EegModel(facts, fit_ph_clip(windows, text, learning), text, asked)}

        contest = Contest(
            spec=MODEL,
            scores=pd.DataFrame([scores[AS_RECORDED]], [PAPER]),
            losses={PAPER: 1 - scores[AS_RECORDED]["auroc"], NAIVE: 0.5},
            naive=NAIVE,
            unfit=[NAIVE],
            settings={"learning": learning.model_dump(mode="json")},
            fit=fit,
            rerun=lambda candidate, theirs: _rerun(windows, theirs),
            about=lambda candidate: _about(windows, scores),
            task=windows.labels,
            tags={"sites": " ".join(windows.sites)},
        )
        return crown(step, contest)


def _rerun(windows: Windows, theirs: dict[str, Any]) -> float:
    rival = Learning.model_validate(theirs["learning"])
    scored = Validation(windows, TextTower(rival.encoder), rival, {}).run(PAPER)
    return 1 - measure(scored[scored["condition"] == AS_RECORDED], windows.labels)["auroc"]


def _about(windows: Windows, scores: dict[str, dict[str, float]]) -> str:
    own, headband = scores[AS_RECORDED], scores.get(ON_HEADBAND, {}).get("auroc")
    on_four = f" With only F7, F8, T7 and T8, AUROC is {headband:.2f}." if headband else ""
    return f"""
**This is a research aid, not a diagnosis.** It says which of these labels a recording is most
like: {"; ".join(windows.labels)}.

**Method:** `{PAPER}`. {CANDIDATES[PAPER]}. Trained on {len(windows):,} windows of
{windows.rows["group"].nunique():,} subjects.

**Scores,** by window, on subjects held out: balanced accuracy {own["balanced_accuracy"]:.2f},
AUROC {own["auroc"]:.2f} (95% interval {own["auroc_low"]:.2f} to {own["auroc_high"]:.2f}).{on_four}

**Send** raw samples at any rate from 90 Hz, at least {WINDOW_SECONDS} s of them, and no history.
It cleans them itself. It reads the sites {" ".join(windows.sites)}, needs two of them, and ignores
other channels. `by` is `recording` or `window`.

**Prompts** replace the labels: `at rest; doing sums`, or a JSON object with each label's prompts.
They can reword what it was trained on. It knows nothing of any other state.

**Limits:** another amplifier, reference electrode or population can shift every score. Check it on
labelled recordings from the place where it is to be used.
"""
