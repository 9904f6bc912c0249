"""PH-CLIP's text tower: a frozen sentence encoder, loaded only when there is a new text."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from phmodels.eeg.descriptions import Prompts, split_at_negation
from phmodels.settings import Training

if TYPE_CHECKING:
    from phmodels.text.encoder import Encoder


class Asked(NamedTuple):
    """Prompts as the contrastive head takes them."""

    vectors: Tensor
    label_of_prompt: Tensor


class TextTower:
    def __init__(self, name: str | Path) -> None:
        self.name = Path(name).expanduser()

    @cached_property
    def encoder(self) -> "Encoder":
        from phmodels.text.encoder import Encoder

        # In full precision on the CPU, a prompt has the same vector wherever the model is served.
        return Encoder(self.name, Training(device="cpu", precision="float32"))

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, [texts, width]."""
        means = self.encoder.pool(texts).vectors[:, : self.encoder.width]
        return functional.normalize(torch.tensor(means))

    def ask(self, prompts: Prompts) -> Asked:
        owners = [label for label, own in enumerate(prompts.values()) for _ in own]
        return Asked(self.embed([p for own in prompts.values() for p in own]), torch.tensor(owners))

    def ask_anew(self, prompts: Prompts, labels: Sequence[str], usual: Tensor) -> Asked:
        """`ask`, for words that training never saw. `usual` is the mean of those that it did.

        The encoder puts `not depressed` beside `depressed`. So what a prompt denies is taken away
        from what it affirms, unless the `labels` hold a denial and have taught the model its sense.
        """
        asked = self.ask(prompts)
        if not any(split_at_negation(label)[1] for label in labels):
            every = (prompt for own in prompts.values() for prompt in own)
            for at, (affirmed, denied) in enumerate(map(split_at_negation, every)):
                if denied:
                    plus, minus = self.embed([affirmed or denied, denied])
                    asked.vectors[at] = (plus if affirmed else usual) + usual - minus
        return asked
