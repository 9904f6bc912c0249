"""Settings that every model shares. Importing this loads no numerical library."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator


class Section(BaseModel):
    """A group of typed settings. A misspelt name is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class MultiHead(Section):
    """Settings of a network with attention. Each declares its own `width` and `heads`."""

    if TYPE_CHECKING:
        width: int
        heads: int

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("heads must divide width")
        return self


def describe_faults(error: ValidationError) -> str:
    """Each wrong setting's dotted name and what is wrong, without pydantic's echo of the input."""
    own = {"extra_forbidden": "there is no such setting"}
    return "; ".join(
        f"{'.'.join(map(str, e['loc']))}: {own.get(e['type'], e['msg'])}" for e in error.errors()
    )


class Training(Section):
    epochs: int = Field(default=4, ge=1, description="Most passes over the training rows")
    patience: int = Field(default=2, ge=1, description="Epochs without gain before stopping")
    batch_size: int = Field(default=256, ge=1, description="Rows per step")
    learning_rate: float = Field(default=2e-3, gt=0, description="AdamW's peak step size")
    weight_decay: float = Field(default=0.05, ge=0, description="AdamW's weight decay")
    seed: int = Field(default=0, ge=0, description="Seed of initial weights and batch order")
    device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto", description="auto takes a CUDA GPU where there is one"
    )
    precision: Literal["auto", "mixed", "float32"] = Field(
        default="auto",
        description="auto is mixed on a GPU, and for large networks on a bfloat16 CPU",
    )
