"""Fitting the candidates on the whole cohort, and entering them for the registry."""

import json
from functools import cache
from typing import Any

import pandas as pd

from data_contracts.contract import Kind
from data_contracts.ehr_study import COHORT, VALIDATION
from phmodels.ehr.candidates import CANDIDATES, NAIVE, PAPER
from phmodels.ehr.design import Featurizer
from phmodels.ehr.fitting import Classifier, fit_candidates
from phmodels.ehr.model import EhrModel
from phmodels.ehr.settings import Cohort
from phmodels.serving import Model
from pipelines.ehr.cohort import records_of
from pipelines.ehr.domain import EHR, MODEL
from pipelines.ehr.encoder import load_encoder
from pipelines.ehr.features import Features
from pipelines.ehr.groups import describe_outcome, group_scores
from pipelines.ehr.inputs import COMMON, INPUT_NAME
from pipelines.ehr.training import labelled, leaderboard, parse_settings
from pipelines.ehr.units import UNIT, usual_units
from pipelines.registry.contest import Contest
from pipelines.step import Step

_TOP_CODED = 80  # NHANES, and many exports, write 80 for every greater age


def contest(step: Step) -> Contest:
    """Candidates are ranked by their log loss on the inner folds of the whole cohort."""
    (text, learning, identity), features = parse_settings(step.own_settings), Features(step.tables)
    patients, validation = features.patients(identity), step.tables.read(VALIDATION)
    cohort, source = Cohort.model_validate(step.last(COHORT).settings), features.rows["source"][0]

    def fit_all(
        names: list[str], settings: dict[str, Any]
    ) -> tuple[Featurizer, dict[str, Classifier]]:
        """Another version's settings are rerun on today's cohort and today's encoder."""
        own_text, own, _ = parse_settings(settings)
        featurizer = Featurizer.fit(patients, own_text)
        data = labelled(step, features.rows, featurizer.transform(patients), own)
        return featurizer, fit_candidates(names, data, own)

    featurizer, fitted = fit_all(list(CANDIDATES), step.own_settings)
    encoder = cache(lambda: load_encoder(text, learning.training))

    def model(name: str) -> Model:
        reads_notes = PAPER in CANDIDATES[name].learners and learning.network.bert
        own = encoder() if reads_notes and featurizer.text["bert"]["axes"].size else None
        return EhrModel(_described(step, features, source), featurizer, fitted[name], learning, own)

    with records_of(step.tables, source) as db:
        units = {
            n: unit for n, unit in usual_units(db, INPUT_NAME).items() if n in features.columns
        }
    trained = {"source": source, "settings": cohort.model_dump(), "units": units}
    trained |= _limits(features, cohort)
    return Contest(
        spec=MODEL,
        scores=leaderboard(validation),
        losses={name: classifier.validation_loss for name, classifier in fitted.items()},
        naive=NAIVE,
        settings=step.own_settings,
        fit=lambda names: {name: model(name) for name in names},
        rerun=lambda name, theirs: fit_all([name], theirs)[1][name].validation_loss,
        about=lambda name: _about(step, name, fitted[name], features, validation, trained),
        task=[source, cohort.model_dump(exclude={"source", "look_back_days", "max_notes"})],
        tags={"cohort": json.dumps(trained)},
    )


def _limits(features: Features, cohort: Cohort) -> dict[str, Any]:
    """The ages that the model knows, rounded so as to be no patient's, and its usual inputs."""
    youngest, oldest = cohort.min_age, cohort.max_age
    if features.columns.get("age", "text") != "text":
        ages = features.wide["age"]
        youngest = int(ages.min()) // 5 * 5
        if features.rows["source"][0] != "ehr_table":  # whose cohort has no limits of age
            youngest = max(youngest, cohort.min_age)
        oldest = oldest if ages.max() >= _TOP_CODED else min(oldest, int(ages.max()) // 5 * 5 + 4)
    own = [name for name in features.columns if name not in COMMON] or list(features.columns)
    return {
        "ages": [youngest, oldest],
        "usual_inputs": int(features.wide[own].count(axis=1).mean()),
    }


def _described(step: Step, features: Features, source: str) -> dict[str, tuple[Kind, str]]:
    """Each input's title and unit as most records have them; a rarer one could be anyone's text."""
    with records_of(step.tables, source) as db:
        titles = db.execute(f"""
            SELECT {INPUT_NAME}, concat_ws(', ', name, {UNIT}) FROM observations GROUP BY ALL
            HAVING count(DISTINCT patient_id) * 25 >= {len(features.ids)}
               AND count(DISTINCT patient_id) >= 11
            ORDER BY count(*), 2""").fetchall()
    known = {name: title[:60] for name, title in titles if title}
    known |= COMMON if source != "ehr_table" else {}
    return {
        name: (kind, known.get(name, "As in the source")) for name, kind in features.columns.items()
    }


def _about(
    step: Step,
    candidate: str,
    classifier: Classifier,
    features: Features,
    validation: pd.DataFrame,
    trained: dict[str, Any],
) -> str:
    rows = validation[validation["candidate"] == candidate]
    own = leaderboard(rows).iloc[0]
    income = group_scores(step, features, rows).get("Income", pd.DataFrame({"auroc": []}))
    by_income = ", ".join(f"{group} {area:.3f}" for group, area in income["auroc"].items())
    credit = next(source.credit for source in EHR.sources if source.name == trained["source"])
    outcome = describe_outcome(trained["source"], Cohort.model_validate(trained["settings"]))
    return f"""
**This is a screening aid, not a diagnosis.** It suggests whom to screen first. A low score is no
reason to withhold screening or care.

It gives the calibrated chance of {outcome}. `flag` is set from {classifier.threshold:.3f}, a
threshold chosen on validation data. `reasons` are associations, not causes.

**Method:** `{candidate}`. {CANDIDATES[candidate].description}. Trained on {own["n"]:,.0f} patients
from `{trained["source"]}`, {own["prevalence"]:.1%} of them positive.

**Scores,** out of fold: AUROC {own["auroc"]:.3f} ± {own["auroc_margin"]:.3f}, average precision
{own["ap"]:.3f}, calibration error {own["ece"]:.3f}; the flag has recall {own["recall"]:.2f} and
precision {own["precision"]:.2f}. AUROC by income: {by_income or "too few patients to say"}.

**Use** it for living patients aged {trained["ages"][0]} to {trained["ages"][1]}, like those it was
trained on, and check its calibration at any other site. It needs no history beyond its row. A
patient with no notes still gets a score. `phflow predict` builds the rows from records.

**Data:** {credit}
"""
