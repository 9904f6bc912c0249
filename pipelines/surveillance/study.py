"""`phflow study surveillance`: the baselines, damaged inputs, ablations and encoders."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from data_contracts.errors import InputError
from data_contracts.surveillance import EDGES, ILI_VISITS, OBSERVATIONS
from phmodels.forecasting.scores import over_horizons
from phmodels.surveillance import experiments
from phmodels.surveillance.candidates import CANDIDATES, PAPER
from phmodels.surveillance.experiments import ABLATIONS, DAMAGE, ENCODERS, Experiments
from phmodels.surveillance.settings import SurveillanceSettings
from pipelines.domain import ReportSpec
from pipelines.reports.page import write_page
from pipelines.settings import merge
from pipelines.step import Result, Step
from pipelines.studies.runner import SEEDS, Study, Trial
from pipelines.studies.statistics import over_seeds, paired
from pipelines.surveillance.domain import MODEL, SURVEILLANCE

STUDY = ReportSpec("surveillance_study")
_HORIZONS = (1, 3, 5, 10, 15)
_UNDAMAGED = {"corruption": {"gaps": 0, "spikes": 0}}


def run(step: Step, sources: dict[str, str]) -> Result:
    if sources or not step.tables.contents(OBSERVATIONS).rows:
        raise InputError("This study reads the home's tables. Load data with `phflow refresh`.")
    lab = Experiments(step.tables.read(OBSERVATIONS), step.tables.read(EDGES))
    inputs = [step.tables.contents(table).digest for table in (OBSERVATIONS, EDGES)]
    study = Study(step.tables, SURVEILLANCE.name, inputs, experiments.__name__)
    settings = step.settings.surveillance.model_dump()
    is_benchmark = lab.benchmark is not None

    methods = study.run(list(_methods(lab, settings)))
    robustness = study.run(list(_robustness(lab, settings)))
    variants = study.run(list(_variants(lab, settings)))
    board = _by_horizon(methods, ["setup", "candidate"])
    tables = {
        "methods": board,
        "robustness": _extra_error(robustness),
        "variants": _against_whole(variants),
    }
    with step.experiment(MODEL, "study", settings) as mlflow_run:
        mlflow_run.compare(board.set_axis(board.index.map(", ".join)))
    records = {name: table.reset_index().to_dict("records") for name, table in tables.items()}
    page = write_page(step, SURVEILLANCE, STUDY, is_benchmark=is_benchmark, **records)
    scope = "the US-states benchmark" if is_benchmark else "the whole panel"
    return Result(
        summary=f"Test RMSE on {scope}, the mean of {len(SEEDS)} seeds. Ablations, encoders and "
        f"damaged inputs are in {step.home.root / page.summary}",
        scores=board.round(3).reset_index().to_dict("records"),
    )


def _seeds(
    labels: dict[str, str], work: Callable[[SurveillanceSettings], pd.DataFrame], *trees: Any
) -> Iterator[Trial]:
    for seed in SEEDS:
        settings = SurveillanceSettings.model_validate(merge(*trees, {"training": {"seed": seed}}))
        yield Trial(labels | {"seed": seed}, partial(work, settings), settings.model_dump())


def _lead_alone(lab: Experiments, settings: dict[str, Any]) -> dict[str, Any]:
    """The published models read ILITOTAL and nothing else."""
    return settings if lab.benchmark is None else settings | {"indicators": [ILI_VISITS]}


def _methods(lab: Experiments, settings: dict[str, Any]) -> Iterator[Trial]:
    for window in dict.fromkeys([experiments.PUBLISHED_WINDOW, settings["window"]]):
        for refit in (False, True):
            setup = f"window {window}" + ", refitted" * refit
            work = partial(lab.scores, candidates=list(CANDIDATES), refit=refit)
            yield from _seeds(
                {"setup": setup}, work, _lead_alone(lab, settings), {"window": window}
            )


def _robustness(lab: Experiments, settings: dict[str, Any]) -> Iterator[Trial]:
    trainings = {"none": _UNDAMAGED} | {
        n: {"corruption": c.model_dump()} for n, c in DAMAGE.items()
    }
    for damage, training in trainings.items():
        for method, network in (("ACAM", {}), ("no ACAM", experiments.WITHOUT_ACAM)):
            labels = {"damage": damage, "method": method}
            yield from _seeds(labels, lab.robustness, _lead_alone(lab, settings), training, network)


def _variants(lab: Experiments, settings: dict[str, Any]) -> Iterator[Trial]:
    """These read every indicator, or cross-feature attention would have nothing to attend to."""
    work = partial(lab.scores, candidates=[PAPER])
    for method, changes in {PAPER: {}, **ABLATIONS, **ENCODERS}.items():
        yield from _seeds({"method": method}, work, settings, changes)


def _pooled(rows: pd.DataFrame, by: list[str], score: str) -> pd.Series:
    """An RMSE for each horizon → one for all of them."""
    return (rows[score] ** 2).groupby([rows[name] for name in by], sort=False).mean() ** 0.5


def _by_horizon(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Means over seeds: the validation loss, and test RMSE at some horizons."""
    validation, test = (rows[rows["part"] == part] for part in ("validation", "test"))
    columns = {
        "validation": over_horizons(
            validation.set_index([*by, "seed", "horizon"])["rmse"].unstack(sort=False)
        ),
        **{
            f"{horizon} ahead": own.set_index([*by, "seed"])["rmse"]
            for horizon, own in test[test["horizon"].isin(_HORIZONS)].groupby("horizon")
        },
        "test": _pooled(test, [*by, "seed"], "rmse"),
        "coverage": test.groupby([*by, "seed"], sort=False)["coverage"].mean(),
    }
    means = over_seeds(pd.DataFrame(columns).reset_index(), by, list(columns))
    return means[[*columns, "test_margin"]]


def _against_whole(rows: pd.DataFrame) -> pd.DataFrame:
    test = _pooled(rows[rows["part"] == "test"], ["method", "seed"], "rmse").reset_index()
    tests = paired(test, "rmse", against=PAPER)[["difference", "margin", "p_holm"]]
    return _by_horizon(rows, ["method"]).drop(columns=["coverage", "test_margin"]).join(tests)


def _extra_error(rows: pd.DataFrame) -> pd.DataFrame:
    """Each network's RMSE under damage, and its excess over two ways of having none.

    `extra` is over the network trained and tested without damage. `extra_as_trained` is over the
    very same weights on intact inputs, which flatters a network that has learned to ignore them.
    """
    by = ["damage", "method", "seed"]
    pooled = pd.concat([_pooled(rows, by, score) for score in ("intact", "damaged")], axis=1)
    shown = rows[rows["horizon"].isin(_HORIZONS)].astype({"horizon": str})
    both = pd.concat([shown, pooled.reset_index().assign(horizon="all")])
    keys = ["damage", "horizon", "method"]
    means = both.groupby(keys, sort=False)[["intact", "damaged"]].mean()
    table = means.drop("none", level=0).join(
        means["intact"].xs("none", level=0).rename("undamaged")
    )
    table = table.reorder_levels(keys).sort_index(level=0, sort_remaining=False)
    return table[["undamaged", "damaged"]].assign(
        extra=table["damaged"] - table["undamaged"],
        extra_as_trained=table["damaged"] - table["intact"],
    )
