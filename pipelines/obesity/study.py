"""`phflow study obesity`: the paper's experiments, as trials that an interrupted study keeps."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from data_contracts.brfss import ESTIMATES
from data_contracts.errors import InputError
from data_contracts.obesity import FEATURES
from phmodels.obesity.candidates import PAPER
from phmodels.obesity.experiments import Experiments, Variant
from phmodels.obesity.paper import LINEAR, TEN
from phmodels.obesity.settings import ObesitySettings
from pipelines.obesity.study_report import write_study
from pipelines.step import Result, Step
from pipelines.studies.runner import Study, Trial

BASELINES = [
    Variant(name, name)
    for name in (
        *("mlp", "lstm", "bilstm", "cnn", "mamba"),
        *("itransformer", "timemixer", "lstm-transformer"),
    )
]
ABLATIONS = [
    Variant("transformer", "transformer"),
    Variant("+jth", changes={"sta": False}),
    Variant("+sta", changes={"jth": False}),
]
SIZES = [
    Variant(
        f"width {width}, {heads} heads",
        changes={"width": width, "heads": heads, "feed_forward": 2 * width},
    )
    for width, heads in ((32, 2), (32, 4), (32, 8), (16, 8), (64, 8), (128, 8), (256, 8))
]
PAPERS_SIZE = {"width": 128, "layers": 2, "heads": 8, "feed_forward": 256, "dropout": 0.1}

Work = tuple[str, Variant, Callable[[], pd.DataFrame]]
"""An experiment, the network in it, and what runs it."""


def run(step: Step, sources: dict[str, str]) -> Result:
    if sources:
        raise InputError("This study reads the home's tables. Load data with `phflow refresh`.")
    if not step.fingerprint_of(FEATURES):
        raise InputError("Run `phflow refresh obesity` first: the study starts from its features.")
    step.require_current([ESTIMATES, FEATURES])
    history, features = step.tables.read(ESTIMATES), step.tables.read(FEATURES)
    experiments = Experiments(history, features, step.settings.obesity)
    inputs = [step.tables.contents(table).digest for table in (ESTIMATES, FEATURES)]
    study = Study(step.tables, "obesity", inputs, code=Experiments.__module__)
    scores = study.run(list(_trials(experiments)))
    return write_study(step, scores, experiments.parts, study.seconds)


def _trials(experiments: Experiments) -> Iterator[Trial]:
    tree = experiments.settings.model_dump(exclude={"study": {"seeds"}})
    first = tree["training"]["seed"]
    for seed in range(first, first + experiments.settings.study.seeds):
        seeded = tree | {"training": tree["training"] | {"seed": seed}}
        settings = ObesitySettings.model_validate(seeded)
        works = [*_pooled(experiments, settings), *_as_the_paper(experiments, settings)]
        if seed == first:
            works += _once(experiments, settings)
        for experiment, variant, work in works:
            decisive = {"variant": variant, **seeded}
            yield Trial(
                {"experiment": experiment, "trial": variant.name, "seed": seed}, work, decisive
            )


def _pooled(experiments: Experiments, settings: ObesitySettings) -> Iterator[Work]:
    correction = partial(experiments.correction, settings=settings)
    yield "pooled", Variant("candidates"), partial(experiments.candidates, settings)
    for variant in BASELINES + ABLATIONS:
        yield "pooled", variant, partial(correction, variant)
    for variant in SIZES:  # a user may choose by these, so they are not scored on the test years
        yield "sizes", variant, partial(correction, variant, part="validation", refit=False)


def _as_the_paper(experiments: Experiments, settings: ObesitySettings) -> Iterator[Work]:
    """Nothing, for a table that lacks some of the paper's ten states."""
    if not set(TEN) <= set(experiments.targets["location"]):
        return
    ours, linear = Variant(PAPER), Variant(LINEAR, LINEAR)
    yield "transfer", ours, partial(experiments.transfer, settings)
    for variant in (linear, *BASELINES, *ABLATIONS, ours):
        yield "direct", variant, partial(experiments.direct, variant, settings, leak=False)
    for variant in (linear, ours):
        yield "direct, leaking", variant, partial(experiments.direct, variant, settings, leak=True)
    yield "preset", ours, partial(experiments.preset, settings, leak=False)
    yield "preset, leaking", ours, partial(experiments.preset, settings, leak=True)


def _once(experiments: Experiments, settings: ObesitySettings) -> Iterator[Work]:
    yield "noise", Variant("noise"), experiments.noise
    for variant in (Variant("compact"), Variant("the paper's size", changes=PAPERS_SIZE)):
        yield "full size", variant, partial(experiments.correction, variant, settings, refit=False)
