"""A BERT's forward pass on a CPU with bfloat16, without padding.

Nearly all of the time goes to matrix products. So the texts are packed end to end and no padding is
multiplied; each weight is laid out for oneDNN once, not at every call; and GELU and the residual
are fused into the products.
"""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_ONEDNN: Any = torch.ops.mkldnn
_LONG = 128
"""Texts of this many tokens attend one at a time, so that their scores stay in the cache."""


def is_bert(model: Any) -> bool:
    """Whether the model is a BERT, or a RoBERTa, which differs only in its positions."""
    config = model.config
    return config.model_type in ("bert", "roberta", "xlm-roberta") and not config.is_decoder


def first_position(model: Any) -> int:
    """RoBERTa counts positions from just after its padding token's number."""
    return int(getattr(model.embeddings, "padding_idx", -1)) + 1


def can_pack(model: Any) -> bool:
    return (
        is_bert(model)
        and model.config.hidden_act == "gelu"
        and (model.device.type, model.dtype) == ("cpu", torch.bfloat16)
        and torch.backends.mkldnn.is_available()
    )


class _Linear:
    def __init__(self, *layers: nn.Linear) -> None:
        """Several layers with one input become one product."""
        weight = torch.cat([layer.weight for layer in layers])
        self.weight = _ONEDNN._reorder_linear_weight(weight, 1024)
        self.bias = torch.cat([layer.bias for layer in layers])

    def __call__(self, x: Tensor) -> Tensor:
        return _ONEDNN._linear_pointwise(x, self.weight, self.bias, "none", [], "")

    def gelu(self, x: Tensor) -> Tensor:
        return _ONEDNN._linear_pointwise(x, self.weight, self.bias, "gelu", [], "none")

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        return _ONEDNN._linear_pointwise.binary(x, residual, self.weight, self.bias, "add")


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """[texts, heads, length, size]. On a long text, plain products beat the fused kernel."""
    if query.shape[2] < _LONG:
        return functional.scaled_dot_product_attention(query, key, value)
    scores = (query * query.shape[3] ** -0.5) @ key.contiguous().mT
    return scores.softmax(-1) @ value.contiguous()


class _Layer:
    def __init__(self, layer: Any, heads: int) -> None:
        attention = layer.attention
        self.heads = heads
        self.project = _Linear(attention.self.query, attention.self.key, attention.self.value)
        self.merge = _Linear(attention.output.dense)
        self.widen, self.narrow = _Linear(layer.intermediate.dense), _Linear(layer.output.dense)
        self.norms = attention.output.LayerNorm, layer.output.LayerNorm

    def __call__(self, x: Tensor, runs: list[tuple[int, int]]) -> Tensor:
        """[tokens, width] → the same. `runs` counts neighbouring texts of equal length."""
        contexts = []
        projected = self.project(x).split([count * length for count, length in runs])
        for tokens, (count, length) in zip(projected, runs, strict=True):
            texts = tokens.view(count, length, 3, self.heads, -1)
            for some in texts.split(1 if length >= _LONG else count):
                contexts.append(
                    _attend(*some.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2).flatten(0, 1)
                )
        x = self.norms[0](self.merge.plus(torch.cat(contexts), x))
        return self.norms[1](self.narrow.plus(self.widen.gelu(x), x))


class PackedBert:
    def __init__(self, model: Any) -> None:
        self.embeddings, self.first_position = model.embeddings, first_position(model)
        heads = model.config.num_attention_heads
        self.layers = [_Layer(layer, heads) for layer in model.encoder.layer]

    def __call__(self, texts: list[list[int]]) -> list[Tensor]:
        """Token ids → each text's [length, width]."""
        lengths = [len(text) for text in texts]
        ids = torch.tensor([[token for text in texts for token in text]])
        positions = torch.cat([torch.arange(length) for length in lengths])[None]
        x = self.embeddings(ids, torch.zeros_like(ids), positions + self.first_position)[0]
        runs = [(len(list(same)), length) for length, same in groupby(lengths)]
        for layer in self.layers:
            x = layer(x, runs)
        return list(x.float().split(lengths))
