"""Settings of the disaster models."""

from typing import Literal, Self

from pydantic import Field

from phmodels.settings import MultiHead, Section, Training


class Severity(Section):
    cost: float = Field(default=50e6, gt=0, description="FEMA: dollars from which it is severe")
    cost_years: float = Field(default=3, ge=0, description="FEMA: years until a cost is a label")
    deaths: float = Field(default=100, gt=0, description="EM-DAT: deaths from which it is severe")
    affected: float = Field(default=100_000, gt=0, description="EM-DAT: or people affected")
    needs_both: bool = Field(
        default=False, description="EM-DAT: call an event not severe only if both figures are known"
    )
    emdat_days: float = Field(default=180, ge=0, description="EM-DAT: days until it is a label")
    follower: float = Field(
        default=6, description="USGS: severe if a shock of this magnitude follows nearby"
    )
    follower_km: float = Field(default=100, gt=0, description="USGS: within this distance")
    follower_days: float = Field(default=7, gt=0, description="USGS: and within these days")


class Network(MultiHead):
    """GET. Each named part can be switched off; a weight of 0 drops its term."""

    width: int = Field(default=32, ge=2, description="Size of an embedding")
    heads: int = Field(default=2, ge=1, description="Attention heads; must divide the width")
    latent: int = Field(default=8, ge=1, description="Size of the latent state")
    dropout: float = Field(default=0.1, ge=0, lt=1, description="Dropout rate")
    neighbours: int = Field(default=8, ge=1, le=64, description="Earlier events attended to")
    attention: bool = Field(default=True, description="Use the symbolic embedding and attention")
    graph_convolution: bool = Field(default=True, description="Use the graph convolution")
    lstm: bool = Field(default=True, description="Use the LSTM")
    variational: bool = Field(default=True, description="Sample the latent state")
    kl: float = Field(default=0.02, ge=0, description="Weight of the ELBO's KL divergence")
    diversity: float = Field(default=0.5, ge=0, description="Weight of the diversity term")
    physics: float = Field(default=0.05, ge=0, description="Weight of the physics term")
    route: float = Field(default=0.1, ge=0, description="Weight of the route term")
    route_km: float = Field(default=1000, gt=0, description="Longest route a hazard can take")


class Salvage(Section):
    gates: bool = Field(default=True, description="Use adaptive attention modulation")
    smoothing: float = Field(default=0.01, ge=0, description="Weight of the mask's smoothing")
    alignment: float = Field(default=0.001, ge=0, description="Weight of the alignment loss")
    steps: int = Field(default=500, ge=1, description="Training steps, each on 128 new policies")


class Fitting(Training):
    """These networks are so small that mixed precision costs more than it saves."""

    epochs: int = Field(default=20, ge=1, description="Most passes over the training rows")
    patience: int = Field(default=20, ge=1, description="Epochs without gain before stopping")
    batch_size: int = Field(default=128, ge=1, description="Rows per step")
    learning_rate: float = Field(default=3e-3, gt=0, description="AdamW's peak step size")
    precision: Literal["auto", "mixed", "float32"] = Field(
        default="float32", description="auto is mixed on a GPU, and on a CPU that has bfloat16"
    )
    rows: int = Field(
        default=30_000, ge=100, description="Most rows a network sees, over all of its epochs"
    )

    def within_budget(self, rows: int) -> Self:
        return self.model_copy(update={"epochs": max(1, min(self.epochs, self.rows // rows))})


class Study(Section):
    seeds: int = Field(default=3, ge=1, description="Seeds of each variant")
    comcat_epochs: int = Field(default=4, ge=1, description="Epochs of GET on ComCat_25")


class DisasterSettings(Section):
    policy: str = Field(default="", description="Path of the policy file that sets priorities")
    severity: Severity = Severity()
    excluded_types: list[str] = Field(
        default=["Biological"], description="Types whose outcomes are not learned from or scored"
    )
    first_year: int = Field(default=1999, description="Outcomes before this year are not used")
    test_years: int = Field(
        default=5, ge=1, description="Newest years, on which scores are given; at most a quarter"
    )
    folds: int = Field(default=3, ge=1, description="Validation periods of the risk model")
    trees: int = Field(default=1000, ge=1, description="Boosting rounds")
    network: Network = Network()
    salvage: Salvage = Salvage()
    training: Fitting = Fitting()
    study: Study = Study()
