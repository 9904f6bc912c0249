"""The text domain's entry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from data_contracts.text import CORPUS, PREDICTIONS, REQUEST, TEXTS
from phmodels.emotion.candidates import PAPER
from pipelines.ask import Ask
from pipelines.domain import Domain, ModelSpec, ReportSpec
from pipelines.lazy import lazy
from pipelines.text.texts import TEXT_FILES

if TYPE_CHECKING:
    import pandas as pd


def _request(ask: Ask) -> pd.DataFrame:
    return ask.read(TEXTS).sort_values("position", kind="stable", ignore_index=True)[REQUEST.names]


MODEL = ModelSpec(
    name="text-emotion",
    asset="text_model",
    paper=PAPER,
    request=_request,
    watch=lazy("pipelines.text.watch:watch"),
)
REPORT = ReportSpec("text")

TEXT = Domain(
    name="text",
    description="Load labelled texts, fine-tune an encoder on them, register it, and report.",
    sources=(TEXT_FILES,),
    derived=(CORPUS, PREDICTIONS),
    models=(MODEL,),
    write_samples=lazy("pipelines.text.sample:write_samples"),
    demo_settings={
        "splitting": {"validation": 0.15, "test": 0.2},
        "learning": {
            "encoder": "sentence-transformers/all-MiniLM-L6-v2",
            "frozen": 0.67,
            "training": {"epochs": 3, "learning_rate": 3e-4},
        },
    },
    has_study=True,
)
