"""The eeg domain's entry."""

from pipelines.domain import Domain

EEG = Domain(
    name="eeg",
    description="",
    sources=(),
    derived=(),
    models=(),
    write_samples=lambda folder: {},
    demo_settings={},
)
