"""Rolling-origin backtest: each year is forecast by models fitted on the years before it."""

from collections.abc import Sequence

import pandas as pd

from data_contracts.errors import InputError
from data_contracts.obesity import BACKTEST, SERIES
from data_contracts.places import NATION
from phmodels.obesity.candidates import CANDIDATES
from phmodels.obesity.features import observed
from phmodels.obesity.forecasting import calibrate, fit_learners, forecast
from phmodels.obesity.learners import shifted
from phmodels.obesity.settings import ObesitySettings
from phmodels.training import OnEpoch

_WARM_UP = 3
MIN_YEARS, MIN_VALUES_A_YEAR = _WARM_UP + 2, 2


def split_years(history: pd.DataFrame, settings: ObesitySettings) -> dict[int, str]:
    """The years to backtest, each with its part. Both parts shrink when the history is short."""
    rows = observed(history)
    counts = rows.loc[rows["location"] != NATION, "year"].value_counts()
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


class Backtest:
    """Call `forecast_from` for each year in order; `rows` grows by the forecasts made."""

    def __init__(
        self,
        features: pd.DataFrame,
        history: pd.DataFrame,
        settings: ObesitySettings,
        candidates: Sequence[str] = tuple(CANDIDATES),
    ) -> None:
        self.features = features[features["location"] != NATION]
        self.history = observed(history[history["location"] != NATION])
        self.settings, self.candidates = settings, candidates
        self.parts = split_years(history, settings)
        self.rows = BACKTEST.empty()

    def forecast_from(self, year: int, on_epoch: OnEpoch | None = None) -> None:
        """Forecast `year` and the two after it, knowing only the years before."""
        past = self.history[self.history["year"] < year]
        features = self.features[self.features["year"] <= year]
        rows = features[features["year"] == year]
        learners = fit_learners(self.candidates, features, past, self.settings, on_epoch)
        corrections = {name: learner.predict(rows, features) for name, learner in learners.items()}
        naive_error = (shifted(past, past, 1)["value"] - past["value"].to_numpy()).abs().mean()
        actual = self.history[[*SERIES, "year", "value"]].rename(columns={"value": "actual"})
        for candidate in self.candidates:
            seen = self.rows[(self.rows["candidate"] == candidate) & (self.rows["year"] < year)]
            made = forecast(candidate, rows, corrections, calibrate(seen)).merge(actual)
            made = made.assign(
                candidate=candidate, part=made["year"].map(self.parts), naive_error=naive_error
            )
            self.rows = pd.concat([self.rows, made.dropna(subset="part")], ignore_index=True)
