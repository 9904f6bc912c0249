"""Mean and max pooling of a Hugging Face encoder's token vectors, over texts of any length."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor

from data_contracts.errors import InputError
from phmodels.settings import Training
from phmodels.text.packed_bert import PackedBert, can_pack
from phmodels.training import choose_device, choose_dtype

_TOKENS_A_BATCH = {"cpu": 1024, "cuda": 32_768}
_TEXTS_AT_ONCE = 4096


class Pooled(NamedTuple):
    vectors: np.ndarray  # [texts, 2 · width]: the mean, then the maximum
    tokens: np.ndarray  # [texts]


class Pretrained(NamedTuple):
    tokenizer: Any
    model: Any


class Encoder:
    """`name` is a model on the Hugging Face hub, a folder, or a model in memory to take over."""

    def __init__(self, name: str | Path | Pretrained, settings: Training, chunk: int = 256) -> None:
        self.device = choose_device(settings)
        self.tokenizer, model = name if isinstance(name, Pretrained) else load_pretrained(name)
        self.model = model.to(self.device, choose_dtype(settings, self.device, model)).eval()
        self.chunk = min(chunk, self.tokenizer.model_max_length)
        self.width: int = model.config.hidden_size
        with torch.no_grad():
            self._forward = PackedBert(self.model) if can_pack(self.model) else self._padded

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        # Where the encoder lay on this machine is no business of those who load the model.
        config = json.loads((folder / "tokenizer_config.json").read_text())
        kept = {name: value for name, value in config.items() if name != "name_or_path"}
        (folder / "tokenizer_config.json").write_text(json.dumps(kept))

    @torch.inference_mode()
    def pool(self, texts: Sequence[str], advance: Callable[[int], None] | None = None) -> Pooled:
        """A long text is cut into chunks, and pooled over the tokens of all of them."""
        total = torch.zeros(len(texts), self.width, device=self.device)
        most, tokens = torch.full_like(total, -torch.inf), np.zeros(len(texts), int)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            for batch in self._batches(self.chunks(texts[start : start + _TEXTS_AT_ONCE])):
                owners, chunks = zip(*batch, strict=True)
                for owner, vectors in zip(owners, self._forward(list(chunks)), strict=True):
                    total[start + owner] += vectors.sum(0)
                    most[start + owner].clamp_(min=vectors.amax(0))
                new = [start + owner for owner in set(owners) if not tokens[start + owner]]
                np.add.at(tokens, np.add(owners, start), [len(chunk) for chunk in chunks])
                if advance:
                    advance(len(new))
        mean = total.cpu().numpy() / tokens[:, None].astype(np.float32)
        return Pooled(np.hstack([mean, most.cpu().numpy()]), tokens)

    def chunks(self, texts: Sequence[str]) -> list[tuple[int, list[int]]]:
        """Each chunk's token ids, with the position of its text."""
        cut = self.tokenizer(
            list(texts),
            truncation=True,
            max_length=self.chunk,
            return_overflowing_tokens=True,
            return_attention_mask=False,
            return_token_type_ids=False,
        )
        return list(zip(cut["overflow_to_sample_mapping"], cut["input_ids"], strict=True))

    def _batches(
        self, chunks: list[tuple[int, list[int]]]
    ) -> Iterator[list[tuple[int, list[int]]]]:
        """Chunks of like length, up to a budget of tokens."""
        ordered, start = sorted(chunks, key=lambda chunk: -len(chunk[1])), 0
        while start < len(ordered):
            size = max(1, _TOKENS_A_BATCH[self.device.type] // len(ordered[start][1]))
            yield ordered[start : (start := start + size)]

    def _padded(self, chunks: list[list[int]]) -> list[Tensor]:
        batch = self.tokenizer.pad({"input_ids": chunks}, padding_side="right", return_tensors="pt")
        states = self.model(**batch.to(self.device)).last_hidden_state.float()
        return [state[: len(chunk)] for state, chunk in zip(states, chunks, strict=True)]


def load_pretrained(name: str | Path) -> Pretrained:
    """From the cache if it is there, so that the hub is asked only once."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for cached in (True, False):
        try:
            return Pretrained(
                transformers.AutoTokenizer.from_pretrained(str(name), local_files_only=cached),
                transformers.AutoModel.from_pretrained(str(name), local_files_only=cached),
            )
        except (OSError, ValueError):
            continue
    raise InputError(
        f"The text encoder {name} is neither a model's folder nor could it be downloaded from "
        "Hugging Face. Download it elsewhere, and give its folder as the encoder."
    )
