"""The models of a study: every candidate, and the paper's with one thing changed."""

from collections.abc import Iterator, Sequence
from typing import Any

from phmodels.anomaly.candidates import CANDIDATES, PAPER
from phmodels.anomaly.detector import LstmTransformer
from phmodels.anomaly.lessons import Lessons
from phmodels.anomaly.model import StreamModel
from phmodels.anomaly.series import Series
from phmodels.anomaly.settings import AnomalySettings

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
        models = {name: StreamModel.fit(name, lessons) for name in CANDIDATES}
        yield from models.items()
        for name, change in (RETRAINED | SAME_WEIGHTS).items():
            detector, whole = LstmTransformer(changed(seeded, change)), models[PAPER].detector
            if name in SAME_WEIGHTS and isinstance(whole, LstmTransformer):
                detector.network = whole.network
            else:
                detector.fit(lessons)
            yield name, StreamModel.calibrated(PAPER, detector, lessons)


def changed(settings: AnomalySettings, change: dict[str, Any]) -> AnomalySettings:
    tree = settings.model_dump()
    for name, value in change.items():
        tree[name] = tree[name] | value if isinstance(value, dict) else value
    return AnomalySettings.model_validate(tree)
