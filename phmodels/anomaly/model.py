"""The registered `stream-anomaly` model."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError

from data_contracts.anomaly import SCORE, STREAMS
from data_contracts.contract import Contract
from data_contracts.errors import InputError
from phmodels.anomaly.alerts import COOLDOWN_READINGS, Rarity, allowed_rate
from phmodels.anomaly.candidates import PAPER
from phmodels.anomaly.detector import Detector, LstmTransformer
from phmodels.anomaly.evidence import GUARD
from phmodels.anomaly.features import LOOKBACK, Context
from phmodels.anomaly.lessons import WARM_UP, Lessons
from phmodels.anomaly.reasons import explain
from phmodels.anomaly.series import as_series, by_stream
from phmodels.anomaly.settings import Alerts, AnomalySettings
from phmodels.anomaly.since import parse_since
from phmodels.settings import describe_faults
from phmodels.training import OnEpoch

_PIECE = 100_000
"""A long stream is scored in pieces of this many readings, which bounds the memory used."""


def history_needed(settings: AnomalySettings) -> int:
    """No score depends on a reading further back than this."""
    evidence = settings.evidence
    return LOOKBACK + evidence.memory + GUARD + 2 * max(evidence.runs) + COOLDOWN_READINGS


def new_detector(candidate: str, settings: AnomalySettings) -> Detector:
    if candidate == PAPER:
        return LstmTransformer(settings)
    from phmodels.anomaly.baselines import BASELINES  # scikit-learn is slow to import

    return BASELINES[candidate](settings)


@dataclass
class StreamModel:
    """A fitted detector. It keeps nothing of any stream, so it serves new ones as well."""

    request: ClassVar[Contract] = STREAMS
    reply: ClassVar[Contract] = SCORE

    candidate: str
    detector: Detector
    rarity: Rarity

    @property
    def settings(self) -> AnomalySettings:
        return self.detector.settings

    @property
    def params(self) -> dict[str, Any]:
        return {"since": "", **self.settings.alerts.model_dump()}

    @property
    def requirements(self) -> tuple[str, ...]:
        baselines = () if self.candidate == PAPER else ("scikit-learn", "skops")
        return ("safetensors", "scipy", "torch", *baselines)

    @classmethod
    def fit(cls, candidate: str, lessons: Lessons, on_epoch: OnEpoch | None = None) -> Self:
        detector = new_detector(candidate, lessons.settings)
        detector.fit(lessons, on_epoch)
        return cls.calibrated(candidate, detector, lessons)

    @classmethod
    def calibrated(cls, candidate: str, detector: Detector, lessons: Lessons) -> Self:
        settings, normal = detector.settings, lessons.normal
        strengths = [detector.judge(c, settings.alerts.direction).strength for c in normal]
        return cls(candidate, detector, Rarity.fit(normal, strengths, settings.cooldown_hours))

    def judge(self, context: Context, budget: Alerts) -> pd.DataFrame:
        """The reply's own columns for every reading of one stream."""
        finding = self.detector.judge(context, budget.direction)
        threshold = -np.log10(allowed_rate(context, budget))
        score, alert = self.rarity.scores(context, finding.strength, threshold)
        low = finding.expected - finding.margin
        judged = pd.DataFrame(
            {
                "expected": finding.expected,
                "low": np.where(context.unsigned, low.clip(0), low),
                "high": finding.expected + finding.margin,
                "score": score,
                "threshold": threshold,
                "alert": alert,
            }
        )
        judged.loc[: WARM_UP - 1, ["expected", "low", "high"]] = np.nan
        return judged.assign(reasons=explain(context, finding, judged))

    def predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        since, budget = parse_since(params["since"]), _budget(params)
        replies, longest = [], 0
        for name, own in by_stream(rows):
            longest = max(longest, len(own))
            known = int((own["time"] <= since(name)).sum())
            for start in range(known, len(own), _PIECE):
                first = max(start - history_needed(self.settings), 0)
                piece = own.iloc[first : start + _PIECE].reset_index(drop=True)
                judged = self.judge(Context(as_series(piece), self.settings.network.window), budget)
                replies.append(piece.join(judged).iloc[start - first :])
        if longest <= WARM_UP:
            raise InputError(
                f"Too little history: a reading is judged once {WARM_UP} come before it, and the "
                f"longest stream has {longest}. Send the earlier readings too, and set `since`."
            )
        return pd.concat(replies) if replies else SCORE.empty()

    def example(self) -> pd.DataFrame:
        visits = [41, 38, 44, 40, 39, 43, 37, 42, 40, 39, 41, 95]
        days = pd.date_range("2024-01-01", periods=len(visits))
        return pd.DataFrame({"stream": "visits", "time": days, "value": np.array(visits, float)})

    def save(self, folder: Path) -> None:
        facts = {
            "candidate": self.candidate,
            "settings": self.settings.model_dump(),
            "rarity": asdict(self.rarity),
        }
        (folder / "model.json").write_text(json.dumps(facts, indent=2))
        self.detector.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / "model.json").read_text())
        settings = AnomalySettings.model_validate(facts["settings"])
        detector = new_detector(facts["candidate"], settings)
        detector.load(folder)
        return cls(facts["candidate"], detector, Rarity(**facts["rarity"]))


def _budget(params: dict[str, Any]) -> Alerts:
    try:
        return Alerts.model_validate({name: params[name] for name in Alerts.model_fields})
    except ValidationError as error:
        raise InputError(f"Wrong parameter. {describe_faults(error)}.") from None
