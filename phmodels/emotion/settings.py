"""Settings of the text domain."""

from typing import Literal

from pydantic import Field

from phmodels.settings import Section, Training


class Columns(Section):
    text: str = Field(default="", description="Heading of the texts, if it is not a usual one")
    label: str = Field(default="", description="Heading of the labels, if it is not a usual one")


class Splitting(Section):
    validation: float = Field(
        default=0.1, gt=0, le=0.4, description="Share held out to choose by, if no row says val"
    )
    test: float = Field(
        default=0.1, gt=0, le=0.4, description="Share held out to report on, if no row says test"
    )


class FineTuning(Training):
    epochs: int = Field(default=10, ge=1, description="Most passes over the training rows")
    patience: int = Field(default=10, ge=1, description="Epochs without gain before stopping")
    batch_size: int = Field(default=32, ge=2, description="Texts per step")
    learning_rate: float = Field(default=5e-5, gt=0, description="The encoder's peak step size")
    weight_decay: float = Field(default=0.01, ge=0, description="AdamW's weight decay")
    texts_seen: int = Field(
        default=13_000, ge=1, description="A large corpus gets only the epochs that show this many"
    )

    def for_corpus(self, texts: int) -> "FineTuning":
        epochs = min(self.epochs, max(1, round(self.texts_seen / texts)))
        return self.model_copy(update={"epochs": epochs})


class Learning(Section):
    encoder: str = Field(
        default="FacebookAI/roberta-base", description="A Hugging Face model's name, or its folder"
    )
    chunk: int = Field(
        default=256, ge=8, description="Tokens read at once; fine-tuning reads a text's first chunk"
    )
    frozen: float = Field(
        default=0.33, ge=0, lt=1, description="Share of the layers, from the lowest, left as it is"
    )
    width: int = Field(default=256, ge=2, description="Size of the space of texts and prompts")
    loss: Literal["infonce", "cross-entropy"] = Field(
        default="infonce", description="cross-entropy is the plain classifier's loss"
    )
    prompts: dict[str, str] = Field(
        default={}, description="Words that describe a label; by default the label itself"
    )
    training: FineTuning = FineTuning()


class TextSettings(Section):
    columns: Columns = Columns()
    splitting: Splitting = Splitting()
    learning: Learning = Learning()
