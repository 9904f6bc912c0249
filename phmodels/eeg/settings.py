"""Settings of the EEG domain. Importing this loads no numerical library."""

from typing import Annotated

from pydantic import Field

from phmodels.healthnet.settings import AcamSettings
from phmodels.settings import Section, Training

PAPER, NAIVE = "ph-clip", "chance"
Baseline = Annotated[str, Field(pattern="^(band-power|riemannian|eegnet|deepconvnet)$")]
Wordings = dict[str, Annotated[tuple[str, ...], Field(min_length=1)]]


class Labels(Section):
    column: str = Field(
        default="",
        description="The labels' column; empty is label, group or diagnosis, else a BIDS task",
    )
    context: tuple[str, ...] = Field(
        default=("eyes", "task", "condition"),
        description="Columns that join the label in training descriptions. No other is stored",
    )


class Cleaning(Section):
    low_hz: float = Field(default=0.5, gt=0, le=2, description="The band-pass filter's lower edge")
    high_hz: float = Field(default=45, ge=35, le=60, description="Its upper edge")
    mains_hz: tuple[Annotated[float, Field(gt=0, lt=64)], ...] = Field(
        default=(50, 60), description="Frequencies to notch out"
    )
    artifact_sd: float = Field(
        default=5, ge=1, description="Robust deviations at which a window's samples are capped"
    )


class Augmentation(Section):
    cropping: bool = Field(default=True, description="Start a window anywhere in its recording")
    slicing: float = Field(
        default=0.05, ge=0, le=0.5, description="Most by which a slice is stretched or squeezed"
    )
    spectral: float = Field(default=0.1, ge=0, description="SD of each band's log gain")
    noise: float = Field(default=0.01, ge=0, description="Most Gaussian noise, in the signal's SD")
    shuffling: float = Field(
        default=0.1, ge=0, le=1, description="Share of windows in which two neighbours swap"
    )
    dropout: float = Field(
        default=0.3, ge=0, le=1, description="Share of windows that lose some channels"
    )


class Tower(Section):
    width: int = Field(default=16, ge=2, description="Size of a channel's embedding")
    temporal: bool = Field(default=True, description="Encode band power over time")
    cross_feature: bool = Field(default=True, description="Attend across channels")
    hops: int = Field(default=2, ge=0, description="Hops over neighbouring electrodes; 0 is none")
    connectivity: bool = Field(default=True, description="Read each band's covariances")
    shrinkage: float = Field(
        default=5e-4, gt=0, description="Share of a band's mean power added to each channel's"
    )
    ridge: float = Field(
        default=0.01, gt=0, description="Penalty of the starting fit, as a share of all variance"
    )
    dropout: float = Field(default=0.3, ge=0, lt=1, description="Dropout before the projection")
    acam: AcamSettings = AcamSettings(repair=False)


class ClipTraining(Training):
    epochs: int = Field(default=6, ge=1, description="Passes over the training windows")
    batch_size: int = Field(default=64, ge=2, description="Windows per step")
    learning_rate: float = Field(default=1e-3, gt=0, description="AdamW's peak step size")


class ConvTraining(Training):
    epochs: int = Field(default=30, ge=1, description="Most passes over the training windows")
    patience: int = Field(default=6, ge=1, description="Epochs without gain before stopping")
    batch_size: int = Field(default=32, ge=2, description="Windows per step")


class Learning(Section):
    encoder: str = Field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        description="The text tower: a model on Hugging Face, or a folder",
    )
    wordings: Wordings = Field(
        default={}, description="What labels mean, for codes: MDD = ['depression']"
    )
    tower: Tower = Tower()
    augmentation: Augmentation = Augmentation()
    training: ClipTraining = ClipTraining()
    conv_training: ConvTraining = ConvTraining()


class EegSettings(Section):
    labels: Labels = Labels()
    cleaning: Cleaning = Cleaning()
    folds: int = Field(default=5, ge=2, description="Folds of subjects in the validation")
    baselines: tuple[Baseline, ...] = Field(
        default=("band-power", "riemannian"),
        description="Those that a refresh validates. The study adds eegnet and deepconvnet",
    )
    study_seeds: int = Field(default=3, ge=1, description="Times that the study repeats a trial")
    rewordings: Wordings = Field(
        default={}, description="Other words for each label, to test with and never to train on"
    )
    learning: Learning = Learning()
