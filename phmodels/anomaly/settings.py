"""Settings of the stream detectors."""

from typing import Literal, Self

from pydantic import Field, model_validator

from phmodels.settings import MultiHead, Section, Training


class Alerts(Section):
    """The defaults of the model's parameters of the same names."""

    false_alarms_per_year: float = Field(
        default=26.0, gt=0, description="Budget of false alarms for each stream"
    )
    false_alarm_share: float = Field(
        default=0.02, gt=0, le=0.5, description="Most false alarms per reading; binds slow streams"
    )
    direction: Literal["both", "up", "down"] = Field(
        default="both", description="Which departures from the expected count"
    )


class Network(MultiHead):
    window: int = Field(default=12, ge=2, le=256, description="Newest readings that the LSTM sees")
    width: int = Field(default=24, ge=2, description="Size of an embedding")
    layers: int = Field(default=1, ge=1, description="Transformer layers")
    heads: int = Field(default=2, ge=1, description="Attention heads; must divide the width")
    lstm: bool = Field(default=True, description="Use the LSTM")
    transformer: bool = Field(default=True, description="Use the transformer")


class Evidence(Section):
    runs: list[int] = Field(
        default=[1, 4, 24], min_length=1, description="Lengths of the runs of readings judged"
    )
    memory: int = Field(
        default=6000, ge=100, description="Earlier readings that tell how rare a departure is"
    )
    forecast: bool = Field(default=True, description="Judge departures from the forecast")
    level: bool = Field(default=True, description="Judge departures from the usual level")
    own_tails: bool = Field(default=True, description="Learn each stream's tails from its past")

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if min(self.runs) < 1:
            raise ValueError("a run is at least 1 reading")
        if not (self.forecast or self.level):
            raise ValueError("forecast and level cannot both be off")
        return self


class AnomalySettings(Section):
    alerts: Alerts = Alerts()
    cooldown_hours: float = Field(
        default=12.0,
        ge=0,
        description="Within this time, only a clearly worse reading alerts again",
    )
    first_share: float = Field(
        default=0.12, gt=0, le=1, description="Share of a stream that is its first part"
    )
    first_points: int = Field(default=750, ge=1, description="Most readings in a first part")
    generated_streams: int = Field(
        default=120, ge=12, description="Made-up streams to train on, beside the first parts"
    )
    network: Network = Network()
    evidence: Evidence = Evidence()
    training: Training = Training(epochs=3, learning_rate=6e-3, precision="float32")
