"""Settings of the obesity models."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from phmodels.healthnet.settings import HealthNetSettings
from phmodels.settings import MultiHead, Section, Training


class Network(MultiHead):
    """JTH + STA. The paper has width 128, 2 layers, 8 heads, feed-forward 256 and dropout 0.1."""

    window: int = Field(default=4, ge=1, le=20, description="Years of feature rows in a sequence")
    width: int = Field(default=32, ge=2, description="Size of an embedding")
    layers: int = Field(default=1, ge=1, description="Attention layers in each branch")
    heads: int = Field(default=2, ge=1, description="Attention heads; must divide the width")
    feed_forward: int = Field(default=64, ge=1, description="Size of the feed-forward layers")
    dropout: float = Field(default=0.0, ge=0, lt=1, description="Dropout rate")
    tau: float = Field(default=2.0, gt=0, description="Years over which STA's attention decays")
    consistency: float = Field(default=0.1, ge=0, description="Weight on the branches' agreement")
    jth: bool = Field(default=True, description="Use the JTH branch")
    sta: bool = Field(default=True, description="Use the STA branch")

    @model_validator(mode="after")
    def _has_a_branch(self) -> Self:
        if not (self.jth or self.sta):
            raise ValueError("jth and sta cannot both be off")
        return self


class Boosting(Section):
    trees: int = Field(default=100, ge=1, description="Boosting rounds")
    leaves: int = Field(default=4, ge=2, description="Leaves per tree")
    learning_rate: float = Field(default=0.02, gt=0, description="Shrinkage per round")


class CompactHealthNet(HealthNetSettings):
    """A window of a few years needs one resolution, and little width."""

    width: int = Field(default=8, ge=2, description="Size of an embedding")
    scales: tuple[PositiveInt, ...] = Field(
        default=(1,), min_length=1, description="Years averaged into one, at each resolution"
    )
    hops: int = Field(default=1, ge=0, description="Hops of graph convolution; 0 turns it off")


class Study(Section):
    seeds: int = Field(default=3, ge=1, description="Runs of each network in `phflow study`")
    epochs: int = Field(
        default=40, ge=1, description="Most epochs of a network that predicts the value itself"
    )


class ObesitySettings(Section):
    test_years: int = Field(default=3, ge=1, description="Newest years, on which scores are given")
    validation_years: int = Field(
        default=3, ge=1, description="Years before those, on which the champion is chosen"
    )
    network: Network = Network()
    training: Training = Training()
    boosting: Boosting = Boosting()
    healthnet: CompactHealthNet = CompactHealthNet()
    study: Study = Study()
