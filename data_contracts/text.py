"""Labelled texts, their split, and a model's labels for them."""

from dataclasses import replace

from data_contracts.contract import Column, Contract

TRAIN, VALIDATION, TEST = SPLITS = ("train", "val", "test")
MOST_LABELS = 100
LONGEST_TEXT = 100_000
"""In characters."""

_TEXT = Column("text", "text", "The text", required=True, sensitive=True)
_TEXT_ID = Column("text_id", "text", "A hash of the text")

TEXTS = Contract(
    name="texts",
    description="Short texts such as posts, reviews or survey answers, with their labels.",
    key=("text_id", "copy"),
    columns=(
        _TEXT_ID,
        Column("copy", "integer", "1, or 2, 3 and so on where an arrival repeats the text"),
        _TEXT,
        Column("label", "text", "Its label; null if it has none", sensitive=True),
        Column("split", "text", "train, val or test, if the file says", one_of=SPLITS),
        Column("position", "integer", "The row's place in the arrival that last brought it"),
    ),
)

CORPUS = Contract(
    name="text_corpus",
    description="The labelled texts that a model is fitted, chosen and tested on.",
    key=TEXTS.key,
    columns=(
        *TEXTS.select("text_id", "copy", "text", "label").columns,
        Column("split", "text", "train, val or test", required=True, one_of=SPLITS),
    ),
)

REQUEST = Contract(name="text_request", description="Texts to label.", key=(), columns=(_TEXT,))

REPLY = Contract(
    name="text_labels",
    description="A row for each text, in the order asked.",
    key=(),
    columns=(
        _TEXT,
        Column("label", "text", "The most probable label", required=True),
        Column("probability", "number", "That label's probability", required=True, between=(0, 1)),
    ),
)

PREDICTIONS = replace(
    REPLY,
    name="text_predictions",
    description="The champion's label for each test text, and for each text that came without one.",
    key=TEXTS.key,
    columns=(
        *TEXTS.select("text_id", "copy").columns,
        *REPLY.columns,
        Column("actual", "text", "A test text's own label"),
        Column("model_version", "integer", "Version in the registry"),
    ),
)
