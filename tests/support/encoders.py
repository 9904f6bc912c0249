"""Tiny text encoders with random weights, which know a few words."""

import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from phmodels.training import seeded

WORDS = "glad fine happy sad low bad i am was today so very".split()  # noqa: SIM905


def tiny_encoder(folder, kind="roberta"):
    vocabulary = {word: n for n, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *WORDS])}
    words = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", model_max_length=32
    ).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(vocabulary), intermediate_size=32, initializer_range=0.2, **sizes
    )
    with seeded(0):
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder
