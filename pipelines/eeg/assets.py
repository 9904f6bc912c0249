"""recordings → windows and cohort → validation → model → report.

Each function imports its heavy modules itself, so that loading the definitions stays quick.
"""

from data_contracts.eeg import COHORT, RECORDINGS, VALIDATION, WINDOWS
from pipelines.eeg.domain import EEG, MODEL, REPORT
from pipelines.orchestration.loading import source_tables
from pipelines.orchestration.steps import asset
from pipelines.step import Result, Step

_VALIDATED = {"baselines", "rewordings", "learning"}

recordings = source_tables(EEG)


@asset(
    EEG,
    WINDOWS,
    reads=[RECORDINGS],
    settings=lambda step: step.settings.eeg.cleaning.model_dump(mode="json"),
)
def eeg_windows(step: Step) -> Result:
    """Each new or changed recording, resampled, filtered, cut, and cleared of artifacts."""
    from pipelines.eeg.features import cut_windows

    return cut_windows(step)


@asset(
    EEG,
    COHORT,
    reads=[RECORDINGS],
    settings=lambda step: {"folds": step.settings.eeg.folds},
    checks={
        "signals_distinct": "No signal stands in two recordings.",
        "all_labelled": "Every recording has a label that enough subjects share.",
        "channels_sound": "No channel is flat, clipped or lost for a second or more.",
    },
)
def eeg_cohort(step: Step) -> Result:
    """Folds by subject. Subjects whose files hold the same signal count as one."""
    from pipelines.eeg.cohort import write_cohort

    return write_cohort(step)


@asset(
    EEG,
    VALIDATION,
    reads=[WINDOWS, COHORT],
    settings=lambda step: step.settings.eeg.model_dump(mode="json", include=_VALIDATED),
    checks={
        "beats_chance": "The 95% interval of PH-CLIP's AUROC lies above 0.5.",
        "beats_baselines": "PH-CLIP's AUROC is at least that of every baseline.",
    },
    trains=True,
)
def eeg_validation(step: Step) -> Result:
    """PH-CLIP's and the baselines' scores for subjects that they were not trained on."""
    from pipelines.eeg.training import validate

    return validate(step)


@asset(
    EEG,
    MODEL,
    reads=[WINDOWS, COHORT, VALIDATION],
    settings=lambda step: {"learning": step.last(VALIDATION).settings["learning"]},
    checks={"promotion_gate": "The new version became the champion."},
    trains=True,
)
def eeg_model(step: Step) -> Result:
    """`eeg-state` in MLflow: PH-CLIP fitted on every subject, with its cleaning and text tower."""
    from pipelines.eeg.training import register

    return register(step)


@asset(
    EEG,
    REPORT,
    reads=[WINDOWS, COHORT, VALIDATION, MODEL],
    settings=lambda step: {"synthetic": step.settings.synthetic},
)
def eeg_report(step: Step) -> Result:
    """One HTML file to pass on: scores, scalp maps, and what counted. It names no subject."""
    from pipelines.eeg.report import write_report

    return write_report(step)
