"""The facts of the EHR report; its words are in `ehr.html.jinja`."""

from data_contracts.ehr_study import COHORT, VALIDATION
from phmodels.ehr.candidates import CANDIDATES, CHOSEN, PAPER
from phmodels.ehr.settings import MIN_PATIENTS, Cohort
from pipelines.ehr import charts
from pipelines.ehr.domain import EHR, MODEL, REPORT
from pipelines.ehr.features import Features
from pipelines.ehr.groups import describe_outcome, group_scores, groups_of, income_limits
from pipelines.ehr.training import leaderboard
from pipelines.home import qualified
from pipelines.reports.page import write_page
from pipelines.step import Result, Step


def write_report(step: Step) -> Result:
    features, validation = Features(step.tables), step.tables.read(VALIDATION)
    version = step.registry.version(qualified(MODEL.name, step.dataset), "champion")
    # If the gate kept an older champion, today's scores are those of the version that it refused.
    is_current = version.tags["fingerprint"] == step.fingerprint_of(MODEL)
    candidate = version.tags["candidate"] if is_current else step.last(MODEL).figures["candidate"]
    rows, source = validation[validation["candidate"] == candidate], features.rows["source"][0]
    groups, wide = group_scores(step, features, rows), features.wide
    joined = rows.join(groups_of(features, step.settings.ehr), on="patient_id")
    return write_page(
        step,
        EHR,
        REPORT,
        model={"name": version.name, "version": version.version, "candidate": candidate},
        is_current=is_current,
        source=source,
        outcome=describe_outcome(source, Cohort.model_validate(step.last(COHORT).settings)),
        folds=validation["split"].nunique(),
        board=leaderboard(validation).to_dict("index"),
        descriptions={name: own.description for name, own in CANDIDATES.items()},
        chosen=CHOSEN,
        paper=PAPER,
        groups={division: scores.to_dict("index") for division, scores in groups.items()},
        income=income_limits(wide, step.settings.ehr),
        curves=charts.discrimination_and_calibration(
            joined, "Income" if "Income" in groups else None
        ),
        smallest=MIN_PATIENTS,
        with_notes=wide["text"].notna().mean(),
        input_count=len(features.columns),
        sparse=wide[list(features.columns)]
        .isna()
        .mean()
        .nlargest(4)
        .loc[lambda s: s > 0.05]
        .to_dict(),
    )
