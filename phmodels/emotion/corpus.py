"""From the texts as they came to training, validation and test parts that share no text."""

import hashlib

import numpy as np
import pandas as pd

from data_contracts.errors import InputError
from data_contracts.text import CORPUS, MOST_LABELS, SPLITS, TEST, TRAIN, VALIDATION
from phmodels.emotion.settings import Splitting

FEWEST = {TRAIN: 20, VALIDATION: 5, TEST: 5}


def build_corpus(texts: pd.DataFrame, settings: Splitting) -> pd.DataFrame:
    """The labelled rows with a split each, less those whose text also stands in a later part."""
    rows = texts.dropna(subset="label")
    rows = rows.assign(label=_one_spelling(rows["label"]))
    _check_labels(rows["label"])
    wording = rows["text"].str.casefold().str.split().str.join(" ")
    rows["split"] = _splits(rows, wording, settings)
    part = rows["split"].map(SPLITS.index)
    rows = rows[part == part.groupby(wording).transform("max")]
    _check_parts(rows)
    return rows[CORPUS.names].reset_index(drop=True)


def _one_spelling(labels: pd.Series) -> pd.Series:
    """`Joy` and `joy` are one label, spelt in the commoner way."""
    spellings = labels.sort_values().value_counts(sort=False).sort_values(kind="stable").index
    return labels.str.lower().map(dict(zip(spellings.str.lower(), spellings, strict=True)))


def _splits(rows: pd.DataFrame, wording: pd.Series, settings: Splitting) -> pd.Series:
    """A part that no row names is drawn by the text's hash, so new rows move no old one."""
    given = rows["split"].fillna(TRAIN)
    digests = (hashlib.sha256(text.encode()).digest()[:4] for text in wording)
    lot = np.array([int.from_bytes(digest) / 2**32 for digest in digests])
    drawn = given.copy()
    for part, chosen in ((VALIDATION, lot < settings.validation), (TEST, lot > 1 - settings.test)):
        if not (given == part).any():
            drawn[chosen & (given == TRAIN)] = part
    # A rare label may have had all of its texts drawn.
    return drawn.where(rows["label"].isin(rows["label"][drawn == TRAIN]), given)


def _check_labels(labels: pd.Series) -> None:
    if labels.empty:
        raise InputError(
            "No text has a label. Head that column `label`, or name it in text.columns.label."
        )
    if not 2 <= labels.nunique() <= MOST_LABELS:
        raise InputError(
            f"A model needs 2 to {MOST_LABELS} different labels, and the texts have "
            f"{labels.nunique():,}. If the wrong column was read, set text.columns.label."
        )


def _check_parts(rows: pd.DataFrame) -> None:
    for part, fewest in FEWEST.items():
        if (count := (rows["split"] == part).sum()) < fewest:
            raise InputError(
                f"The {part} part has {count} labelled text(s), and needs {fewest}. Add texts, or "
                "mark more as that part: a `split` column does so, and so does a name like "
                f"{part}.csv."
            )
    taught = rows["label"][rows["split"] == TRAIN]
    if (untaught := ~rows["label"].isin(taught)).any():
        raise InputError(
            f"{untaught.sum():,} val or test text(s) have a label that no training text has. See "
            '`phflow sql "SELECT label, split, count(*) FROM texts GROUP BY ALL"`.'
        )
    _check_labels(taught)
