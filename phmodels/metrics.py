"""Scores of point and interval forecasts."""

import numpy as np
import pandas as pd


def forecast_scores(rows: pd.DataFrame) -> dict[str, float]:
    """Score rows of `actual, forecast, low, high, naive_error`.

    MASE divides the mean absolute error by the mean one-step change in the training data
    (`naive_error`). That scale is pooled over series, as a short series can have none of its own.
    """
    actual, forecast = rows["actual"], rows["forecast"]
    error = (forecast - actual).abs()
    variation = ((actual - actual.mean()) ** 2).sum()
    return {
        "mae": float(error.mean()),
        "rmse": float(np.sqrt((error**2).mean())),
        "smape": float((200 * error / (actual.abs() + forecast.abs())).fillna(0).mean()),
        "r2": float(1 - (error**2).sum() / variation) if variation else np.nan,
        "mase": float((error / rows["naive_error"]).mean()),
        "coverage": float(actual.between(rows["low"], rows["high"]).mean()),
        "width": float((rows["high"] - rows["low"]).mean()),
        "n": len(rows),
    }
