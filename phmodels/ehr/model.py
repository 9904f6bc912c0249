"""The registered `ehr-mental-health` model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from data_contracts import ehr_study
from data_contracts.contract import Contract, Kind
from data_contracts.ehr import private
from data_contracts.errors import InputError
from phmodels.ehr.design import Featurizer, Patients, load_parts, save_parts
from phmodels.ehr.fitting import LEARNERS, Classifier
from phmodels.ehr.reasons import reasons
from phmodels.ehr.settings import Learning
from phmodels.ehr.text_features import pool_notes, split_notes
from phmodels.ehr.tokens import stems
from phmodels.settings import Training

if TYPE_CHECKING:
    from phmodels.text.encoder import Encoder

_PATIENTS_AT_ONCE = 20_000
_CALIBRATION = ("slope", "intercept", "threshold", "validation_loss")


@dataclass
class EhrModel:
    reply: ClassVar[Contract] = ehr_study.RISK
    params: ClassVar[dict[str, Any]] = {}

    inputs: dict[str, tuple[Kind, str]]
    """Each structured column's kind and description."""
    featurizer: Featurizer
    classifier: Classifier
    learning: Learning
    encoder: "Encoder | None"
    """Only a candidate that reads the encoder's pooling carries it."""

    @property
    def request(self) -> Contract:
        return ehr_study.request(private(name, *about) for name, about in self.inputs.items())

    @property
    def requirements(self) -> tuple[str, ...]:
        always = ("lightgbm", "pystemmer", "safetensors", "scikit-learn", "scipy", "torch")
        return (*always, "transformers") if self.encoder else always

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        if rows[[*self.inputs, "text"]].isna().all(axis=None):
            raise InputError("The request has no value for any of the model's inputs.")
        self.featurizer.tabular.check_spelling(rows)
        starts = range(0, len(rows), _PATIENTS_AT_ONCE)
        return pd.concat(self._score(rows.iloc[at : at + _PATIENTS_AT_ONCE]) for at in starts)

    def _score(self, rows: pd.DataFrame) -> pd.DataFrame:
        documents = [stems(text).split() for text in rows["text"]]
        design = self.featurizer.transform(
            Patients(rows, documents, self._pool(list(rows["text"])))
        )
        probability = self.classifier.probability(design)
        return rows[["patient_id", "already_diagnosed"]].assign(
            probability=probability.round(4),
            flag=probability >= self.classifier.threshold,
            reasons=reasons(self.classifier, self.featurizer, rows, design),
        )

    def _pool(self, texts: list[object]) -> np.ndarray:
        width = len(self.featurizer.text["bert"]["mean"])
        if not self.encoder:
            return np.zeros((len(texts), width), np.float32)
        notes = list(dict.fromkeys(note for text in texts for note in split_notes(text)))
        vectors, tokens = self.encoder.pool(notes)
        return pool_notes(
            texts, dict(zip(notes, zip(tokens, vectors, strict=True), strict=True)), width
        )

    def example(self) -> pd.DataFrame:
        numbers, words = {"age": 44.0, "bmi": 27.5}, {"sex": "female"}
        row: dict[str, object] = {"patient_id": "example", "already_diagnosed": False}
        row["text"] = "Sleeping badly since losing her job. No chest pain."
        for name, (kind, _) in self.inputs.items():
            row[name] = (words if kind == "text" else numbers).get(name)
        return pd.DataFrame([row])

    def save(self, folder: Path) -> None:
        facts = {
            "inputs": self.inputs,
            "learning": self.learning.model_dump(),
            "calibration": {name: getattr(self.classifier, name) for name in _CALIBRATION},
            "chunk": self.encoder.chunk if self.encoder else None,
        }
        (folder / "model.json").write_text(json.dumps(facts, indent=2))
        self.featurizer.save(folder)
        members = self.classifier.members.items()
        states = {f"{n}.{i}": one.state() for n, own in members for i, one in enumerate(own)}
        save_parts(states, folder / "members.safetensors")
        if self.encoder:
            self.encoder.save(folder / "encoder")

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / "model.json").read_text())
        learning = Learning.model_validate(facts["learning"])
        classifier = Classifier({}, **facts["calibration"])
        for key, state in sorted(load_parts(folder / "members.safetensors").items()):
            name = key.partition(".")[0]
            classifier.members.setdefault(name, []).append(LEARNERS[name].restore(state, learning))
        encoder = None
        if facts["chunk"]:
            from phmodels.text.encoder import Encoder

            encoder = Encoder(folder / "encoder", Training(device="cpu"), facts["chunk"])
        return cls(facts["inputs"], Featurizer.load(folder), classifier, learning, encoder)
