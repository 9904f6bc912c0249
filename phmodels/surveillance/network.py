"""HealthNet as a forecaster: ACAM cleans the window, and the network corrects the regression."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from phmodels.healthnet.network import HealthNet, Output
from phmodels.healthnet.temporal import gated_encoder
from phmodels.sequence.catalogue import STEPWISE
from phmodels.sequence.encoder import Size
from phmodels.surveillance.regression import Regression, working_errors
from phmodels.surveillance.settings import SurveillanceSettings
from phmodels.surveillance.windows import Lesson, Windows
from phmodels.training import Batch, OnEpoch, train

_STEPS_AN_EPOCH = 50
_MENDING, _NEWEST = 5, 3


class Swapped(nn.Module):
    """Another sequence encoder in the place of the gated one."""

    def __init__(self, settings: SurveillanceSettings, width: int, layers: int) -> None:
        super().__init__()
        size = Size(features=width, steps=settings.network.reach, width=width, layers=layers)
        self.encoder = STEPWISE[settings.encoder](size)

    def forward(self, steps: Tensor) -> Tensor:
        return self.encoder.states(steps)


class Network(nn.Module):
    """It starts as a copy of the fitted regression, whose weights then learn with the rest."""

    def __init__(self, regression: Regression, settings: SurveillanceSettings) -> None:
        super().__init__()
        indicators, horizon, _ = regression.weights.shape

        def encoder(width: int, layers: int) -> nn.Module:
            gated = settings.encoder == "gated"
            return gated_encoder(width, layers) if gated else Swapped(settings, width, layers)

        self.regression = copy.deepcopy(regression)
        self.healthnet = HealthNet(indicators, horizon, settings.network, 2, encoder=encoder)

    def forward(self, windows: Windows, adjacency: Tensor) -> tuple[Tensor, Output]:
        covariates = torch.stack([windows.season, windows.departures.isnan().float()], -1)
        # It is not told the date: with a few seasons to learn from, it would learn them by heart.
        output = self.healthnet(windows.departures, adjacency, covariates)
        return self.regression(output.adjusted.values.mT, windows) + output.forecast, output


@dataclass(frozen=True)
class _Draws:
    """Each batch is cut afresh, so memory holds the panel and never all of its windows."""

    draw: Callable[[int], Lesson]
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, positions: Tensor) -> Batch:
        answers = self.draw(len(positions))._asdict()
        windows: Windows = answers.pop("windows")
        return windows._asdict() | answers


def fit_network(
    network: Network,
    draw: Callable[[int], Lesson],
    origins: int,
    adjacency: Tensor,
    settings: SurveillanceSettings,
    on_epoch: OnEpoch | None,
) -> None:
    """`draw(n)` gives a lesson from n random ones of the `origins`."""
    series = len(adjacency) * len(network.regression.weights)
    at_once = min(max(1, round(settings.training.batch_size / series)), max(1, origins // 8))
    network.healthnet.start_from(draw(8 * at_once).windows.departures)

    def loss(batch: Batch) -> Tensor:
        answers = [batch.pop(name) for name in Lesson._fields[1:]]
        lesson = Lesson(Windows(**batch), *answers)
        forecast, output = network(lesson.windows, adjacency.to(lesson.target.device))
        error = lesson.weight * (lesson.windows.relative(forecast) - lesson.target).square()  # (21)
        amiss = _amiss(lesson, output.adjusted.values, forecast.detach())
        return error.mean() + _MENDING * amiss + network.healthnet.penalty(output)

    # The newest season is too precious to hold out, and one season too few to judge by.
    examples = _Draws(draw, min(origins, _STEPS_AN_EPOCH * at_once))
    training = settings.training.model_copy(update={"batch_size": at_once})
    rates: dict[nn.Module, float] = {
        network.healthnet.acam: 10 * training.learning_rate,  # a few numbers with far to go
        network.regression: training.learning_rate / 4,
    }
    train(network, loss, examples, None, training, on_epoch, rates=rates, warmup=0.05)


def _amiss(lesson: Lesson, mended: Tensor, forecast: Tensor) -> Tensor:
    """How far ACAM left the newest inputs from what they were before the damage.

    Forecast errors alone teach it slowly, as most of them owe nothing to the inputs.
    """
    intact = torch.where(lesson.intact.isnan(), mended, lesson.intact)
    _, weight = working_errors(lesson, forecast)
    return (weight[..., :1] * (mended - intact).mT[..., -_NEWEST:].square()).mean()
