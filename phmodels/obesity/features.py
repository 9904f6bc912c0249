"""The feature table. A row for year t is built from years before t alone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from data_contracts.brfss import OBESITY, TOTAL
from data_contracts.obesity import FEATURES, HORIZONS, INDICATORS, ROTATING
from phmodels.obesity.panel import Panel
from phmodels.obesity.pooling import AHEAD, Multilevel, Priors, ridge
from phmodels.obesity.years import observed


def fit_priors(history: pd.DataFrame, question: str = OBESITY) -> Priors:
    rows = observed(history, question)
    return Multilevel(Panel.of(rows, rows["year"].max())).fit()


def build_features(
    history: pd.DataFrame,
    years: Iterable[int],
    priors: Priors | None = None,
    question: str = OBESITY,
) -> pd.DataFrame:
    """A row for each of `years` and each series observed before it.

    Without `priors`, the multilevel model's are learned anew for each year from the years before.
    """
    history = history[history["value"].notna()]
    frames = [_one_year(history[history["year"] < y], y, priors, question) for y in years]
    return pd.concat(frames, ignore_index=True)


def _one_year(past: pd.DataFrame, year: int, priors: Priors | None, question: str) -> pd.DataFrame:
    rows = observed(past, question)
    pooled = _pooled(Panel.of(rows, year - 1), priors or fit_priors(past, question))
    features = lags(rows, year).join(pooled)
    for name, other in (INDICATORS | ROTATING).items() if question == OBESITY else ():
        indicator = observed(past, other)
        if len(indicator) and (name in INDICATORS or indicator["year"].max() == year - 1):
            features = features.join(_indicator(Panel.of(indicator, year - 1), name))
    features = features.reset_index().assign(question_id=question, year=year)
    return features.reindex(columns=FEATURES.names)


def lags(rows: pd.DataFrame, year: int) -> pd.DataFrame:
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
    forecast, spread, fit = Multilevel(panel).forecast(priors)
    arrays = {"ridge": ridge(panel)[..., -AHEAD:], "multilevel": forecast, "spread": spread}
    columns = {
        f"{name}_{horizon}": array[..., horizon - 1].ravel()
        for name, array in arrays.items()
        for horizon in HORIZONS
    }
    return pd.DataFrame(columns | _effects(panel, fit), panel.series)


def _effects(panel: Panel, fit: np.ndarray) -> dict[str, np.ndarray]:
    """The newest year's fit, [locations, strata], as four parts that add up to it."""
    states = fit[panel.in_pool] if panel.in_pool.any() else fit
    adults = [panel.strata.index(TOTAL)] if TOTAL in panel.strata else range(len(panel.strata))
    typical = states[:, adults].mean()
    group, location = states.mean(0) - typical, fit[:, adults].mean(1, keepdims=True) - typical
    parts = {
        "typical": typical,
        "group_effect": group,
        "location_effect": location,
        "series_effect": fit - typical - group - location,
    }
    return {name: np.broadcast_to(part, fit.shape).ravel() for name, part in parts.items()}


def _indicator(panel: Panel, name: str) -> pd.DataFrame:
    """The same people answer every question, so another's surprises tell of obesity's noise."""
    fit = ridge(panel)[..., -AHEAD - 1]
    by_stratum = fit - fit.mean(axis=0)
    columns = {
        f"{name}_surprise": np.ravel(panel.value[..., -1] - fit),
        f"{name}_excess": np.ravel(by_stratum - by_stratum.mean(axis=1, keepdims=True)),
    }
    return pd.DataFrame(columns, panel.series)
