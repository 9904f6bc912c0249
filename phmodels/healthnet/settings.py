"""Settings of HealthNet. Importing this loads no numerical library."""

from typing import Literal

from pydantic import Field, PositiveInt

from phmodels.settings import Section


class AcamSettings(Section):
    confidence: bool = Field(default=True, description="Weigh each step by its recent steadiness")
    anomalies: Literal["subtract", "scale", "off"] = Field(
        default="subtract",
        description="How attention avoids odd readings: equation 36, equation 38, or not at all",
    )
    imputation: bool = Field(
        default=True, description="Fill gaps from neighbours and history; else carry forward"
    )
    repair: bool = Field(default=True, description="Treat an implausible reading as a gap")
    span: int = Field(default=4, ge=2, description="Steps in the rolling standard deviation")
    sensitivity: float = Field(default=0.5, ge=0, description="λ of equation 36, or κ of 37")
    balance: float = Field(default=1e-3, ge=0, description="Weight of ACAM's regulariser")


NO_ACAM = AcamSettings(confidence=False, anomalies="off", imputation=False, repair=False)


class HealthNetSettings(Section):
    width: int = Field(default=24, ge=2, description="Size of an embedding")
    layers: int = Field(default=1, ge=1, description="Layers of the recurrent encoder")
    scales: tuple[PositiveInt, ...] = Field(
        default=(1, 4), min_length=1, description="Steps averaged into one, at each resolution"
    )
    reach: int = Field(default=13, ge=1, description="Newest steps read at each resolution")
    hops: int = Field(default=2, ge=0, description="Hops of graph convolution; 0 turns it off")
    temporal_attention: bool = Field(default=True, description="Else the last state is used")
    cross_feature: bool = Field(default=True, description="Attend across indicators")
    fusion: bool = Field(default=True, description="Fuse scales and regions by attention")
    dropout: float = Field(default=0.1, ge=0, lt=1, description="Dropout before the last layer")
    weight_penalty: float = Field(default=1e-4, ge=0, description="λ₁, λ₂ and λ₃ of equation 22")
    smoothness: float = Field(default=0.01, ge=0, description="Weight on jumps between horizons")
    acam: AcamSettings = AcamSettings()
