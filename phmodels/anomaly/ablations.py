"""The models of a study: every candidate, and the paper's with one thing changed."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from phmodels.anomaly.baselines import BASELINES
from phmodels.anomaly.candidates import PAPER
from phmodels.anomaly.detector import LstmTransformer
from phmodels.anomaly.features import Context
from phmodels.anomaly.lessons import Lessons
from phmodels.anomaly.model import StreamModel
from phmodels.anomaly.series import Floats, Series
from phmodels.anomaly.settings import AnomalySettings

Forecast = Callable[[Context], tuple[Floats, Floats]]

SEEDS = 3
RETRAINED: dict[str, dict[str, Any]] = {
    "no-lstm": {"network": {"lstm": False}},
    "no-transformer": {"network": {"transformer": False}},
}
SAME_WEIGHTS: dict[str, dict[str, Any]] = {
    "no-forecast": {"evidence": {"forecast": False, "level": True}},
    "no-level": {"evidence": {"forecast": True, "level": False}},
    "no-runs": {"evidence": {"runs": [1]}},
    "no-own-tails": {"evidence": {"own_tails": False}},
    "no-cooldown": {"cooldown_hours": 0},
}


def variants(
    starts: Sequence[Series], settings: AnomalySettings
) -> Iterator[tuple[str, StreamModel]]:
    """The first seed's candidates are those that a refresh fits."""
    for seed in range(settings.training.seed, settings.training.seed + SEEDS):
        seeded = changed(settings, {"training": {"seed": seed}})
        lessons = Lessons(starts, seeded)
        whole = LstmTransformer(seeded)
        whole.fit(lessons)
        forecast = cache(whole.forecast)
        yield PAPER, StreamModel.calibrated(PAPER, _Borrowing(seeded, forecast), lessons)
        for name in BASELINES:
            yield name, StreamModel.fit(name, lessons)
        for name, change in RETRAINED.items():
            detector = LstmTransformer(changed(seeded, change))
            detector.fit(lessons)
            yield name, StreamModel.calibrated(PAPER, detector, lessons)
        for name, change in SAME_WEIGHTS.items():
            detector = _Borrowing(changed(seeded, change), forecast)
            yield name, StreamModel.calibrated(PAPER, detector, lessons)


class _Borrowing(LstmTransformer):
    """Variants with the same weights share their forecasts, which are most of the work."""

    def __init__(self, settings: AnomalySettings, forecast: Forecast) -> None:
        super().__init__(settings)
        self.borrowed = forecast

    def forecast(self, context: Context) -> tuple[Floats, Floats]:
        return self.borrowed(context)


def changed(settings: AnomalySettings, change: dict[str, Any]) -> AnomalySettings:
    tree = settings.model_dump()
    for name, value in change.items():
        tree[name] = tree[name] | value if isinstance(value, dict) else value
    return AnomalySettings.model_validate(tree)
