"""The paper's own way (§4.1, §5.1): its features, the value itself as target, and no pooling."""

from typing import Self

import numpy as np
import pandas as pd

from data_contracts.brfss import OBESITY, STRATUM_IDS
from data_contracts.obesity import SERIES
from phmodels.obesity.features import lags
from phmodels.obesity.network_learner import NetworkLearner, Shape
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.windows import OWN, Lessons, Windows, shifted, stacked, stratum_codes

TEN = ("AK", "AL", "AR", "AZ", "CA", "CO", "CT", "DC", "DE", "FL")
SIX = ("GU", "ID", "MA", "MS", "NC", "SC")
LINEAR = "linear"
_UNDATED = [name for name in OWN if not name.startswith("lag_")]
"""The features of which the paper does not say in which year they end."""
_SHAPE = Shape(len(OWN), context=1, strata=len(STRATUM_IDS), horizons=1)


def cleaned(values: pd.DataFrame, until: int) -> pd.DataFrame:
    """One state's values, with its mean for gaps and outliers. Both are judged up to `until`."""
    years = pd.DataFrame({"year": range(values["year"].min(), values["year"].max() + 1)})
    grid = values[[*SERIES]].drop_duplicates().merge(years, how="cross").merge(values, how="left")
    known = values.loc[values["year"] <= until, "value"]
    low, high = known.quantile([0.25, 0.75])
    usual = grid["value"].between(low - 1.5 * (high - low), high + 1.5 * (high - low))
    return grid.assign(value=grid["value"].where(usual, known.mean()))


def paper_features(values: pd.DataFrame, leak: bool = False) -> pd.DataFrame:
    """A row per series and year, with the `value` to predict.

    With `leak`, the differences, rolling means, sample size and interval end in that same year.
    """
    years = range(values["year"].min() + 1, values["year"].max() + 2)
    frames = [lags(values[values["year"] < year], year).assign(year=year) for year in years]
    table = pd.concat(frames).reset_index().assign(question_id=OBESITY)
    if leak:
        table[_UNDATED] = shifted(table, table, 1)[_UNDATED]
    return table.merge(values[[*SERIES, "year", "value"]], how="left")


class LeastSquares:
    """A linear fit on the newest feature row."""

    def fit(self, lessons: Lessons) -> Self:
        newest = lessons.windows.yearly[:, -1]
        self.means = pd.DataFrame(newest).mean().fillna(0).to_numpy()
        self.weights = np.linalg.lstsq(self._design(lessons.windows), lessons.target)[0]
        return self

    def predict(self, windows: Windows) -> np.ndarray:
        return self._design(windows) @ self.weights

    def _design(self, windows: Windows) -> np.ndarray:
        centred = np.nan_to_num(windows.yearly[:, -1] - self.means)
        return np.column_stack([centred, np.ones(len(centred))])


def fit_and_forecast(
    table: pd.DataFrame, train: pd.Series, test: pd.Series, encoder: str, settings: ObesitySettings
) -> pd.DataFrame:
    """The `test` rows of the paper's features with a `forecast`. No `encoder` means JTH + STA."""
    yearly = stacked(table, table, settings.network.window, OWN)
    windows = Windows(table, yearly, table[["year"]].to_numpy(float), stratum_codes(table))
    taught = windows[(train & table["value"].notna()).to_numpy()]
    target = taught.rows[["value"]].to_numpy()
    mean, deviation = target.mean(), target.std() + 1e-9
    # These networks start from nothing and see few rows, so they take more and smaller steps.
    longer = {"epochs": settings.study.epochs, "patience": 6, "batch_size": 64}
    settings = settings.model_copy(update={"training": settings.training.model_copy(update=longer)})
    learner = LeastSquares() if encoder == LINEAR else NetworkLearner(settings, encoder, _SHAPE)
    learner.fit(Lessons(taught, (target - mean) / deviation, np.ones_like(target)))
    forecast = mean + deviation * learner.predict(windows[test.to_numpy()])[:, 0]
    return table[test].assign(forecast=forecast)
