"""Making and reading back the cohort's features."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from data_contracts.contract import Contract, Kind
from data_contracts.ehr_study import COHORT, EMBEDDINGS, INPUTS, SPLITS, TABULAR, TOKENS
from phmodels.ehr.design import Patients
from phmodels.ehr.settings import Text
from phmodels.ehr.tabular import Tabular
from phmodels.ehr.text_features import Arrays, pool_notes, split_notes
from phmodels.ehr.vocabulary import Documents
from pipelines.ehr.encoder import encoder_identity, load_encoder, note_key
from pipelines.ehr.inputs import choose_columns, widen
from pipelines.progress import bar, track
from pipelines.step import Step
from pipelines.storage.tables import Tables


def assign_folds(label: pd.Series, folds: int) -> np.ndarray:
    """The cohort has a row per patient, so folds of rows are folds of patients."""
    fold, splitter = np.zeros(len(label), int), StratifiedKFold(folds, shuffle=True, random_state=0)
    for index, (_, test) in enumerate(splitter.split(label, label)):
        fold[test] = index
    return fold


class Features:
    """The stored cohort and its features, all in the order of `rows`."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.rows = tables, tables.read(COHORT)
        self.ids = self.rows["patient_id"]

    @cached_property
    def inputs(self) -> pd.DataFrame:
        return self.tables.read(INPUTS)

    @cached_property
    def columns(self) -> dict[str, Kind]:
        return choose_columns(self.inputs, len(self.ids))

    @cached_property
    def wide(self) -> pd.DataFrame:
        return widen(self.inputs, self.ids, self.columns)

    @cached_property
    def documents(self) -> list[list[str]]:
        tokens = self._aligned(TOKENS)["tokens"]
        return [own.split() if isinstance(own, str) else [] for own in tokens]

    @cached_property
    def folds(self) -> np.ndarray:
        return self._aligned(SPLITS)["fold"].to_numpy()

    def notes(self, encoder: str) -> dict[str, str]:
        """Each distinct note under its key in the cache."""
        texts = self.inputs.loc[self.inputs["input"] == "text", "category"]
        return {note_key(encoder, n): n for text in texts for n in split_notes(text)}

    def patients(self, encoder: str) -> Patients:
        stored, notes = self.tables.read(EMBEDDINGS), self.notes(encoder)
        known = zip(stored["note_hash"], stored["tokens"], stored["vector"], strict=True)
        pooled = {notes[key]: (tokens, vector) for key, tokens, vector in known if key in notes}
        width = len(stored["vector"][0]) if len(stored) else 0
        return Patients(
            self.wide, self.documents, pool_notes(list(self.wide["text"]), pooled, width)
        )

    def vectors(self, contract: Contract) -> Iterator[np.ndarray]:
        """For each split in turn, [patients, width]."""
        for _, rows in self.tables.read(contract).groupby("split"):
            yield np.stack(rows.set_index("patient_id")["vector"].reindex(self.ids).tolist())

    def store_text(
        self,
        contract: Contract,
        fit: Callable[[Documents, Text], Arrays],
        apply: Callable[[Arrays, Documents], np.ndarray],
        settings: Text,
    ) -> int:
        def make(train: np.ndarray) -> np.ndarray:
            return apply(fit(list(compress(self.documents, train)), settings), self.documents)

        return self._store(contract, make)

    def store_tabular(self) -> int:
        return self._store(
            TABULAR, lambda train: Tabular.fit(self.wide[train]).transform(self.wide)
        )

    def _store(self, contract: Contract, make: Callable[[np.ndarray], np.ndarray]) -> int:
        """Store `make(which patients may be fitted on)` for each split, and give its width."""
        made = [
            make(self.folds != split) for split in track(range(self.folds.max() + 1), contract.name)
        ]
        frames = (
            pd.DataFrame({"split": split, "patient_id": self.ids, "vector": list(vectors)})
            for split, vectors in enumerate(made)
        )
        self.tables.replace(contract, pd.concat(frames))
        return int(made[0].shape[1])

    def _aligned(self, contract: Contract) -> pd.DataFrame:
        return self.tables.read(contract).set_index("patient_id").reindex(self.ids)


def embed_notes(step: Step) -> tuple[int, int]:
    """Bring the cache up to date. Gives the numbers of distinct notes and of those embedded now."""
    settings = step.settings.ehr
    notes, stored = (
        Features(step.tables).notes(encoder_identity(settings.text)),
        step.tables.read(EMBEDDINGS),
    )
    rows = stored[stored["note_hash"].isin(list(notes))]
    new = sorted(notes.keys() - set(rows["note_hash"]))
    if new:
        encoder = load_encoder(settings.text, settings.learning.training)
        with bar("Embedding notes", len(new)) as advance:
            vectors, tokens = encoder.pool([notes[key] for key in new], advance)
        fresh = pd.DataFrame({"note_hash": new, "tokens": tokens, "vector": list(vectors)})
        rows = pd.concat([rows, fresh])
    step.tables.replace(EMBEDDINGS, rows)
    return len(notes), len(new)
