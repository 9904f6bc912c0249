"""The texts that came after a version was trained, and its error on those that have a label."""

import pandas as pd

from data_contracts.text import CORPUS, TEXTS, TRAIN
from pipelines.watching.since import Error, Since, Watched

_MOST_SCORED = 2000
"""Rows are in the order of their hashes, so the first ones are a fair sample."""


def watch(since: Since) -> Watched:
    """Held-out texts stand for the old ones, since a training text has no unfamiliar word."""
    corpus = since.then.read(CORPUS)
    taught = corpus["split"] == TRAIN
    familiar = set(_words(corpus[taught]).explode())
    labelled = since.arrived(TEXTS, "label IS NOT NULL")
    fresh = labelled[~labelled["text_id"].isin(corpus["text_id"])].head(_MOST_SCORED)
    errors = []
    if not fresh.empty:
        said = since.score(fresh[["text"]])["label"].str.lower()
        wrong = said != fresh["label"].str.lower().to_numpy()
        errors = [Error.mean("share of wrong labels", wrong, 1 - since.backtest["accuracy"])]
    before, after = (_traits(rows, familiar) for rows in (corpus[~taught], since.arrived(TEXTS)))
    return Watched(before, after, errors)


def _words(rows: pd.DataFrame) -> pd.Series:
    return rows["text"].str.lower().str.split()


def _traits(rows: pd.DataFrame, familiar: set[str]) -> pd.DataFrame:
    texts = list(_words(rows))
    unfamiliar = [sum(word not in familiar for word in own) / max(1, len(own)) for own in texts]
    return pd.DataFrame({"words": map(len, texts), "unfamiliar words": unfamiliar})
