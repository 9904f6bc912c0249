"""A version's inputs and error on the cohort's patients that it never saw."""

import pandas as pd

from data_contracts.ehr_study import COHORT, INPUTS, LISTS
from phmodels.ehr.scores import auroc, is_reportable
from pipelines.ehr.inputs import FIXED, widen
from pipelines.watching.since import Error, Since, Watched


def watch(since: Since) -> Watched:
    new = since.arrived(COHORT)
    if new.empty:
        return Watched(pd.DataFrame(), pd.DataFrame())
    kinds = since.registry.inputs(since.version)
    kinds = {name: kind for name, kind in kinds.items() if name not in ("patient_id", *FIXED)}
    before = widen(since.then.read(INPUTS), since.then.read(COHORT)["patient_id"], kinds)
    after = widen(since.now.read(INPUTS), new["patient_id"], kinds)
    errors = []
    if is_reportable(new):
        scored = new.merge(since.score(after), on="patient_id")
        area, margin = auroc(scored["label"].to_numpy(bool), scored["probability"].to_numpy())
        errors = [Error("1 - AUROC", len(scored), 1 - area, margin, 1 - since.backtest["auroc"])]
    compared = [name for name in kinds if name not in LISTS]
    return Watched(before[compared], after[compared], errors)
