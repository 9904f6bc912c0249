"""records → cohort → inputs → tokens, splits → embeddings, topics, word vectors, tabular
→ validation → model → report.

Each function imports its heavy modules itself, so that loading the definitions stays quick.
"""

from typing import Any

from data_contracts.ehr import OBSERVATIONS, PATIENTS, RECORDS
from data_contracts.ehr_study import (
    COHORT,
    EMBEDDINGS,
    INPUTS,
    SPLITS,
    TABULAR,
    TOKENS,
    TOPICS,
    VALIDATION,
    WORD_VECTORS,
)
from data_contracts.errors import InputError
from pipelines.ehr.domain import EHR, MODEL, REPORT
from pipelines.orchestration.loading import source_tables
from pipelines.orchestration.steps import asset
from pipelines.step import Check, Result, Step

records = source_tables(EHR)


def _text(step: Step, *names: str) -> dict[str, Any]:
    return step.settings.ehr.text.model_dump(include=set(names))


@asset(
    EHR,
    COHORT,
    reads=[PATIENTS],
    optional=RECORDS[1:],
    settings=lambda step: step.settings.ehr.cohort.model_dump(),
    checks={"one_source": "The dataset holds no other source than the one it trains on."},
)
def ehr_cohort(step: Step) -> Result:
    """The patients of one source who have a known outcome, each with an index date."""
    from pipelines.ehr.cohort import choose_cohort

    cohort, sources = choose_cohort(step.tables, step.settings.ehr.cohort)
    step.tables.replace(COHORT, cohort)
    source = cohort["source"].iloc[0] if len(cohort) else next(iter(sources))
    unused = ", ".join(f"{name} ({n:,} labelled)" for name, n in sources.items() if name != source)
    note = f"not trained on: {unused}. Give each source a --dataset, or set ehr.cohort.source"
    return Result(
        summary=f"{len(cohort):,} labelled patients from {source}",
        figures={"source": source},
        checks={"one_source": Check(passed=not unused, description=note if unused else "Passed")},
    )


@asset(
    EHR, INPUTS, reads=[], optional=[COHORT, *RECORDS], settings=lambda s: s.last(COHORT).settings
)
def ehr_inputs(step: Step) -> Result:
    """What was known of each patient in the look-back, and nothing from the index date on."""
    from phmodels.ehr.settings import Cohort
    from pipelines.ehr.cohort import records_of
    from pipelines.ehr.inputs import INPUT_NAME, gather_inputs
    from pipelines.ehr.units import usual_units

    made = step.last(COHORT)
    source, settings = str(made.figures["source"]), Cohort.model_validate(made.settings)
    with records_of(step.tables, source) as db:
        cohort, units = step.tables.read(COHORT), usual_units(db, INPUT_NAME)
        step.tables.replace(INPUTS, gather_inputs(db, source, cohort, settings, units))
    return Result(summary=f"{step.tables.contents(INPUTS).rows:,} values")


@asset(EHR, TOKENS, reads=[], optional=[INPUTS])
def ehr_tokens(step: Step) -> Result:
    """Notes cleaned and stemmed, without stop words; medical terms and negations are kept."""
    from pipelines.ehr.inputs import store_tokens

    store_tokens(step.tables)
    return Result(summary=f"{step.tables.contents(TOKENS).rows:,} patients with notes")


@asset(
    EHR,
    SPLITS,
    reads=[],
    optional=[COHORT, INPUTS],
    settings=lambda step: {"folds": step.settings.ehr.folds},
    trains=True,
)
def ehr_splits(step: Step) -> Result:
    """Folds of patients, alike in outcome. A cohort that cannot be trained on stops here."""
    from pipelines.ehr.cohort import shortfall
    from pipelines.ehr.features import assign_folds

    cohort, folds = step.tables.read(COHORT), step.settings.ehr.folds
    if message := shortfall(cohort):
        raise InputError(message)
    if not step.tables.contents(INPUTS).rows:
        raise InputError("There is nothing to predict from: no patient has an input or a note.")
    step.tables.replace(SPLITS, cohort.assign(fold=assign_folds(cohort["label"], folds)))
    return Result(summary=f"{folds} folds; {cohort['label'].sum():,} patients are positive")


