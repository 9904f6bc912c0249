"""What a detector offers, and the LSTM + transformer detector."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional

from phmodels.anomaly.evidence import Finding, weigh
from phmodels.anomaly.features import Context
from phmodels.anomaly.lessons import Lessons
from phmodels.anomaly.network import CENTRAL_90, Forecaster
from phmodels.anomaly.series import Floats
from phmodels.anomaly.settings import AnomalySettings
from phmodels.training import InMemory, OnEpoch, seeded, train

_BATCH = 512


class Detector:
    """One that has nothing to learn need only `judge`."""

    def __init__(self, settings: AnomalySettings) -> None:
        self.settings = settings

    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> None:
        pass

    def judge(self, context: Context, direction: str) -> Finding:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        pass

    def load(self, folder: Path) -> None:
        pass


def in_memory(arrays: dict[str, Floats]) -> InMemory:
    return InMemory({name: torch.from_numpy(array) for name, array in arrays.items()})


class LstmTransformer(Detector):
    def __init__(self, settings: AnomalySettings) -> None:
        super().__init__(settings)
        with seeded(settings.training.seed):
            self.network = Forecaster(settings.network).eval()

    def fit(self, lessons: Lessons, on_epoch: OnEpoch | None = None) -> None:
        examples, held_out = map(in_memory, lessons.forecasting)
        train(self.network, self.network.loss, examples, held_out, self.settings.training, on_epoch)

    def forecast(self, context: Context) -> tuple[Floats, Floats]:
        """The centre and spread of a normal reading, in the stream's own unit."""
        inputs, outputs = in_memory(context.inputs).tensors, []
        with torch.inference_mode():
            for start in range(0, len(context), _BATCH):
                # Batches of one size round alike, so a score does not depend on what follows it.
                rows = torch.arange(start, min(start + _BATCH, len(context)))
                rows = functional.pad(rows, (0, _BATCH - len(rows)))
                outputs.append(torch.stack(self.network({n: t[rows] for n, t in inputs.items()})))
        centre, spread = torch.cat(outputs, 1)[:, : len(context)].numpy()
        expected = context.level + context.scale * centre
        return np.where(context.unsigned, expected.clip(0), expected), context.scale * spread

    def judge(self, context: Context, direction: str) -> Finding:
        expected, spread = self.forecast(context)
        strength, run, norm = weigh(context, expected, spread, self.settings.evidence, direction)
        return Finding(strength, expected, CENTRAL_90 * spread, run, norm)

    def save(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / "network.safetensors")

    def load(self, folder: Path) -> None:
        self.network.load_state_dict(load_file(folder / "network.safetensors"))
