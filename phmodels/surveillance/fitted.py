"""The fitted parts of one or more candidates, and their forecasts from windows."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
import torch
from safetensors.torch import load_file, load_model, save_file, save_model
from torch import Tensor

from data_contracts.errors import InputError
from phmodels.surveillance.boosting import boosted, fit_booster
from phmodels.surveillance.candidates import BOOSTING, PAPER
from phmodels.surveillance.network import Network, fit_network
from phmodels.surveillance.panel import Panel
from phmodels.surveillance.regression import Regression, filled
from phmodels.surveillance.seasons import Seasons, slope, to_scale
from phmodels.surveillance.settings import SurveillanceSettings
from phmodels.surveillance.windows import Cutter, Lesson, Windows
from phmodels.training import OnEpoch, seeded

_LESSON = 60_000  # windows that the regression and the trees learn from
_MOST_REPEATS = 6
_UNLEARNED_ERROR = 0.4  # on the working scale, so about 40% of the value


@dataclass(frozen=True)
class Fitted:
    settings: SurveillanceSettings
    seasons: Seasons
    regression: Regression
    booster: lightgbm.Booster | None = None
    network: Network | None = None

    @classmethod
    def fit(
        cls,
        methods: Collection[str],
        panel: Panel,
        periods: int,
        adjacency: Tensor,
        settings: SurveillanceSettings,
        on_epoch: OnEpoch | None = None,
    ) -> Self:
        """Learn from the first `periods` of the panel."""
        seasons, seed = Seasons.fit(panel, periods), settings.training.seed
        own = seasons.at(np.arange(len(panel.locations)))
        cutter = Cutter(panel, own, settings.window, settings.horizon)
        origins = torch.arange(min(settings.window - 1, periods // 10), periods - 1)

        def draw(count: int) -> Lesson:
            picked = origins[torch.randint(len(origins), (count,))]
            return cutter.lesson(picked, periods, settings.corruption)

        booster = network = None
        with seeded(seed):
            count = min(max(_LESSON // own.size.numel(), 16), _MOST_REPEATS * len(origins))
            evenly = origins[torch.linspace(0, len(origins) - 1, count).round().long()]
            lesson = cutter.lesson(evenly, periods, None)
            if not lesson.weight.any():
                raise InputError(f"The first {periods} {panel.cadence.unit}s have too few values.")
            regression = Regression(len(panel.indicators), settings.horizon)
            regression.fit(lesson)
            # A few periods are fitted almost exactly, which says nothing of the errors to come.
            is_new = ~panel.established(periods)
            regression.least_error[is_new] = _UNLEARNED_ERROR / seasons.unit[is_new, None]
            if BOOSTING in methods:
                linear = regression(filled(lesson.windows), lesson.windows).detach()
                booster = fit_booster(lesson, linear, settings.trees, seed)
        if PAPER in methods:
            with seeded(seed):
                network = Network(regression, settings)
                fit_network(network, draw, len(origins), adjacency, settings, on_epoch)
        return cls(settings, seasons, regression, booster, network)

    def cutter(self, panel: Panel, positions: np.ndarray) -> Cutter:
        """For a panel whose locations had these positions in training; -1 is an unseen one."""
        return Cutter(
            panel, self.seasons.at(positions), self.settings.window, self.settings.horizon
        )

    @torch.no_grad()
    def forecast(self, method: str, windows: Windows, adjacency: Tensor) -> Tensor:
        """A learned method's forecasts, [B, N, M, H], in the data's units."""
        if method == PAPER and self.network:
            output, _ = self.network(windows, adjacency)
        else:
            output = self.regression(filled(windows), windows)
            if method == BOOSTING and self.booster:
                output = boosted(self.booster, windows, output)
        values = windows.relative(output) * windows.size
        ceilings = values.new_tensor([*map(self.settings.ceiling, self.settings.indicators)])
        return torch.where(windows.logged, values.clamp(min=0), values).minimum(ceilings[:, None])

    def spread(self, forecast: Tensor, windows: Windows) -> Tensor:
        """About the standard deviation of a forecast's error."""
        gain = slope(to_scale(forecast / windows.size, windows.logged), windows.logged)
        return 1.25 * self.regression.likely_error(windows) * windows.unit * gain * windows.size

    def save(self, folder: Path) -> None:
        seasons = {name: value.contiguous() for name, value in vars(self.seasons).items()}
        save_file(seasons, folder / "seasons.safetensors")
        save_model(self.regression, str(folder / "regression.safetensors"))
        if self.booster:
            (folder / "boosting.txt").write_text(self.booster.model_to_string())
        if self.network:
            save_model(self.network, str(folder / "network.safetensors"))

    @classmethod
    def load(cls, folder: Path, methods: Collection[str], settings: SurveillanceSettings) -> Self:
        seasons = Seasons(**load_file(folder / "seasons.safetensors"))
        regression = Regression(len(seasons.unit), settings.horizon)
        load_model(regression, folder / "regression.safetensors")
        booster = network = None
        if BOOSTING in methods:
            booster = lightgbm.Booster(model_str=(folder / "boosting.txt").read_text())
        if PAPER in methods:
            network = Network(regression, settings).eval()
            load_model(network, folder / "network.safetensors")
        return cls(settings, seasons, regression, booster, network)
