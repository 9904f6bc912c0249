"""Who is trained on, in which fold, and on which sites."""

import warnings

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from data_contracts.eeg import FEWEST_SITES
from data_contracts.errors import InputError
from phmodels.eeg.copies import copies
from phmodels.eeg.electrodes import SITES

FEWEST_SUBJECTS = 3


def build_cohort(recordings: pd.DataFrame, folds: int) -> pd.DataFrame:
    """Add `group`, `fold` and `copy_of`. Ids and labels that differ only in case are the same."""
    rows = recordings.reset_index(drop=True)
    rows["label"] = rows.groupby(rows["label"].str.casefold())["label"].transform(_commonest)
    pairs = copies(list(rows["landmarks"]), list(rows["digest"]))
    subject, names = pd.factorize(rows["subject"].str.casefold())
    links = coo_array((np.ones(len(pairs)), tuple(subject[pairs.T])), shape=(len(names),) * 2)
    rows["group"] = connected_components(links, directed=False)[1][subject]
    partner = dict(np.vstack([pairs, pairs[:, ::-1]]).tolist())
    rows["copy_of"] = rows.index.to_series().map(partner).map(rows["signal"]).astype("str")
    taught = rows[rows.groupby("label")["group"].transform("nunique") >= FEWEST_SUBJECTS]
    if taught["label"].nunique() < 2:
        return rows.assign(fold=np.nan)
    return rows.assign(fold=pd.Series(assign_folds(taught, folds), taught.index))


def assign_folds(rows: pd.DataFrame, folds: int, seed: int = 0) -> np.ndarray:
    """By `group`, with the labels spread evenly. A small cohort gets fewer folds."""
    folds = min(folds, rows.groupby("label")["group"].nunique().max())
    splitter, assigned = (
        StratifiedGroupKFold(folds, shuffle=True, random_state=seed),
        np.zeros(len(rows), int),
    )
    with warnings.catch_warnings(action="ignore"):  # that a rare label is not in every fold
        for fold, (_, held_out) in enumerate(splitter.split(rows, rows["label"], rows["group"])):
            assigned[held_out] = fold
    return assigned


def common_sites(windows: pd.DataFrame) -> tuple[str, ...]:
    """The sites that most recordings of every label have. `Windows.evened` hides who lacks them."""
    has = windows["sites"].str.get_dummies(" ").groupby([windows["label"], windows["signal"]]).max()
    least = has.groupby("label").mean().min()
    sites = tuple(site for site in SITES if least.get(site, 0) > 0.5)
    if len(sites) < FEWEST_SITES:
        raise InputError(
            f"The recordings have fewer than {FEWEST_SITES} electrode sites in common. "
            "Load each montage as a dataset of its own, with --dataset."
        )
    return sites


def _commonest(spellings: pd.Series) -> str:
    return str(spellings.mode().iloc[0])
