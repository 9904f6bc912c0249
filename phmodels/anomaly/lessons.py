"""What detectors are fitted on: streams' first parts, and made-up streams of every cadence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from phmodels.anomaly.features import Context
from phmodels.anomaly.generate import inject, normal_streams
from phmodels.anomaly.series import Floats, Series
from phmodels.anomaly.settings import AnomalySettings

WARM_UP = 8
"""Readings that a stream needs before one is judged."""
MOST_STREAMS = 200
"""Of more streams than this, an even sample is used, which bounds the time to train."""
_PER_STREAM = 600


def usable(starts: Sequence[Series], least: int) -> list[Series]:
    enough = [series for series in starts if len(series.values) >= least]
    return enough[:: len(enough) // MOST_STREAMS + 1]


@dataclass
class Lessons:
    starts: Sequence[Series]
    settings: AnomalySettings

    def _random(self, purpose: int) -> Generator:
        return np.random.default_rng([self.settings.training.seed, purpose])

    @cached_property
    def normal(self) -> list[Context]:
        """Made-up streams with no anomaly, on which scores are given their meaning."""
        streams = normal_streams(self.settings.generated_streams // 2, self._random(0))
        return [Context(series, self.settings.network.window) for series in streams]

    @cached_property
    def _streams(self) -> list[Series]:
        made_up = normal_streams(self.settings.generated_streams, self._random(1))
        return [*made_up, *usable(self.starts, 2 * WARM_UP)]

    @cached_property
    def forecasting(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """Examples to learn from and to stop on. The inputs hold injected anomalies and the
        target does not, so the forecast learns to stay with what is normal.
        """
        random, parts = self._random(2), []
        for clean in self._streams:
            spacing = min(len(clean.values), 300)
            context = Context(inject(clean, WARM_UP, spacing, random)[0], self._window)
            arrays = context.inputs | {"target": context.scaled(clean.values).astype(np.float32)}
            chosen = _sample(len(context), random)
            parts.append({name: array[chosen] for name, array in arrays.items()})
        held_out = parts[: self.settings.generated_streams : 11]
        del parts[: self.settings.generated_streams : 11]
        return _joined(parts), _joined(held_out)

    @cached_property
    def shapes(self) -> Floats:
        """The learned baselines' examples of normal readings, in random order."""
        random = self._random(3)
        contexts = (Context(series, self._window) for series in self._streams)
        return random.permutation(np.vstack([c.shape[_sample(len(c), random)] for c in contexts]))

    @property
    def _window(self) -> int:
        return self.settings.network.window


def _sample(count: int, random: Generator) -> NDArray[np.int_]:
    return random.permutation(np.arange(WARM_UP, count))[:_PER_STREAM]


def _joined(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
