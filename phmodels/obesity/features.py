"""The feature table. A row for year t is built from years before t alone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from data_contracts.brfss import OBESITY
from data_contracts.errors import InputError
from data_contracts.obesity import FEATURES, HORIZONS, INDICATORS
from phmodels.obesity.panel import Panel
from phmodels.obesity.pooling import AHEAD, Multilevel, Priors, ridge

QUESTIONS = (OBESITY, *INDICATORS.values())


def observed(history: pd.DataFrame, question: str = OBESITY) -> pd.DataFrame:
    return history[(history["question_id"] == question) & history["value"].notna()]


def feature_years(history: pd.DataFrame) -> range:
    """Every year that has an earlier observation, up to the first one not yet published."""
    years = observed(history)["year"]
    if years.empty:
        raise InputError(f"The table has no obesity values (question {OBESITY}).")
    return range(years.min() + 1, years.max() + 2)


def fit_priors(history: pd.DataFrame) -> Priors:
    rows = observed(history)
    return Multilevel(Panel.of(rows, rows["year"].max())).fit()


def build_features(
    history: pd.DataFrame, years: Iterable[int], priors: Priors | None = None
) -> pd.DataFrame:
    """A row for each of `years` and each series observed before it.

    Without `priors`, the multilevel model's are learned anew for each year from the years before.
    """
    history = history[history["value"].notna()]
    frames = [_one_year(history[history["year"] < year], year, priors) for year in years]
    return pd.concat(frames, ignore_index=True)


def _one_year(past: pd.DataFrame, year: int, priors: Priors | None) -> pd.DataFrame:
    rows = observed(past)
    features = _lags(rows, year).join(_pooled(Panel.of(rows, year - 1), priors or fit_priors(past)))
    for name, question in INDICATORS.items():
        if len(indicator := observed(past, question)):
            features = features.join(_indicator(Panel.of(indicator, year - 1), name))
    features = features.reset_index().assign(question_id=OBESITY, year=year)
    return features.reindex(columns=FEATURES.names)


def _lags(rows: pd.DataFrame, year: int) -> pd.DataFrame:
    series = rows.set_index(["location", "stratum_id", "year"])
    values = series["value"].unstack()
    lag = values.reindex(columns=range(year - 1, year - 6, -1)).set_axis(range(1, 6), axis=1)
    latest = series[(rows["year"] == year - 1).to_numpy()].droplevel("year").reindex(lag.index)
    return pd.DataFrame(
        {
            "lag_1": lag[1],
            "lag_2": lag[2],
            "diff_1": lag[1] - lag[2],
            "diff_2": lag[1] - 2 * lag[2] + lag[3],
            "mean_3": lag[[1, 2, 3]].mean(axis=1),
            "mean_5": lag.mean(axis=1),
            "sample_size": latest["sample_size"].astype(float),
            "interval_width": latest["ci_high"] - latest["ci_low"],
            "last_value": values.ffill(axis=1).iloc[:, -1],
        }
    )


def _pooled(panel: Panel, priors: Priors) -> pd.DataFrame:
    forecast, spread = Multilevel(panel).forecast(priors)
    arrays = {"ridge": ridge(panel)[..., -AHEAD:], "multilevel": forecast, "spread": spread}
    columns = {
        f"{name}_{horizon}": array[..., horizon - 1].ravel()
        for name, array in arrays.items()
        for horizon in HORIZONS
    }
    return pd.DataFrame(columns, panel.series)


def _indicator(panel: Panel, name: str) -> pd.DataFrame:
    """The same people answer every question, so another's surprises tell of obesity's noise."""
    fit = ridge(panel)[..., -AHEAD - 1]
    by_stratum = fit - fit.mean(axis=0)
    columns = {
        f"{name}_surprise": np.ravel(panel.value[..., -1] - fit),
        f"{name}_excess": np.ravel(by_stratum - by_stratum.mean(axis=1, keepdims=True)),
    }
    return pd.DataFrame(columns, panel.series)
