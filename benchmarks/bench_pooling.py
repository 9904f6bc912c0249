"""Text pooling against sentence-transformers, which is given the same chunks, on the CPU."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sentence_transformers import SentenceTransformer

from benchmarks.measure import REAL_DATA, Figure, seconds
from phmodels.settings import Training
from phmodels.text.encoder import Encoder

ENCODERS = {"sentence-transformers/all-MiniLM-L6-v2": 6, "bert-base-uncased": 1}
"""Each with a multiple of the amount of text, so that the runs take similar times."""


def run(scratch: Path) -> Iterator[Figure]:
    notes = pd.read_csv(REAL_DATA / "ehr/visit_notes/train.csv.gz")["note"].tolist()
    lines = list(dict.fromkeys(ln for note in notes for ln in note.split("\n") if len(ln) > 20))
    for name, amount in ENCODERS.items():
        ours = Encoder(name, Training(device="cpu"))
        default = SentenceTransformer(name, device="cpu")
        reduced = SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.bfloat16})
        short = [" ".join(line.split()[:40]) for line in lines[: 200 * amount]]
        for kind, texts in (("long", notes[: 11 * amount]), ("short", short)):
            what = f"{name.rpartition('/')[2]}, {len(texts)} {kind} texts"
            pieces = _pieces(ours, texts)
            ours.pool(texts[:4]), default.encode(pieces[:2]), reduced.encode(pieces[:2])
            time = seconds(partial(ours.pool, texts), 2)
            yield Figure(what, time, "default", seconds(partial(default.encode, pieces)))
            yield Figure(what, time, "bfloat16", seconds(partial(reduced.encode, pieces), 2))
            whole = [piece for piece in pieces if len(ours.chunks([piece])) == 1]
            some = whole[:: max(1, len(whole) // 16)]
            mean = ours.pool(some).vectors[:, : ours.width]
            exact = default.encode(some, normalize_embeddings=True)
            cosine = (mean * exact).sum(1) / np.linalg.norm(mean, axis=1)
            yield Figure(f"{what}: lowest cosine", cosine.min(), unit="")


def _pieces(encoder: Encoder, texts: list[str]) -> list[str]:
    """The chunks as text: sentence-transformers would cut a long note off instead."""
    return [encoder.tokenizer.decode(ids[1:-1]) for _, ids in encoder.chunks(texts)]
