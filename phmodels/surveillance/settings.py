"""Settings of the surveillance models."""

import math
from typing import Literal

from pydantic import Field

from data_contracts.surveillance import MAX_HORIZON
from phmodels.healthnet.settings import HealthNetSettings
from phmodels.settings import Section, Training

EncoderName = Literal["gated", "lstm", "gru", "transformer", "cnn", "tcn", "cnn-rnn"]


class PanelColumns(Section):
    location: str = Field(default="", description="Heading of the locations, if not a usual one")
    date: str = Field(default="", description="Heading of the dates, if not a usual one")
    indicators: list[str] = Field(
        default=[], description="Headings of the columns to load; none means those of numbers"
    )
    groups: list[str] = Field(
        default=[], description="Headings such as age_group; each group becomes an indicator"
    )


class Corruption(Section):
    """Damage done to inputs, from which ACAM learns."""

    gaps: float = Field(default=0.05, ge=0, lt=1, description="Share of inputs removed in training")
    spikes: float = Field(
        default=0.01, ge=0, lt=1, description="Share multiplied by 3 to 10 in training"
    )


class PanelNetwork(HealthNetSettings):
    weight_penalty: float = Field(default=0.02, ge=0, description="λ₁, λ₂ and λ₃ of equation 22")


class PanelTraining(Training):
    epochs: int = Field(default=6, ge=1, description="Passes over the origins, of 50 steps at most")
    patience: int = Field(default=2, ge=1, description="Not used: no periods are held out")
    batch_size: int = Field(default=400, ge=1, description="Series per step, in whole origins")


class SurveillanceSettings(Section):
    indicators: list[str] = Field(
        default=[],
        description="What to forecast; the first decides the champion. None means all but "
        "ILINet's counts of patients and providers",
    )
    percentages: list[str] = Field(
        default=[],
        description="Indicators that cannot pass 100, besides those named percent, pct or "
        "positivity. One that already has a value outside 0 to 100 is not capped",
    )
    horizon: int = Field(
        default=MAX_HORIZON,
        ge=1,
        le=MAX_HORIZON,
        description="Periods ahead; at most a quarter of the history",
    )
    window: int = Field(
        default=52, ge=2, le=208, description="Periods read; at most a quarter of the history"
    )
    stopped_after: int = Field(
        default=3, ge=1, description="Silent periods after which a series is flagged as stopped"
    )
    validation_share: float = Field(
        default=0.2, ge=0.1, le=0.3, description="Of the periods, those that choose the champion"
    )
    test_share: float = Field(
        default=0.3, ge=0.1, le=0.3, description="The newest periods, on which scores are given"
    )
    most_scored: int = Field(
        default=350_000,
        ge=1000,
        description="Backtest forecasts per method; past it, locations and origins are thinned",
    )
    trees: int = Field(default=60, ge=1, description="Rounds of gradient boosting")
    encoder: EncoderName = Field(default="gated", description="HealthNet's temporal encoder")
    network: PanelNetwork = PanelNetwork()
    corruption: Corruption = Corruption()
    training: PanelTraining = PanelTraining()
    panel: PanelColumns = PanelColumns()

    def ceiling(self, indicator: str) -> float:
        return 100 if indicator in self.percentages else math.inf
