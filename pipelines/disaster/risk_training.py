"""Running the risk backtest, and entering its candidates for the registry."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from data_contracts.disaster import OUTCOMES, RISK_BACKTEST
from phmodels.disaster.candidates import RISK_CANDIDATES, RISK_NAIVE
from phmodels.disaster.risk_backtest import (
    LEAST_OF_EACH,
    RECALL,
    calibrated,
    folds,
    leaderboard,
    score_fold,
    validation_losses,
)
from phmodels.disaster.risk_model import RiskModel
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import DisasterSettings, Severity
from pipelines.disaster import registering
from pipelines.disaster.domain import RISK_MODEL
from pipelines.progress import log, track
from pipelines.registry.contest import Contest
from pipelines.step import Result, Step

_CHECK = "beats_base_rate"
_NEEDS = f"{LEAST_OF_EACH} severe and {LEAST_OF_EACH} other settled outcomes before its test period"


def scenes_of(step: Step, settings: DisasterSettings) -> dict[str, Scene]:
    sources = registering.events_with(step, OUTCOMES)
    return {name: Scene(events, settings.network.neighbours) for name, events in sources.items()}


def backtest(
    scenes: Mapping[str, Scene], settings: DisasterSettings, with_test: bool = True
) -> pd.DataFrame | None:
    """None if no source has enough outcomes."""
    work = [(scene, fold) for scene in scenes.values() for fold in folds(scene, settings)]
    work = [(scene, fold) for scene, fold in work if with_test or fold.part != "test"]
    scored = [score_fold(scene, fold, settings) for scene, fold in track(work, "Backtest")]
    return calibrated(scored) if scored else None


def run_backtest(step: Step) -> Result:
    scenes = scenes_of(step, step.settings.disaster)
    if (rows := backtest(scenes, step.settings.disaster)) is None:
        why = f"No source has {_NEEDS}. FEMA's are in the file FemaWebDisasterSummaries."
        return registering.nothing_tested(step, RISK_BACKTEST, _CHECK, why)
    for source in sorted(scenes.keys() - set(rows["source"])):
        log.warning("disaster-risk leaves out %s, which lacks %s.", source, _NEEDS)
    step.tables.replace(RISK_BACKTEST, rows)
    board, losses = leaderboard(rows), validation_losses(rows)
    best = min(losses, key=losses.__getitem__)
    own, naive = (_of(board, name) for name in (best, RISK_NAIVE))
    scores = _test_scores(own)
    return Result(
        summary=f"{best} leads on validation; {scores}",
        figures={f"test_ap_{source}": ap for source, ap in own["ap"].dropna().items()},
        scores=board.round(3).reset_index().to_dict("records"),
        checks={_CHECK: registering.beats(own["brier"], naive["brier"], "the base rate")},
        mlflow=registering.record_backtest(step, RISK_MODEL, board),
    )


def contest(step: Step) -> Contest:
    """The model is fitted with the settings that were backtested, whatever this run's are."""
    tested = step.last(RISK_BACKTEST).settings
    severity = Severity.model_validate(step.last(OUTCOMES).settings)
    settings, rows = DisasterSettings.model_validate(tested), step.tables.read(RISK_BACKTEST)
    board = leaderboard(rows)

    def rerun(candidate: str, theirs: dict[str, Any]) -> float:
        rival = registering.rival_settings(settings, theirs)
        again = backtest(scenes_of(step, rival), rival, with_test=False)
        return float("inf") if again is None else validation_losses(again)[candidate]

    return Contest(
        spec=RISK_MODEL,
        scores=registering.by_candidate(board),
        losses=validation_losses(rows),
        naive=RISK_NAIVE,
        settings=tested,
        fit=lambda names: RiskModel.fit(names, scenes_of(step, settings), rows, settings),
        rerun=rerun,
        about=partial(_about, board, severity),
        tags=registering.tags(step, rows["source"]) | {"severe": json.dumps(meanings(severity))},
        task=meanings(severity),
    )


def meanings(severity: Severity) -> dict[str, str]:
    """What severe means for each source."""
    return {
        "fema": f"federal cost of ${severity.cost:,.0f} or more",
        "emdat": f"{severity.deaths:,.0f} deaths or {severity.affected:,.0f} affected, or more",
        "usgs": f"a shock of magnitude {severity.follower:g} or more follows within "
        f"{severity.follower_km:g} km and {severity.follower_days:g} days",
    }


def _of(board: pd.DataFrame, candidate: str) -> pd.DataFrame:
    return pd.DataFrame(board.xs(candidate, level="candidate"))


def _test_scores(own: pd.DataFrame) -> str:
    return "; ".join(
        f"{source} test AP {row['ap']:.3f}, precision {row['precision']:.2f} at recall {RECALL}"
        for source, row in own.iterrows()
    )


def _about(board: pd.DataFrame, severity: Severity, candidate: str) -> str:
    own = _of(board, candidate)
    severe = "; ".join(f"{source}, {meanings(severity)[source]}" for source in own.index)
    return f"""
Ranks events by the chance that they turn out severe: {severe}.

**Method:** `{candidate}`. {RISK_CANDIDATES[candidate]}. {_test_scores(own)}.

**History needed:** the source's earlier events, marked `is_history`: three years or the last 1,536.
With none, an event is scored as isolated. `since` scores only later rows. `policy` (JSON) moves
`priority` alone.

**Limits:** it ranks recorded events, and is no warning system. Not endorsed by FEMA.
"""
