"""The facts of the study's report; its words are in `obesity_study.html.jinja`."""

from typing import Any

import pandas as pd

from phmodels.obesity.candidates import NAIVE, PAPER
from phmodels.obesity.experiments import NOISE, SCORES
from phmodels.obesity.paper import SIX, TEN
from pipelines.obesity.domain import MODEL, OBESITY, STUDY
from pipelines.reports.page import write_page
from pipelines.step import Result, Step
from pipelines.studies.statistics import over_seeds, paired

Table = dict[Any, dict[Any, Any]]
"""Rows by name, for the template."""

ABLATION = ["transformer", "+jth", "+sta", PAPER]
_SIDE_BY_SIDE = {
    "Sampling noise alone": ("noise", NOISE),
    "Last value": ("pooled", NAIVE),
    "JTH + STA on pooled forecasts, trained on all locations": ("pooled", PAPER),
    "JTH + STA on pooled forecasts, trained on the ten": ("transfer", PAPER),
    "JTH + STA on the paper's features, trained on the ten": ("direct", PAPER),
    "The paper's preset, a model per state": ("preset", "published"),
    "The preset, scored on its own cleaned values": ("preset", "cleaned"),
    "Leaking: the preset": ("preset, leaking", "published"),
    "Leaking: the preset, scored on its own cleaned values": ("preset, leaking", "cleaned"),
    "Leaking: JTH + STA on the paper's features": ("direct, leaking", PAPER),
    "Leaking: a linear fit": ("direct, leaking", "linear"),
}


def write_study(step: Step, scores: pd.DataFrame, parts: dict[int, str], seconds: float) -> Result:
    """`scores` has a row for each experiment, method, seed and scope."""
    of = dict(list(scores.groupby("experiment")))
    pooled, side_by_side = of["pooled"], _side_by_side(scores)
    board = _means(pooled, "all").sort_values("mae")
    with step.experiment(MODEL, "study", step.settings.obesity.model_dump()) as run:
        run.compare(board.dropna(axis=1))
    write_page(
        step,
        OBESITY,
        STUDY,
        paper=PAPER,
        years={part: [year for year in parts if parts[year] == part] for part in parts.values()},
        seeds=scores["seed"].nunique(),
        minutes=seconds / 60,
        noise=_means(of["noise"], "all").iloc[0],
        baselines=_compared(pooled[~pooled["method"].isin(ABLATION[:-1])], "all"),
        ablation=_compared(pooled[pooled["method"].isin(ABLATION)], "all"),
        sizes=_means(of["sizes"], "all").to_dict("index"),
        full_size=_means(of["full size"], "all").to_dict("index"),
        by_location=_by_location(pooled),
        direct=_compared(of["direct"], "ten") if "direct" in of else None,
        ten=_in_states(side_by_side, "ten", TEN),
        six=_in_states(side_by_side, "six", SIX),
    )
    shown = board[["mae", "mae_margin", *SCORES[1:]]].dropna(axis=1).round(3).reset_index()
    path = step.home.report(STUDY.name, step.dataset)
    return Result(summary=f"Report: {path}", scores=shown.to_dict("records"))


def _means(rows: pd.DataFrame, scope: str) -> pd.DataFrame:
    return over_seeds(rows[rows["scope"] == scope], ["method"], [*SCORES, "n"])


def _locations(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["scope"].str.isupper()]


def _compared(rows: pd.DataFrame, scope: str) -> Table:
    """Each method's scores, and paired tests against JTH + STA over seeds and over locations."""
    table, whole = _means(rows, scope).sort_values("mae"), rows[rows["scope"] == scope]
    for score in SCORES:
        table[f"{score}_p"] = paired(whole, score, PAPER)["p"]
    states = rows[rows["scope"].isin(TEN)] if scope == "ten" else _locations(rows)
    by_location = paired(states, "mae", PAPER, pairs=["scope"])
    return table.join(by_location.add_prefix("location_")).to_dict("index")


def _by_location(rows: pd.DataFrame) -> Table:
    errors = _locations(rows).groupby(["scope", "method"], sort=False)["mae"].mean()
    return errors.unstack(sort=False).sort_index().to_dict("index")


def _side_by_side(scores: pd.DataFrame) -> pd.DataFrame:
    ways = pd.DataFrame(
        [(*key, name) for name, key in _SIDE_BY_SIDE.items()],
        columns=["experiment", "method", "way"],
    )
    rows = ways.merge(scores)
    return rows.assign(method=rows["way"])


def _in_states(rows: pd.DataFrame, scope: str, states: tuple[str, ...]) -> Table:
    """Each way's scores on a group of states, and under `states` its MAE in each of them."""
    each = {state: _means(rows, state)["mae"] for state in states}
    return {
        way: scores | {"states": {state: errors.get(way) for state, errors in each.items()}}
        for way, scores in _means(rows, scope).to_dict("index").items()
    }
