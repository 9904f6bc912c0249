"""EEG recordings, their samples and windows, and what `eeg-state` takes and gives."""

from dataclasses import replace

from data_contracts.contract import Column, Contract

RATE = 128
"""Of windows, in Hz."""
WINDOW_SECONDS = 5
RATES = (90, 50_000)
"""A recording below 90 Hz lacks the highest band."""
FEWEST_SITES = 2
MOST_SAMPLES = 2**28

_SUBJECT = Column("subject", "text", "The subject's id; else the file's hash", sensitive=True)
_FILE = Column("file", "text", "A hash of the file's path within its arrival", sensitive=True)
_SIGNAL = Column("signal", "text", "Identifies these samples of this subject's file")
_LABEL = Column("label", "text", "The state that was recorded", sensitive=True)
_CONTEXT = Column("context", "text", "What else describes it, such as eyes open", sensitive=True)
_GROUP = Column("group", "integer", "The same for subjects who share a signal")
_START = Column("start", "integer", "When the window begins in its recording", "s")
_RATE = Column("rate", "number", "Sampling rate", "Hz", required=True, between=RATES)


def _share(name: str, which: str) -> Column:
    return Column(name, "number", f"Share of its channels' seconds {which}", between=(0, 0.5))


RECORDINGS = Contract(
    name="eeg_recordings",
    description="One row for each recording. Of a file's header, only channels and rate are kept.",
    key=("subject", "file"),
    person="subject",
    likeness="digest",
    max_bad_share=0.9,
    columns=(
        _SUBJECT,
        _FILE,
        replace(_SIGNAL, required=True),
        Column("digest", "text", "A hash of the samples alone", sensitive=True),
        _LABEL,
        _CONTEXT,
        _RATE,
        Column("seconds", "integer", "Its length", "s"),
        Column("electrodes", "text", "Those kept: one for each 10-20 site that is covered"),
        Column("missing_sites", "integer", "Of the 19 sites", between=(0, 19 - FEWEST_SITES)),
        _share("flat_share", "that never change"),
        _share("clipped_share", "at the amplifier's limit"),
        _share("gap_share", "that are lost, or marked as bad"),
        Column("landmarks", "vector", "Times between peaks, to find copies", "s", sensitive=True),
    ),
)

SIGNALS = Contract(
    name="eeg_signals",
    description="The samples of each recording, as recorded, in parts of up to 8,192.",
    key=("signal", "channel", "part"),
    person="subject",
    bulk="samples",
    columns=(
        _SIGNAL,
        _SUBJECT,
        Column("channel", "text", "The electrode's 10-05 name"),
        Column("part", "integer", "Counts from 0"),
        _RATE,
        Column("samples", "vector", "NaN where lost", "µV", sensitive=True),
    ),
)

WINDOWS = Contract(
    name="eeg_windows",
    description=f"Cleaned windows of {WINDOW_SECONDS} s at {RATE} Hz.",
    key=("signal", "start"),
    person="subject",
    bulk="samples",
    columns=(
        _SIGNAL,
        _START,
        _SUBJECT,
        Column("cleaned", "text", "Identifies the signal, with the settings and code that cut it"),
        Column("sites", "text", "The sites that are sound in it"),
        Column("samples", "vector", "The 19 sites in turn; NaN if not sound", "µV", sensitive=True),
    ),
)

COHORT = Contract(
    name="eeg_cohort",
    description="Each recording's fold, and any other recording that holds the same signal.",
    key=RECORDINGS.key,
    person="subject",
    columns=(
        _SUBJECT,
        _FILE,
        _SIGNAL,
        _LABEL,
        _CONTEXT,
        _GROUP,
        Column("fold", "integer", "Null if it has no label, or one that is too rare to learn"),
        Column("copy_of", "text", "Another recording's signal, with these very samples in it"),
    ),
)

VALIDATION = Contract(
    name="eeg_validation",
    description="Each window's scores, from models that never saw its subject.",
    key=("candidate", "condition", "signal", "start"),
    person="subject",
    columns=(
        Column("candidate", "text", "The method"),
        Column("condition", "text", "as recorded, headband (four channels) or reworded (prompts)"),
        _SIGNAL,
        _START,
        _SUBJECT,
        _GROUP,
        Column("fold", "integer", "The fold that held it out"),
        _LABEL,
        Column("scores", "vector", "Log-probability of each label, in sorted order"),
        Column("counted", "vector", "Evidence for its label by site, then band, then scale"),
    ),
)

REQUEST = Contract(
    name="eeg_request",
    description="One row for each channel of each recording.",
    key=("file", "channel"),
    columns=(
        Column("file", "text", "Any name for the recording", sensitive=True),
        Column("channel", "text", "As recorded, such as EEG T3-LE", sensitive=True),
        replace(_RATE, sensitive=True),
        Column("samples", "vector", "In any unit; null where lost", required=True, sensitive=True),
    ),
)

STATE = Contract(
    name="eeg_state",
    description="One row for each candidate label of each recording, or of each window.",
    key=("file", "start", "label"),
    columns=(
        Column("file", "text", "As in the request"),
        Column("label", "text", "A label of the training cohort, or a prompt"),
        Column("probability", "number", "Were all labels equally common", required=True),
        replace(_START, description="When the first window scored begins"),
        Column("windows", "integer", "Windows scored", required=True),
        Column("sites", "integer", "The model's sites that they have", required=True),
        Column("channels", "text", "The sites that counted most for (+) or against this label"),
        Column("bands", "text", "The same of frequency bands"),
        Column("scales", "text", "The same of time scales"),
    ),
)
