import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from data_contracts.errors import InputError
from phmodels.settings import Training
from phmodels.text.encoder import Encoder

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["Sleeps badly.", "No chest pain; walks to work.", "Eats badly.", "low mood " * 100]


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_pooling_equals_the_plain_models_over_every_chunk(precision):
    pooled = Encoder(NAME, Training(device="cpu", precision=precision), chunk=162).pool(TEXTS)
    tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME)
    for text, vector, length in zip(TEXTS, *pooled, strict=True):
        ids = tokenizer(text)["input_ids"]
        chunks = [
            [ids[0], *ids[1:-1][at : at + 160], ids[-1]] for at in range(0, len(ids) - 2, 160)
        ]
        with torch.no_grad():
            states = torch.cat([model(torch.tensor([chunk]))[0][0] for chunk in chunks])
        assert length == len(states)
        for ours, exact in zip(np.split(vector, 2), (states.mean(0), states.amax(0)), strict=True):
            assert torch.cosine_similarity(torch.tensor(ours), exact, 0) > 0.999
    assert pooled.tokens[-1] == 204


def test_a_folder_without_a_model_is_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="neither a model's folder"):
        Encoder(tmp_path, Training())
