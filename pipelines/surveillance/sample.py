"""Made-up influenza seasons, in FluView's layout and as a panel of admissions."""

from pathlib import Path

import numpy as np
import pandas as pd
from epiweeks import Week

from data_contracts.places import PLACES

_STATES = ["AL", "AR", "FL", "GA", "KY", "LA", "MO", "MS", "NC", "SC", "TN", "TX"]
_TITLE = "PERCENTAGE OF VISITS FOR INFLUENZA-LIKE-ILLNESS REPORTED BY SENTINEL PROVIDERS"


def epidemics(locations: int, weeks: int, seed: int = 0) -> np.ndarray:
    """[locations, weeks] of rates around 1, from October: a wave each winter, early or late."""
    rng, week = np.random.default_rng(seed), np.arange(weeks)
    seasons = weeks // 52 + 1
    peaks = 52.18 * np.arange(seasons) + rng.normal(17, 2.5, seasons)
    peaks = peaks + rng.normal(0, 1, (locations, seasons))
    heights = rng.lognormal(1, 0.25, seasons) * rng.lognormal(0, 0.15, (locations, seasons))
    waves = heights[..., None] * np.exp(-(((week - peaks[..., None]) / 6) ** 2))
    rates: np.ndarray = 0.6 + 0.2 * np.cos(2 * np.pi * (week - 17) / 52.18) + waves.sum(1)
    return rates * rng.lognormal(0, 0.05, rates.shape)


def sample_ilinet(weeks: int = 260) -> pd.DataFrame:
    """Arkansas stops reporting two months before the end, and a few weeks have no providers."""
    rng, calendar = np.random.default_rng(0), [Week(2018, 40) + n for n in range(weeks)]
    providers = rng.integers(15, 120, (len(_STATES), 1)) * (
        rng.random((len(_STATES), weeks)) > 0.01
    )
    patients = rng.poisson(400 * providers)
    visits = rng.binomial(patients, epidemics(len(_STATES), weeks, 1) / 100)
    counts = {"ILITOTAL": visits, "NUM. OF PROVIDERS": providers, "TOTAL PATIENTS": patients}
    rows = pd.DataFrame(
        {
            "REGION TYPE": "States",
            "REGION": np.repeat([PLACES[code] for code in _STATES], weeks),
            "YEAR": [week.year for week in calendar] * len(_STATES),
            "WEEK": [week.week for week in calendar] * len(_STATES),
            "% WEIGHTED ILI": "X",
            "%UNWEIGHTED ILI": (100 * visits / patients.clip(1)).round(5).ravel(),
            **{name: values.ravel() for name, values in counts.items()},
        }
    ).astype(object)
    rows.loc[rows.index[rows["REGION"] == "Arkansas"][-8:], "%UNWEIGHTED ILI":] = "X"
    return rows


def sample_panel(locations: int, weeks: int) -> pd.DataFrame:
    """Weekly admissions in made-up districts."""
    rng = np.random.default_rng(1)
    counts = rng.poisson(rng.lognormal(4, 1, (locations, 1)) * epidemics(locations, weeks))
    names = [f"district {number}" for number in range(1, locations + 1)]
    dates = pd.date_range("2018-10-06", periods=weeks, freq="7D")
    index = pd.MultiIndex.from_product([names, dates], names=["location", "date"])
    return pd.DataFrame({"admissions": counts.ravel()}, index).reset_index()


def write_samples(folder: Path) -> dict[str, Path]:
    """The demo loads ILINet. The panel lies beside it, to try as a dataset of its own."""
    (folder / "ILINet.csv").write_text(f"{_TITLE}\n{sample_ilinet().to_csv(index=False)}")
    sample_panel(6, 160).to_csv(folder / "admissions.csv", index=False)
    return {"ilinet": folder / "ILINet.csv"}
