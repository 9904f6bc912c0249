import pytest
import torch

from phmodels.settings import Training
from phmodels.text.encoder import Encoder, load_pretrained
from phmodels.text.tower import Tower
from phmodels.training import seeded
from tests.support.encoders import WORDS, tiny_encoder

TEXTS = [" ".join(WORDS[start : start + 1 + start * 5 % 7]) for start in range(12)]


def one_by_one(folder):
    tokenizer, model = load_pretrained(folder)
    states = (model(**tokenizer(text, return_tensors="pt"))[0][0] for text in TEXTS)
    return model, torch.stack([state.mean(0) for state in states])


@pytest.mark.parametrize("kind", ["bert", "roberta", "electra"])
def test_a_batch_gives_the_plain_models_vectors_and_gradients(tmp_path, kind):
    plain, expected = one_by_one(tiny_encoder(tmp_path, kind))
    tower = Tower(load_pretrained(tmp_path), frozen=0.5, most_tokens=256).eval()
    vectors = tower(tower.tokens(TEXTS))
    assert torch.allclose(vectors, expected, atol=1e-5)

    for found in (vectors, expected):
        (found[:, 0] * torch.arange(len(TEXTS))).sum().backward()
    learning = {name: p.grad for name, p in tower.model.named_parameters() if p.grad is not None}
    assert {name[: len("encoder.layer.1")] for name in learning} == {"encoder.layer.1"}
    for name, gradient in learning.items():
        assert torch.allclose(gradient, plain.get_parameter(name).grad, atol=1e-4), name


@pytest.mark.parametrize("precision", ["float32", "mixed"])
def test_a_released_roberta_pools_as_the_plain_model_does(tmp_path, precision):
    _, expected = one_by_one(tiny_encoder(tmp_path))
    released = Tower(load_pretrained(tmp_path), frozen=0, most_tokens=256).release()
    pooled = Encoder(released, Training(device="cpu", precision=precision)).pool(TEXTS)
    assert torch.cosine_similarity(torch.tensor(pooled.vectors[:, :32]), expected).min() > 0.999


def test_dropout_drops_its_share_afresh_and_keeps_the_mean(tmp_path):
    tower = Tower(load_pretrained(tiny_encoder(tmp_path)), frozen=0, most_tokens=8).train()
    with seeded(0):
        first, second = (tower.model.embeddings.dropout(torch.ones(20_000)) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.005)
