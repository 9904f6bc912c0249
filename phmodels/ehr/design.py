"""All of some patients' features, and the fitted steps that make them from raw rows."""

import json
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy import sparse

from phmodels.ehr import text_features
from phmodels.ehr.settings import Text
from phmodels.ehr.tabular import Tabular
from phmodels.ehr.text_features import Arrays
from phmodels.ehr.vocabulary import Documents

DENSE_TEXT = ("bert", "topics", "word_vectors")


@dataclass(frozen=True)
class Design:
    """Every array has a row per patient."""

    table: np.ndarray
    tfidf: sparse.csr_array
    bert: np.ndarray
    topics: np.ndarray
    word_vectors: np.ndarray
    has_text: np.ndarray
    owners: np.ndarray
    """For each column of `table`, the input that it came from."""

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: np.ndarray) -> "Design":
        names = ("table", "tfidf", *DENSE_TEXT, "has_text")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


@dataclass(frozen=True)
class Patients:
    """A request's rows, with what is made of their notes before anything is fitted."""

    rows: pd.DataFrame
    documents: Documents
    pooled: np.ndarray

    def __getitem__(self, mask: np.ndarray) -> "Patients":
        documents = list(compress(self.documents, mask))
        return Patients(self.rows[mask], documents, self.pooled[mask])


@dataclass
class Featurizer:
    tabular: Tabular
    text: dict[str, Arrays]

    @classmethod
    def fit(cls, patients: Patients, settings: Text) -> Self:
        text = {
            "topics": text_features.fit_topics(patients.documents, settings),
            "word_vectors": text_features.fit_word_vectors(patients.documents, settings),
        }
        return cls(Tabular.fit(patients.rows), text | fit_quick_features(patients, settings))

    def transform(self, patients: Patients) -> Design:
        return assemble(
            patients,
            self.text,
            self.tabular.transform(patients.rows),
            self.tabular.owners,
            text_features.topics(self.text["topics"], patients.documents),
            text_features.word_vectors(self.text["word_vectors"], patients.documents),
        )

    def save(self, folder: Path) -> None:
        names = {"numbers": self.tabular.numbers, "categories": self.tabular.categories}
        (folder / "features.json").write_text(json.dumps(names))
        save_parts(self.text | {"tabular": self.tabular.arrays}, folder / "features.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts = load_parts(folder / "features.safetensors")
        names = json.loads((folder / "features.json").read_text())
        return cls(Tabular(**names, arrays=parts.pop("tabular")), parts)


def fit_quick_features(patients: Patients, settings: Text) -> dict[str, Arrays]:
    """The two that take less time to fit than to store."""
    return {
        "tfidf": text_features.fit_tfidf(patients.documents),
        "bert": text_features.fit_components(patients.pooled, settings),
    }


def assemble(
    patients: Patients,
    quick: dict[str, Arrays],
    table: np.ndarray,
    owners: np.ndarray,
    topics: np.ndarray,
    word_vectors: np.ndarray,
) -> Design:
    return Design(
        table=table,
        tfidf=text_features.tfidf(quick["tfidf"], patients.documents),
        bert=text_features.components(quick["bert"], patients.pooled),
        topics=topics,
        word_vectors=word_vectors,
        has_text=np.array([bool(text_features.split_notes(t)) for t in patients.rows["text"]]),
        owners=owners,
    )


def save_parts(parts: dict[str, Arrays], path: Path) -> None:
    named = ((f"{p}/{n}", array) for p, arrays in parts.items() for n, array in arrays.items())
    save_file({name: np.array(array, order="C") for name, array in named}, path)


def load_parts(path: Path) -> dict[str, Arrays]:
    parts: dict[str, Arrays] = {}
    for key, array in load_file(path).items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = array
    return parts
