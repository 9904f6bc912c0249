"""The backtests: each year is forecast by models fitted on the years before it."""

from collections.abc import Iterable

import pandas as pd

from data_contracts.brfss import OBESITY
from data_contracts.obesity import BACKTEST
from phmodels.forecasting.backtest import Fold, backtest
from phmodels.obesity.candidates import CANDIDATES, NAIVE, POOLED, TASK
from phmodels.obesity.features import build_features, fit_priors
from phmodels.obesity.forecasting import Forecasters
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.years import scored


def backtest_years(
    forecasters: Forecasters, parts: dict[int, str], years: Iterable[int]
) -> pd.DataFrame:
    """Forecast each of `years` and the two after it, knowing only the years before."""
    folds = (Fold([year - 1]) for year in years)
    return backtest(TASK, forecasters, forecasters.values, parts, folds)


def other_questions(history: pd.DataFrame) -> list[str]:
    return sorted(set(history.dropna(subset="value")["question_id"]) - {OBESITY})


def backtest_question(history: pd.DataFrame, question: str) -> pd.DataFrame:
    """The later half of another question's years, each forecast from the one published before.

    Nothing is chosen on these, so all are test years. The priors are learned once, before them.
    """
    history, values = history[history["question_id"] == question], scored(history, question)
    years = sorted(values["year"].unique())
    if len(years) < 2:
        return BACKTEST.empty()
    origins = years[len(years) // 2 - 1 : -1]
    priors = fit_priors(history[history["year"] <= origins[0]], question)
    features = build_features(history, [year + 1 for year in origins], priors, question)
    candidates = {name: CANDIDATES[name] for name in (NAIVE, POOLED)}
    forecasters = Forecasters(candidates, features, values, ObesitySettings())
    return backtest_years(forecasters, dict.fromkeys(years, "test"), [y + 1 for y in origins])
