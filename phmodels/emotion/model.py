"""`text-emotion` as it is registered: the encoder, the head and the labels' prompts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file

from data_contracts.errors import InputError
from data_contracts.text import LONGEST_TEXT, MOST_LABELS, REPLY, REQUEST
from phmodels.emotion.network import PromptHead
from phmodels.settings import Training
from phmodels.text.encoder import Encoder


def mean_vectors(encoder: Encoder, texts: Sequence[str]) -> torch.Tensor:
    """[texts, width]. A repeated text is read once."""
    codes, distinct = pd.Series(texts).str.strip().factorize()
    return torch.from_numpy(encoder.pool(list(distinct)).vectors[codes, : encoder.width])


@dataclass
class TextModel:
    encoder: Encoder
    head: PromptHead
    prompts: dict[str, str]
    """Each label's prompt."""
    log_prior: list[float]
    sharpness: float = 1.0
    """Calibration: what the similarities are multiplied by."""

    request, reply = REQUEST, REPLY
    requirements = ("torch", "transformers", "safetensors")

    def __post_init__(self) -> None:
        self._prompt_vectors = mean_vectors(self.encoder, list(self.prompts.values()))

    @property
    def params(self) -> dict[str, Any]:
        return {"prompts": "", "every_label": False}

    @torch.inference_mode()
    def similarity(
        self, vectors: torch.Tensor, prompts: Mapping[str, str] | None = None
    ) -> torch.Tensor:
        """[texts, labels], to the model's own prompts or to others."""
        if prompts is None:
            return self.head.forward(vectors, self._prompt_vectors)
        return self.head.forward(vectors, mean_vectors(self.encoder, list(prompts.values())))

    def probabilities(
        self, texts: Sequence[str], prompts: Mapping[str, str] | None = None
    ) -> pd.DataFrame:
        """A column per label. Labels other than the model's own count as equally common."""
        return self.judge(self.similarity(mean_vectors(self.encoder, texts), prompts), prompts)

    def judge(
        self, similarity: torch.Tensor, prompts: Mapping[str, str] | None = None
    ) -> pd.DataFrame:
        labels, known = (
            list(prompts or self.prompts),
            dict(zip(self.prompts, self.log_prior, strict=True)),
        )
        logits = self.sharpness * similarity.double()
        if known.keys() >= set(labels):
            logits = logits + torch.tensor([known[label] for label in labels])
        return pd.DataFrame(logits.softmax(1).numpy(), columns=labels)

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        texts, prompts = rows["text"], _parse_prompts(params["prompts"])
        for fault, broken in {
            "is empty": texts.str.strip() == "",
            f"is over {LONGEST_TEXT:,} characters": texts.str.len() > LONGEST_TEXT,
        }.items():
            if broken.any():
                raise InputError(f"The request's text {fault} in row {broken.argmax() + 1}.")
        if rows.empty:
            return REPLY.empty()
        found = self.probabilities(list(texts), prompts)
        kept = found.shape[1] if params["every_label"] else 1
        order = np.argsort(-found.to_numpy(), axis=1, kind="stable")[:, :kept]
        return pd.DataFrame(
            {
                "text": texts.repeat(kept).to_numpy(),
                "label": found.columns[order.ravel()],
                "probability": np.take_along_axis(found.to_numpy(), order, 1).ravel(),
            }
        )

    def example(self) -> pd.DataFrame:
        return pd.DataFrame({"text": ["The nurses were so kind to me", "Four hours in the queue"]})

    def save(self, folder: Path) -> None:
        self.encoder.save(folder / "encoder")
        save_file(self.head.state_dict(), folder / "head.safetensors")
        own = {"prompts": self.prompts, "log_prior": self.log_prior, "sharpness": self.sharpness}
        (folder / "model.json").write_text(json.dumps(own | {"chunk": self.encoder.chunk}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        own = json.loads((folder / "model.json").read_text())
        weights = load_file(folder / "head.safetensors")
        head = PromptHead(*reversed(weights["head.project_items.weight"].shape))
        head.load_state_dict(weights)
        return cls(Encoder(folder / "encoder", Training(), own.pop("chunk")), head, **own)


def _parse_prompts(given: str) -> dict[str, str] | None:
    if not given:
        return None
    try:
        prompts = json.loads(given)
    except (ValueError, RecursionError):
        prompts = None
    if not (
        isinstance(prompts, dict)
        and 2 <= len(prompts) <= MOST_LABELS
        and all(isinstance(words, str) and words.strip() for words in prompts.values())
        and len(given) <= LONGEST_TEXT
    ):
        raise InputError(
            f"prompts must be a JSON object of 2 to {MOST_LABELS} labels, each with a few words "
            'that describe it, such as {"glad": "joy and relief", "upset": "anger or grief"}.'
        )
    return prompts
