"""EEGNet-8,2 (Lawhern et al. 2018) and DeepConvNet (Schirrmeister et al. 2017).

Both begin with a temporal and a spatial convolution with nothing nonlinear between them. So
EEGNet's are run in the cheaper order, and DeepConvNet's as their product.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from phmodels.eeg.augmentation import cropped
from phmodels.eeg.baselines import Classify
from phmodels.eeg.cleaning import SAMPLES
from phmodels.eeg.cohort import assign_folds
from phmodels.eeg.windows import Windows
from phmodels.settings import Training
from phmodels.training import Batch, seeded, train


class EegNet(nn.Module):
    def __init__(self, sites: int, labels: int) -> None:
        super().__init__()
        self.temporal = nn.Parameter(torch.randn(8, 1, 64) / 14)
        self.spatial = nn.Parameter(torch.randn(16, sites) / sites**0.5 / 2)
        self.rest = nn.Sequential(
            *(nn.BatchNorm1d(16), nn.ELU(), nn.AvgPool1d(4), nn.Dropout(0.25)),
            nn.Conv1d(16, 16, 16, padding=8, groups=16, bias=False),
            nn.Conv1d(16, 16, 1, bias=False),
            *(nn.BatchNorm1d(16), nn.ELU(), nn.AvgPool1d(8), nn.Dropout(0.25), nn.Flatten()),
        )
        self.head = nn.Linear(16 * (SAMPLES // 32), labels)

    def forward(self, x: Tensor) -> Tensor:
        mixed = (self.spatial.renorm(2, 0, 1.0) @ x).float()
        size = SAMPLES + 128  # a convolution this long is quicker by FFT
        kernels = torch.fft.rfft(self.temporal[:, 0].repeat_interleave(2, 0), size)
        x = torch.fft.irfft(torch.fft.rfft(mixed, size) * kernels)[..., 32 : 32 + SAMPLES]
        return functional.linear(self.rest(x), self.head.weight.renorm(2, 0, 0.25), self.head.bias)


class DeepConvNet(nn.Module):
    def __init__(self, sites: int, labels: int) -> None:
        super().__init__()
        self.temporal = nn.Parameter(torch.randn(25, 10) / 6)
        self.spatial = nn.Parameter(torch.randn(25, 25, sites) / (25 * sites) ** 0.5)
        layers: list[nn.Module] = [nn.BatchNorm1d(25), nn.ELU(), nn.MaxPool1d(3)]
        length = (SAMPLES - 9) // 3
        for width in (50, 100, 200):
            layers += [nn.Dropout(0.5), nn.Conv1d(width // 2, width, 10, bias=False)]
            layers += [nn.BatchNorm1d(width), nn.ELU(), nn.MaxPool1d(3)]
            length = (length - 9) // 3
        self.rest = nn.Sequential(*layers, nn.Flatten(), nn.Linear(200 * length, labels))

    def forward(self, x: Tensor) -> Tensor:
        kernels = torch.einsum("ofn,ft->ont", self.spatial, self.temporal)
        return self.rest(functional.conv1d(x, kernels))


class _Crops:
    """Random crops drawn as PH-CLIP's are, or else the windows as they stand."""

    def __init__(self, windows: Windows, random: bool) -> None:
        self.windows, self.random = windows, random

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, positions: Tensor) -> Batch:
        windows = self.windows
        if not self.random:
            return {"x": windows.read(positions), "y": windows.targets[positions]}
        drawn = torch.multinomial(windows.weights, len(positions), replacement=True)
        x = cropped(windows.read(drawn), windows.read(drawn, "next"), SAMPLES, anywhere=True)
        return {"x": x, "y": windows.targets[drawn]}


def fit_convnet(kind: type[EegNet | DeepConvNet], windows: Windows, settings: Training) -> Classify:
    """A fifth of the subjects is held out, for early stopping."""
    with seeded(settings.seed):
        network = kind(len(windows.sites), len(windows.labels))

    def scores(x: Tensor) -> Tensor:
        size = x.square().nanmean((1, 2), keepdim=True).sqrt()
        return network((x / size).nan_to_num()).float().log_softmax(-1)

    held_out = assign_folds(windows.rows, 5, settings.seed) == 0
    parts = _Crops(windows.where(~held_out), True), _Crops(windows.where(held_out), False)
    train(
        network, lambda batch: functional.nll_loss(scores(batch["x"]), batch["y"]), *parts, settings
    )
    return torch.no_grad()(scores)
