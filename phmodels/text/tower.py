"""A Hugging Face encoder that learns: token ids in, each text's mean token vector out.

A BERT's texts are packed end to end, so that batches can be drawn at random and still no padding is
multiplied. Only attention, which is cheap, sees them side by side.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface

from phmodels.text.encoder import Pretrained
from phmodels.text.packed_bert import first_position, is_bert

NO_TOKEN = -1
_GROUP = {"cpu": 9, "cuda": 256}
_ROUND = 32
"""A CPU compiles its kernels for each new shape, so packed batches come in few lengths."""


class _Masks:
    """Dropout whose masks are cut from one long draw: a CPU draws slower than it multiplies."""

    def __init__(self) -> None:
        self.drawn: dict[tuple[float, torch.dtype], Tensor] = {}

    def drop(self, x: Tensor, share: float) -> Tensor:
        kind, size = (share, x.dtype), x.numel()
        if kind not in self.drawn or len(self.drawn[kind]) < 2 * size:
            self.drawn[kind] = functional.dropout(x.new_ones(4 * size), share)
        start = int(torch.randint(len(self.drawn[kind]) - size, ()))
        return x * self.drawn[kind][start : start + size].view(x.shape)


class _Dropout(nn.Module):
    def __init__(self, share: float, masks: _Masks) -> None:
        super().__init__()
        self.p, self.masks = share, masks

    def forward(self, x: Tensor) -> Tensor:
        return self.masks.drop(x, self.p) if self.training else x


class _Group:
    """Neighbouring texts of like length, laid side by side for attention."""

    def __init__(self, real: Tensor) -> None:
        self.real = real[:, : int(real.sum(1).max())]  # [texts, length]
        self.places = self.real.flatten().nonzero()[:, 0]
        self.tokens = self.real.flatten().cumsum(0) - 1

    def attend(self, packed: Tensor, scaling: float, dropout: nn.Module) -> Tensor:
        """Queries, keys and values [tokens, 3, heads, size] → [tokens, heads, size]."""
        texts = packed.index_select(0, self.tokens).unflatten(0, self.real.shape)
        query, key, value = texts.permute(2, 0, 3, 1, 4).contiguous()
        scores = (query @ key.mT * scaling).masked_fill(~self.real[:, None, None], -torch.inf)
        contexts: Tensor = dropout(scores.softmax(-1)) @ value
        return contexts.transpose(1, 2).flatten(0, 1).index_select(0, self.places)


def _attend_within_texts(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **given: Any
) -> tuple[Tensor, None]:
    """[1, heads, tokens, size] → [1, tokens, heads, size]."""
    packed = torch.stack([x[0].transpose(0, 1) for x in (query, key, value)], 1)
    sizes = [len(group.places) for group in given["groups"]]
    *parts, filler = packed.split([*sizes, len(packed) - sum(sizes)])
    contexts = [
        group.attend(part, given["scaling"], module.dropout)
        for group, part in zip(given["groups"], parts, strict=True)
    ]
    return torch.cat([*contexts, filler[:, 0]])[None], None


AttentionInterface.register("within_texts", _attend_within_texts)


class Tower(nn.Module):
    """The embeddings and the lowest `frozen` share of the layers stay as they were pretrained."""

    def __init__(self, pretrained: Pretrained, frozen: float, most_tokens: int) -> None:
        super().__init__()
        self.tokenizer, self.model = pretrained.tokenizer, pretrained.model.float()
        self.most_tokens = min(most_tokens, self.tokenizer.model_max_length)
        self.width: int = self.model.config.hidden_size
        depth = self.model.config.num_hidden_layers
        stacks = [m for m in self.model.modules() if isinstance(m, nn.ModuleList)]
        layers = min(stacks, key=lambda stack: len(stack) != depth)
        self.model.requires_grad_(False)
        layers[min(round(frozen * depth), len(layers) - 1) :].requires_grad_(True)
        masks = _Masks()
        for part in list(self.model.modules()):
            for name, child in part.named_children():
                if isinstance(child, nn.Dropout):
                    setattr(part, name, _Dropout(child.p, masks))
        if is_bert(self.model):
            self.model.set_attn_implementation("within_texts")

    def release(self) -> Pretrained:
        """The encoder as it now stands, attending in its usual way again."""
        if is_bert(self.model):
            self.model.set_attn_implementation("sdpa")
        return Pretrained(self.tokenizer, self.model)

    def tokens(self, texts: Sequence[str]) -> Tensor:
        """[texts, most tokens], filled out with `NO_TOKEN`. A longer text loses its end."""
        cut = self.tokenizer(list(texts), truncation=True, max_length=self.most_tokens)
        rows = [ids + [NO_TOKEN] * (self.most_tokens - len(ids)) for ids in cut["input_ids"]]
        return torch.tensor(rows, dtype=torch.int32)

    def forward(self, ids: Tensor) -> Tensor:
        """`tokens` → [texts, width]."""
        lengths, order = (ids != NO_TOKEN).sum(1).sort(stable=True)
        ids = ids[order, : int(lengths[-1])].long()
        real = ids != NO_TOKEN
        if is_bert(self.model):
            states = self._packed(ids, real)
        else:
            states = self.model(ids.clamp(min=0), real.long()).last_hidden_state[real]
        sums = torch.zeros(len(ids), self.width, device=ids.device)
        shares = states.float() / lengths.repeat_interleave(lengths)[:, None]
        return sums.index_add(0, order.repeat_interleave(lengths), shares)

    def _packed(self, ids: Tensor, real: Tensor) -> Tensor:
        """[real tokens, width]."""
        positions = real.nonzero()[:, 1] + first_position(self.model)
        filler = (0, -len(positions) % _ROUND)
        packed = functional.pad(ids[real], filler)[None]
        states: Tensor = self.model(
            packed,
            token_type_ids=torch.zeros_like(packed),
            position_ids=functional.pad(positions, filler)[None],
            groups=[_Group(some) for some in real.split(_GROUP[ids.device.type])],
        ).last_hidden_state
        return states[0, : len(positions)]
