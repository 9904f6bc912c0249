"""`phflow study ehr`: the paper's three experiments in ten folds, with ablations."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from data_contracts.ehr_study import COHORT, INPUTS, VALIDATION
from data_contracts.errors import InputError
from phmodels.ehr.candidates import CANDIDATES, CHOSEN, PAPER
from phmodels.ehr.design import Featurizer
from phmodels.ehr.scores import auroc, classification_scores, is_reportable, scores_by
from phmodels.ehr.settings import Cohort
from pipelines.ehr import charts
from pipelines.ehr.cohort import shortfall
from pipelines.ehr.domain import EHR, MODEL, STUDY
from pipelines.ehr.experiments import QUICK, Predictions, Split
from pipelines.ehr.features import Features, assign_folds
from pipelines.ehr.groups import describe_outcome, group_scores, groups_of
from pipelines.ehr.training import SHOWN, labelled, leaderboard, parse_settings
from pipelines.files import replacing
from pipelines.hashing import MODEL_CODE, hash_code, hash_value
from pipelines.home import qualified
from pipelines.progress import log, track
from pipelines.reports.page import write_page
from pipelines.step import Result, Step

FOLDS, _MOST_SITES = 10, 3


def run(step: Step, sources: dict[str, str]) -> Result:
    if sources:
        raise InputError("This study reads the home's tables. Load data with `phflow refresh`.")
    if not step.fingerprint_of(VALIDATION):
        raise InputError("Run `phflow refresh ehr` first: the study starts from its features.")
    step.require_current([COHORT, INPUTS, VALIDATION])
    study = _Study(step)
    rows, sites = study.folds(), study.sites()
    methods = rows[rows["experiment"] == "methods"]
    board = leaderboard(methods)
    with step.experiment(MODEL, "study", study.settings) as mlflow_run:
        mlflow_run.compare(board)
    chosen = methods[methods["candidate"] == CHOSEN]
    groups = group_scores(step, study.features, chosen.drop(columns=study.groups.columns))
    source, cohort = (
        study.features.rows["source"][0],
        Cohort.model_validate(step.last(COHORT).settings),
    )
    write_page(
        step,
        EHR,
        STUDY,
        outcome=describe_outcome(source, cohort),
        board=board.to_dict("index"),
        descriptions={name: own.description for name, own in CANDIDATES.items()},
        chosen=CHOSEN,
        quick=QUICK,
        groups={division: scores.to_dict("index") for division, scores in groups.items()},
        curves=charts.discrimination_and_calibration(
            chosen, "Income" if "Income" in groups else None
        ),
        sites=sites,
        ablations=_against(rows, "ablations", PAPER),
        remedies=_against(rows, "remedies", QUICK),
        plain=scores_by(rows[rows["experiment"] == "plain"], "candidate").to_dict("index"),
        shuffled=classification_scores(rows[rows["experiment"] == "shuffled"]),
    )
    table = board[SHOWN]
    for group, own in methods.groupby("Income", observed=True) if "Income" in groups else ():
        table = table.join(
            scores_by(own, "candidate").get("auroc", pd.Series()).rename(f"auroc_{group}")
        )
    path = step.home.report(STUDY.name, step.dataset)
    return Result(summary=f"Report: {path}", scores=table.round(3).reset_index().to_dict("records"))


class _Study:
    """Each split's predictions are kept until the study ends, so an interrupted one resumes."""

    def __init__(self, step: Step) -> None:
        self.step, self.features = step, Features(step.tables)
        self.settings = step.last(VALIDATION).settings
        self.text, self.learning, encoder = parse_settings(self.settings)
        self.patients = self.features.patients(encoder)
        self.groups = groups_of(self.features, step.settings.ehr)
        self.low = (self.groups.reindex(columns=["Income"])["Income"] == "low").to_numpy()
        work = [
            step.fingerprint_of(VALIDATION),
            self.low.tolist(),
            hash_code(*MODEL_CODE, "pipelines/ehr"),
        ]
        self.stem = f"{qualified(STUDY.name, step.dataset)}.{hash_value(work)[:16]}"

    def folds(self) -> pd.DataFrame:
        def variants(split: Split) -> Predictions:
            others = split.ablations(), split.plain_baselines(), split.shuffled()
            return chain(split.methods(), *others, split.remedies(self.low))

        fold, frames = assign_folds(self.features.rows["label"], FOLDS), []
        for index in track(range(FOLDS), "Folds"):
            log.info("ehr study: fold %d of %d", index + 1, FOLDS)
            frames.append(
                self._kept(f"fold-{index}", partial(self._predict, fold != index, variants))
            )
        return pd.concat(frames).join(self.groups, on="patient_id")

    def sites(self) -> list[dict[Any, Any]]:
        """Train on one site, and test on each other. Only the largest few are trained on."""
        site, found = self.features.rows["site"], []
        usable = [name for name, rows in self.features.rows.groupby("site") if not shortfall(rows)]
        largest = (
            site[site.isin(usable)].value_counts().index[: _MOST_SITES if site.nunique() > 1 else 0]
        )
        for index, name in enumerate(sorted(largest)):
            log.info("ehr study: site %d of %d", index + 1, len(largest))
            train = (site == name).to_numpy()
            rows = self._kept(f"site-{index}", partial(self._predict, train, Split.methods))
            for other, own in rows.join(self.groups, on="patient_id").groupby("Site"):
                if is_reportable(own[own["candidate"] == CHOSEN]):
                    found.append(
                        {"train": name, "test": other, **leaderboard(own).to_dict("index")}
                    )
        for kept in self.step.home.scratch.glob(f"{self.stem.partition('.')[0]}.*.parquet"):
            kept.unlink()
        return found

    def _predict(self, train: np.ndarray, variants: Callable[[Split], Predictions]) -> pd.DataFrame:
        featurizer = Featurizer.fit(self.patients[train], self.text)
        data = labelled(
            self.step, self.features.rows, featurizer.transform(self.patients), self.learning
        )
        ids = self.features.ids[~train].to_numpy()
        return pd.concat(
            rows.assign(experiment=experiment, candidate=name, patient_id=ids)
            for experiment, name, rows in variants(Split(data, train, featurizer, self.learning))
        )

    def _kept(self, name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        path = self.step.home.scratch / f"{self.stem}.{name}.parquet"
        if not path.exists():
            with replacing(path) as draft:
                make().to_parquet(draft, index=False)
        return pd.read_parquet(path)


def _against(rows: pd.DataFrame, experiment: str, method: str) -> dict[str, dict[str, Any]]:
    """Each variant's AUROC and its paired change from `method`'s, for all and by income."""
    base = rows[(rows["experiment"] == "methods") & (rows["candidate"] == method)]
    variants = rows[rows["experiment"] == experiment].groupby("candidate", sort=False)
    whole = [(name, own) for name, own in variants if len(own) == len(base)]
    return {str(name): dict(_changes(own, base)) for name, own in [(method, base), *whole] if whole}


def _changes(own: pd.DataFrame, base: pd.DataFrame) -> Iterator[tuple[str, dict[str, float]]]:
    income = base.reindex(columns=["Income"])["Income"]
    for group in ("all", "low", "high"):
        chosen = ((income == group) | (group == "all")).to_numpy()
        if is_reportable(base[chosen]):
            label, scores = base["label"].to_numpy()[chosen], own["probability"].to_numpy()[chosen]
            change, margin = auroc(label, scores, less=base["probability"].to_numpy()[chosen])
            yield group, {"auroc": auroc(label, scores)[0], "change": change, "margin": margin}
