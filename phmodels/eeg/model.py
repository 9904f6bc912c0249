"""`eeg-state`: raw samples in, and the probability of each label or prompt out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from data_contracts.contract import Contract
from data_contracts.eeg import FEWEST_SITES, MOST_SAMPLES, REQUEST, STATE, WINDOW_SECONDS
from data_contracts.errors import InputError
from phmodels.eeg.cleaning import Channel, windows
from phmodels.eeg.descriptions import parse_prompts
from phmodels.eeg.electrodes import SITES, electrodes
from phmodels.eeg.ph_clip import PhClip
from phmodels.eeg.reference import as_in_training
from phmodels.eeg.settings import Cleaning, Tower
from phmodels.eeg.spectra import BANDS
from phmodels.eeg.text_tower import Asked, TextTower
from phmodels.eeg.tower import SCALES
from phmodels.settings import Section

_AT_ONCE, _NAMED = 256, 3


class Facts(Section):
    sites: tuple[str, ...]
    labels: tuple[str, ...]
    cleaning: Cleaning
    tower: Tower
    sharpness: float
    """Multiplies log-probabilities. It was fitted on subjects that were held out."""


@dataclass
class EegModel:
    request: ClassVar[Contract] = REQUEST
    reply: ClassVar[Contract] = STATE
    params: ClassVar[dict[str, Any]] = {"prompts": "", "by": "recording"}
    requirements: ClassVar[tuple[str, ...]] = ("safetensors", "scipy", "torch", "transformers")

    facts: Facts
    network: PhClip
    text: TextTower
    own_labels: Asked
    """Kept as vectors, so that only a request with prompts loads the text encoder."""

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        if params["by"] not in ("recording", "window"):
            raise InputError("by must be recording or window.")
        if rows.empty:
            raise InputError("The request has no rows.")
        labels, asked = self.facts.labels, self.own_labels
        if params["prompts"].strip():
            prompts = parse_prompts(params["prompts"])
            labels, asked = (
                tuple(prompts),
                self.text.ask_anew(prompts, labels, self.network.usual_text),
            )
        replies = [
            {"file": file, **row}
            for file, channels in rows.reset_index(drop=True).groupby("file", sort=False)
            for row in self._recording(channels, labels, asked, params["by"] == "window")
        ]
        return pd.DataFrame(replies)

    def _recording(
        self, rows: pd.DataFrame, labels: Sequence[str], asked: Asked, by_window: bool
    ) -> Iterator[dict[str, Any]]:
        x, starts = self._windows(rows)
        results = [self.network.explain(batch, asked) for batch in x.split(_AT_ONCE)]
        scores, *counted = (
            self.facts.sharpness * torch.cat(parts)
            for parts in zip(*((own, *parts) for own, parts in results), strict=True)
        )
        parts = {"channels": self.facts.sites, "bands": tuple(BANDS), "scales": SCALES}
        for span in torch.arange(len(x)).split(1 if by_window else len(x)):
            probability = scores[span].mean(0).softmax(0).tolist()
            sites = int((~x[span, :, 0].isnan()).any(0).sum())
            shared = {"start": starts[span[0]], "windows": len(span), "sites": sites}
            for at, label in enumerate(labels):
                reasons = {
                    column: _strongest(names, values[span, at].mean(0).tolist())
                    for (column, names), values in zip(parts.items(), counted, strict=True)
                }
                yield {"label": label, "probability": probability[at], **shared, **reasons}

    def _windows(self, rows: pd.DataFrame) -> tuple[Tensor, list[int]]:
        """The windows that have enough of the model's sites, and when each starts."""
        found, rates, cells = electrodes(list(rows["channel"])), rows["rate"], rows["samples"]
        which = f"The recording that starts in row {rows.index[0] + 1}"
        channels = {
            name: Channel(_samples(cells.iloc[at], which), rates.iloc[at])
            for name, at in found.items()
        }
        if sum(len(channel.samples) for channel in channels.values()) > MOST_SAMPLES:
            raise InputError(f"{which} is past the limit of {MOST_SAMPLES:,} samples.")
        cut = windows(channels, self.facts.cleaning)[:, [*map(list(SITES).index, self.facts.sites)]]
        usable = np.flatnonzero((~np.isnan(cut[..., 0])).sum(1) >= FEWEST_SITES)
        if not usable.size:
            raise InputError(
                f"{which} has no {WINDOW_SECONDS} s in which {FEWEST_SITES} of the model's sites "
                f"are there, and not flat, clipped or lost. It reads {' '.join(self.facts.sites)}."
            )
        x = as_in_training(torch.from_numpy(cut[usable]), self.network.front)
        return x, (WINDOW_SECONDS * usable).tolist()

    def example(self) -> pd.DataFrame:
        made_up = np.random.default_rng(0).integers(-9, 10, (FEWEST_SITES, 100 * WINDOW_SECONDS))
        channels = {"channel": self.facts.sites[:FEWEST_SITES], "samples": made_up.tolist()}
        return pd.DataFrame({"file": "example", "rate": 100.0, **channels})[REQUEST.names]

    def save(self, folder: Path) -> None:
        (folder / "facts.json").write_text(self.facts.model_dump_json())
        save_file(self.network.state_dict(), folder / "network.safetensors")
        save_file(self.own_labels._asdict(), folder / "labels.safetensors")
        self.text.encoder.save(folder / "encoder")

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = Facts.model_validate_json((folder / "facts.json").read_bytes())
        labels = Asked(**load_file(folder / "labels.safetensors"))
        network = PhClip(facts.sites, len(facts.labels), labels.vectors.shape[1], facts.tower)
        network.load_state_dict(load_file(folder / "network.safetensors"))
        return cls(facts, network.eval(), TextTower(folder / "encoder"), labels)


def _samples(cell: Any, which: str) -> np.ndarray:
    try:
        samples = np.asarray(cell, np.float32)
    except (TypeError, ValueError):
        samples = np.zeros((), np.float32)
    if samples.ndim != 1:
        raise InputError(f"{which} has samples that are not a list of numbers.")
    return samples


def _strongest(names: Sequence[str], values: Sequence[float]) -> str:
    ranked = sorted(zip(names, values, strict=True), key=lambda part: -abs(part[1]))
    return ", ".join(f"{name} {value:+.2f}" for name, value in ranked[:_NAMED] if value)