def _encoder(step: Step) -> dict[str, Any]:
    from pipelines.ehr.encoder import encoder_identity

    return _text(step, "encoder", "chunk") | {"identity": encoder_identity(step.settings.ehr.text)}


@asset(EHR, EMBEDDINGS, reads=[COHORT, INPUTS, SPLITS], settings=_encoder, trains=True)
def ehr_embeddings(step: Step) -> Result:
    """The encoder's mean and max pooling of each note, in chunks. Only new notes are embedded."""
    from pipelines.ehr.features import embed_notes

    notes, new = embed_notes(step)
    return Result(summary=f"{notes:,} distinct notes, {new:,} embedded now", figures={"new": new})


@asset(
    EHR, TOPICS, reads=[COHORT, SPLITS], optional=[TOKENS], settings=lambda s: _text(s, "topics")
)
def ehr_topics(step: Step) -> Result:
    """LDA topic shares for each split and patient, fitted on the split's training patients."""
    from phmodels.ehr.text_features import fit_topics, topics
    from pipelines.ehr.features import Features

    width = Features(step.tables).store_text(TOPICS, fit_topics, topics, step.settings.ehr.text)
    return Result(summary=f"{width} topics")


@asset(
    EHR,
    WORD_VECTORS,
    reads=[COHORT, SPLITS],
    optional=[TOKENS],
    settings=lambda step: _text(step, "word_width"),
)
def ehr_word_vectors(step: Step) -> Result:
    """Mean Word2Vec vectors for each split and patient, fitted on the split's training patients."""
    from phmodels.ehr.text_features import fit_word_vectors, word_vectors
    from pipelines.ehr.features import Features

    features, settings = Features(step.tables), step.settings.ehr.text
    width = features.store_text(WORD_VECTORS, fit_word_vectors, word_vectors, settings)
    return Result(summary=f"{width} dimensions")


@asset(EHR, TABULAR, reads=[COHORT, INPUTS, SPLITS])
def ehr_tabular(step: Step) -> Result:
    """Structured inputs for each split: outliers clipped, scaled, imputed and one-hot."""
    from pipelines.ehr.features import Features

    features = Features(step.tables)
    width = features.store_tabular()
    return Result(summary=f"{len(features.columns)} inputs, about {width} columns")


@asset(
    EHR,
    VALIDATION,
    reads=[COHORT, INPUTS, SPLITS, TABULAR, TOPICS, WORD_VECTORS],
    optional=[TOKENS, EMBEDDINGS],
    settings=lambda step: {
        "text": _text(step, "components")
        | {
            k: v
            for t in (TOPICS, WORD_VECTORS, EMBEDDINGS)
            for k, v in step.last(t).settings.items()
        },
        "learning": step.settings.ehr.learning.model_dump(),
    },
    checks={
        "better_than_chance": "The champion's out-of-fold AUROC is surely over 0.5.",
        "plausible": "Its AUROC is under 0.97; more suggests that an input holds the outcome.",
        "calibrated": "Its calibration error is within 0.02 of what chance alone would give.",
    },
    trains=True,
)
def ehr_validation(step: Step) -> Result:
    """Every candidate's out-of-fold predictions, each from a split that never saw the patient."""
    from pipelines.ehr.training import cross_validate

    return cross_validate(step)


@asset(
    EHR,
    MODEL,
    reads=[COHORT, INPUTS, VALIDATION],
    optional=[TOKENS, EMBEDDINGS, OBSERVATIONS],
    settings=lambda step: step.last(VALIDATION).settings | {"cohort": step.last(COHORT).settings},
    checks={"promotion_gate": "The best candidate on the inner folds became the champion."},
    trains=True,
)
def ehr_model(step: Step) -> Result:
    """`ehr-mental-health` in MLflow: the best candidate and the fusion network, on all patients."""
    from pipelines.ehr.registration import contest
    from pipelines.registry.contest import crown

    return crown(step, contest(step))


@asset(
    EHR,
    REPORT,
    reads=[COHORT, INPUTS, VALIDATION, MODEL],
    settings=lambda step: step.settings.model_dump(
        include={"synthetic": True, "ehr": {"low_income", "high_income"}}
    ),
)
def ehr_report(step: Step) -> Result:
    """One HTML file to pass on: scores, calibration, and how each income group fares."""
    from pipelines.ehr.report import write_report

    return write_report(step)
