"""Scoring every window with a model that never saw its subject."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd
import torch
from torch import Tensor

from phmodels.eeg.baselines import Classify, fit_band_power, fit_riemannian
from phmodels.eeg.convnets import DeepConvNet, EegNet, fit_convnet
from phmodels.eeg.descriptions import Prompts, label_prompts, reworded
from phmodels.eeg.electrodes import HEADBAND
from phmodels.eeg.fitting import fit_ph_clip
from phmodels.eeg.ph_clip import PhClip
from phmodels.eeg.settings import PAPER, Learning
from phmodels.eeg.text_tower import TextTower
from phmodels.eeg.windows import Windows
from phmodels.training import OnEpoch

AS_RECORDED, ON_HEADBAND, REWORDED = "as recorded", "headband", "reworded"
CANDIDATES = {
    PAPER: "A multi-scale EEG tower on HealthNet's blocks, matched to descriptions",
    "band-power": "Log power in five bands at each site, and a logistic regression",
    "riemannian": "Covariances in the Riemannian tangent space, and a logistic regression",
    "eegnet": "EEGNet-8,2, a compact convolutional network",
    "deepconvnet": "DeepConvNet, four blocks of convolution and pooling",
}
_BASELINES: dict[str, Callable[[Windows, Learning], Classify]] = {
    "band-power": lambda windows, _: fit_band_power(windows),
    "riemannian": lambda windows, _: fit_riemannian(windows),
    "eegnet": lambda windows, own: fit_convnet(EegNet, windows, own.conv_training),
    "deepconvnet": lambda windows, own: fit_convnet(DeepConvNet, windows, own.conv_training),
}


@dataclass(frozen=True)
class Validation:
    windows: Windows
    text: TextTower
    settings: Learning
    rewordings: Prompts

    def run(self, candidate: str, on_epoch: OnEpoch | None = None) -> pd.DataFrame:
        """Rows of `VALIDATION`. `on_epoch` follows the first fold's training."""
        folds, parts = self.windows.rows["fold"], list[pd.DataFrame]()
        for fold in sorted(folds.unique()):
            taught, tested = self.windows.where(folds != fold), self.windows.where(folds == fold)
            if candidate == PAPER:
                network = fit_ph_clip(taught, self.text, self.settings, None if parts else on_epoch)
                parts += self._conditions(network, tested)
            else:
                classify = _BASELINES[candidate](taught, self.settings)
                parts.append(_scored(tested, classify, AS_RECORDED))
        return pd.concat(parts, ignore_index=True).assign(candidate=candidate)

    def _conditions(self, network: PhClip, tested: Windows) -> Iterator[pd.DataFrame]:
        """Prompts hold the label alone, though training told the context too."""
        asked = self.text.ask(label_prompts(tested.labels, self.settings.wordings))
        scores, counted = [], []
        for positions, x in tested.batches():
            own, parts = network.explain(x, asked)
            scores += list(own.numpy())
            counted += list(torch.cat(parts, -1)[range(len(x)), tested.targets[positions]].numpy())
        yield tested.rows.assign(condition=AS_RECORDED, scores=scores, counted=counted)

        prompts = reworded(tested.labels, self.settings.wordings, self.rewordings)
        unseen = self.text.ask_anew(prompts, tested.labels, network.usual_text)
        yield _scored(tested, partial(network.classify, asked=unseen), REWORDED)

        if {*HEADBAND} < {*tested.sites}:
            others = torch.tensor([site not in HEADBAND for site in tested.sites])[:, None]
            able = tested.where(tested.rows["sites"].str.contains("|".join(HEADBAND)))

            def on_headband(x: Tensor) -> Tensor:
                return network.classify(x.masked_fill(others, torch.nan), asked)

            yield _scored(able, on_headband, ON_HEADBAND)


def _scored(tested: Windows, classify: Classify, condition: str) -> pd.DataFrame:
    scores = [row for _, x in tested.batches() for row in classify(x).numpy()]
    return tested.rows.assign(condition=condition, scores=scores, counted=None)
