"""The text domain's entry."""

from pipelines.domain import Domain

TEXT = Domain(
    name="text",
    description="",
    sources=(),
    derived=(),
    models=(),
    write_samples=lambda folder: {},
    demo_settings={},
)
