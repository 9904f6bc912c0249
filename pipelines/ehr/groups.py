"""The groups by which scores are reported, and the outcome in words."""

import numpy as np
import pandas as pd

from phmodels.ehr.scores import scores_by
from phmodels.ehr.settings import Cohort, EhrSettings
from pipelines.ehr.features import Features
from pipelines.step import Step

INCOME_GROUPS = ["low", "middle", "high"]
_POVERTY_RATIOS = (1.3, 3.5)


def describe_outcome(source: str, cohort: Cohort) -> str:
    if source == "ehr_table":
        return "the outcome in the table's label column"
    if cohort.outcome == "codes":
        return f"a first diagnosis of {', '.join(cohort.codes)} within {cohort.window_days} days"
    total = {"phq9": "PHQ-9", "gad7": "GAD-7"}[cohort.outcome]
    when = f"within {cohort.window_days} days" if cohort.index_date else "at the next screening"
    when = "at the same visit (concurrent screening)" if source == "nhanes" else when
    return f"a {total} total of {cohort.threshold:g} or more {when}"


def income_limits(rows: pd.DataFrame, settings: EhrSettings) -> tuple[str, float, float] | None:
    """The income column, and the limits of low and high; None if there is no numeric one."""
    for name in ("income", "income_ratio"):
        if name in rows and pd.api.types.is_numeric_dtype(rows[name]):
            # Rounded, since a quantile can be one patient's income.
            thirds = [float(f"{limit:.2g}") for limit in rows[name].quantile([1 / 3, 2 / 3])]
            low, high = _POVERTY_RATIOS if name == "income_ratio" else thirds
            return name, settings.low_income or low, settings.high_income or high
    return None


def groups_of(features: Features, settings: EhrSettings) -> pd.DataFrame:
    """A column for each way of dividing the patients, with a row per patient."""
    rows, groups = features.wide, {}
    if limits := income_limits(rows, settings):
        name, low, high = limits
        band = np.select([rows[name] < low, rows[name] >= high, rows[name].notna()], [0, 2, 1], -1)
        groups["Income"] = pd.Series(pd.Categorical.from_codes(band, pd.Index(INCOME_GROUPS)))
    elif "income" in rows:
        groups["Income"] = rows["income"].str.casefold()
    if "age" in rows and pd.api.types.is_numeric_dtype(rows["age"]):
        bands = ["under 30", "30 to 44", "45 to 64", "65 and over"]
        groups["Age"] = pd.cut(rows["age"], [0, 30, 45, 65, np.inf], right=False, labels=bands)
    groups |= {name.title(): rows[name] for name in ("sex", "race") if name in rows}
    diagnosed = {False: "not yet diagnosed", True: "already diagnosed"}
    if rows["already_diagnosed"].any():
        groups["Diagnosis"] = rows["already_diagnosed"].map(diagnosed)
    groups["Site"] = features.rows["site"]
    return pd.DataFrame(groups).set_axis(pd.Index(features.ids))


def group_scores(step: Step, features: Features, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One candidate's scores by each division that has a group large enough to report."""
    groups = groups_of(features, step.settings.ehr)
    rows = rows.join(groups, on="patient_id")
    scores = {division: scores_by(rows, division) for division in groups.columns}
    return {division: table for division, table in scores.items() if len(table)}
