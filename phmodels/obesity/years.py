"""Which years a table holds, and which of them forecasts start from and are scored on."""

import pandas as pd

from data_contracts.brfss import OBESITY
from data_contracts.errors import InputError
from data_contracts.obesity import SERIES
from data_contracts.places import NATION
from phmodels.obesity.settings import ObesitySettings

_WARM_UP = 3
MIN_YEARS, MIN_VALUES_A_YEAR = _WARM_UP + 2, 2


def observed(history: pd.DataFrame, question: str = OBESITY) -> pd.DataFrame:
    return history[(history["question_id"] == question) & history["value"].notna()]


def surveyed(rows: pd.DataFrame) -> pd.DataFrame:
    """One question's observed rows, less any newest years with under half the usual number.

    A few early or mistyped rows are not a new release of the survey.
    """
    counts = rows["year"].value_counts().sort_index()
    thin = counts < counts.shift().rolling(5, min_periods=1).median() / 2
    return rows[rows["year"] <= counts.index[~thin].max()]


def origins(rows: pd.DataFrame) -> pd.DataFrame:
    """Each series' last known `year`: the newest surveyed, or a later one that it has itself."""
    newest = rows.groupby(list(SERIES))["year"].max()
    return newest.clip(lower=surveyed(rows)["year"].max()).reset_index()


def feature_years(history: pd.DataFrame) -> range:
    """Every year that has an earlier observation, up to the first one not yet published."""
    years = surveyed(observed(history))["year"]
    if years.empty:
        raise InputError(f"The table has no obesity values (question {OBESITY}).")
    return range(years.min() + 1, years.max() + 2)


def scored(history: pd.DataFrame, question: str = OBESITY) -> pd.DataFrame:
    """The values that are learned from and scored. The nation would count everyone twice."""
    rows = surveyed(observed(history, question))
    return rows[rows["location"] != NATION]


def split_years(history: pd.DataFrame, settings: ObesitySettings) -> dict[int, str]:
    """The years to backtest, each with its part. Both parts shrink when the history is short."""
    counts = scored(history)["year"].value_counts()
    years = sorted(counts[counts >= MIN_VALUES_A_YEAR].index)
    if len(years) < MIN_YEARS:
        raise InputError(
            f"Training needs state estimates of obesity (Q036) for at least {MIN_YEARS} years, "
            f"with {MIN_VALUES_A_YEAR} or more values in each; the table has {len(years)} such."
        )
    usable = years[_WARM_UP:]
    tests = min(settings.test_years, max(len(usable) // 2, len(usable) - settings.validation_years))
    validation = usable[:-tests][-settings.validation_years :]
    return dict.fromkeys(validation, "validation") | dict.fromkeys(usable[-tests:], "test")
