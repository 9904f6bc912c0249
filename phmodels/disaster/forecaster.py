"""One source's fitted forecasters, and their backtest one month ahead."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import xlogy
from scipy.stats import nbinom

from data_contracts.disaster import MONTHS_AHEAD
from phmodels.disaster.candidates import FORECAST_CANDIDATES, FORECAST_NAIVE, PAPER
from phmodels.disaster.counts import MEMORY, Asks, Counts, Futures
from phmodels.disaster.features import Vocabulary
from phmodels.disaster.forecast_network import AreaMonths, ForecastNetwork, fit_network
from phmodels.disaster.geography import Positions
from phmodels.disaster.settings import DisasterSettings

LEAST_MONTHS = 8
"""Of history, to train on."""
INTERVAL = (0.05, 0.95)
_SHAPES = np.geomspace(0.05, 100, 12)


@dataclass
class Forecaster:
    vocabulary: Vocabulary
    shape: float
    """Of the baselines' negative binomial, which GET starts from."""
    network: ForecastNetwork

    @classmethod
    def fit(cls, counts: Counts, last: int, settings: DisasterSettings) -> Self:
        """Learn from the months up to `last`: each from one month before, and from further back."""
        rng = np.random.default_rng(settings.training.seed)
        months = min(MEMORY, max(12, settings.training.rows // (3 * len(counts.scene.areas))))
        settled = counts.first + max(1, (last - counts.first) // 5)  # a rate needs some history
        target = np.arange(max(settled, last + 1 - months), last + 1).repeat(2)
        horizon = rng.integers(2, MONTHS_AHEAD + 1, len(target))
        horizon[::2] = 1
        horizon = np.minimum(horizon, target - counts.first)
        asks = Asks(target + 1 - horizon, horizon)
        vocabulary = Vocabulary.fit(counts.scene, np.flatnonzero(counts.month <= last))
        actual, rate = counts.actual(asks), counts.rates(asks)["pooled-seasonal"]
        shape = max(_SHAPES, key=lambda n: nbinom.logpmf(actual, n, n / (n + rate)).sum())
        return cls(vocabulary, float(shape), fit_network(counts, vocabulary, asks, shape, settings))

    def futures(self, candidate: str, counts: Counts, asks: Asks) -> Futures:
        if candidate != PAPER:
            return Futures(counts.rates(asks)[candidate][None], np.array(self.shape))
        neighbours = self.network.settings.neighbours
        return self.network.futures(
            AreaMonths(counts, self.vocabulary, asks, self.shape, neighbours)
        )


def periods(counts: Counts, settings: DisasterSettings) -> dict[str, range]:
    """The validation and test months; none if the history is too short."""
    months, end = counts.complete + 1 - counts.first, counts.complete + 1
    length = min(12 * settings.test_years, months // 4)
    both = {"validation": range(end - 2 * length, end - length), "test": range(end - length, end)}
    return both if months >= LEAST_MONTHS else {}


def score_period(counts: Counts, part: str, settings: DisasterSettings) -> pd.DataFrame:
    """Fit on the months before the period, then forecast each of its months from the one before."""
    months = periods(counts, settings)[part]
    forecaster = Forecaster.fit(counts, months.start - 1, settings)
    asks = Asks(np.array(months), np.ones(len(months), np.intp))
    actual, scored = counts.actual(asks), []
    for candidate in FORECAST_CANDIDATES:
        futures = forecaster.futures(candidate, counts, asks)
        expected, (low, high) = futures.rate.mean(0), map(futures.quantile, INTERVAL)
        cells = {
            "cells": np.ones_like(actual, int),
            "expected": expected,
            "actual": actual,
            "deviance": 2 * (xlogy(actual, actual / expected) - actual + expected),
            "covered": (low <= actual) & (actual <= high),
        }
        totals = pd.DataFrame({name: values.sum((0, 2)) for name, values in cells.items()})
        scored.append(totals.assign(candidate=candidate, period=month_names(asks.target)))
    return pd.concat(scored).assign(source=counts.scene.source, part=part)


def month_names(months: Positions) -> list[str]:
    return [str(month) for month in months.astype("datetime64[M]")]


def leaderboard(backtest: pd.DataFrame) -> pd.DataFrame:
    """By source and candidate, the best on validation first. Deviance is a mean over the cells."""
    totals = backtest.groupby(["part", "source", "candidate"]).sum(numeric_only=True)
    validation, test = totals.xs("validation"), totals.xs("test")
    board = {
        "validation_deviance": validation["deviance"] / validation["cells"],
        "deviance": test["deviance"] / test["cells"],
        "coverage": test["covered"] / test["cells"],
        "expected": test["expected"],
        "actual": test["actual"],
    }
    return pd.DataFrame(board).astype(float).sort_values(["source", "validation_deviance"])


def validation_losses(backtest: pd.DataFrame) -> dict[str, float]:
    """Deviance as a share of the seasonal mean's, averaged so that each source counts the same."""
    validation = backtest[backtest["part"] == "validation"]
    loss = validation.groupby(["source", "candidate"])["deviance"].sum().astype(float).unstack()
    return {str(name): (own / loss[FORECAST_NAIVE]).mean() for name, own in loss.items()}
