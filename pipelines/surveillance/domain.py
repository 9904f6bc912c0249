"""The surveillance domain's entry."""

from pipelines.domain import Domain

SURVEILLANCE = Domain(
    name="surveillance",
    description="",
    sources=(),
    derived=(),
    models=(),
    write_samples=lambda folder: {},
    demo_settings={},
)
