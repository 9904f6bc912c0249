"""Made-up estimates in the layout of CDC's export, for the demo, the tests and the benchmarks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_contracts.brfss import INACTIVITY, OBESITY, OVERWEIGHT, STRATA, STRATUM_IDS, TOTAL
from data_contracts.places import NATION, PLACES

LOCATIONS = tuple(code for code in PLACES if code not in ("AS", "MP"))
_QUESTIONS = {
    OBESITY: ("Percent of adults who have obesity", 28.0, 0.5),
    OVERWEIGHT: ("Percent of adults who have an overweight classification", 36.0, -0.15),
    INACTIVITY: ("Percent of adults who engage in no leisure-time physical activity", 25.0, -0.1),
}
_CATEGORY_COLUMNS = {name: name.replace(" (", "(") for name in STRATA}
_SMALLEST_SAMPLE = 50


def write_samples(folder: Path) -> dict[str, Path]:
    sample_export(years=range(2018, 2023)).to_csv(folder / "brfss.csv", index=False)
    return {"brfss": folder / "brfss.csv"}


def sample_export(
    locations: Sequence[str] = LOCATIONS, years: Sequence[int] = range(2015, 2023), seed: int = 0
) -> pd.DataFrame:
    """Levels by state and stratum, a trend, and survey noise; small samples are suppressed."""
    rng = np.random.default_rng(seed)
    axes: list[Any] = [list(_QUESTIONS), list(locations), list(STRATUM_IDS), list(years)]
    question, location, stratum, year = np.indices([len(axis) for axis in axes]).reshape(4, -1)
    nation, total = np.array(locations) == NATION, np.array(STRATUM_IDS) == TOTAL

    def effect(scale: np.ndarray | float, *indices: np.ndarray) -> np.ndarray:
        return scale * rng.normal(size=[index.max() + 1 for index in indices])[indices]

    _, level, slope = (np.array(part)[question] for part in zip(*_QUESTIONS.values(), strict=True))
    state, group = ~nation[location], ~total[stratum]
    truth = level + slope * year + effect(4.0 * group, question, stratum)
    truth += effect(3.5 * state, question, location) + effect(0.6 * state, question, location, year)
    truth = (truth + effect(1.2 * state * group, question, location, stratum)).clip(3, 90)
    size = np.where(state, 7_000, 400_000) * np.where(group, 0.1, 1)
    size = (
        size * np.exp(effect(0.6 * group, stratum) + effect(1.0 * state * group, location, stratum))
    ).round()
    error = np.sqrt(1.8 * truth * (100 - truth) / size.clip(1))
    value = (truth + error * rng.normal(size=len(truth))).clip(1, 99)
    numbers = pd.DataFrame(
        {
            "value": value.round(1),
            "low": (value - 1.96 * error).clip(0).round(1),
            "high": (value + 1.96 * error).clip(max=100).round(1),
            "size": pd.array(size.astype(int), "Int64"),
        }
    )
    keys = pd.MultiIndex.from_product(axes, names=["question", "location", "stratum", "year"])
    return _in_export_layout(keys.to_frame(index=False).join(numbers[size >= _SMALLEST_SAMPLE]))


def _in_export_layout(rows: pd.DataFrame) -> pd.DataFrame:
    category = rows["stratum"].map({code: name for name, group in STRATA.items() for code in group})
    label = rows["stratum"].map({c: name for group in STRATA.values() for c, name in group.items()})
    footnote = "Data not available because sample size is insufficient or data not reported."
    return pd.DataFrame(
        {
            "YearStart": rows["year"],
            "YearEnd": rows["year"],
            "LocationAbbr": rows["location"],
            "LocationDesc": rows["location"].map(PLACES),
            "Datasource": "Synthetic sample",
            "Question": rows["question"].map({code: q[0] for code, q in _QUESTIONS.items()}),
            "Data_Value_Unit": None,
            "Data_Value_Type": "Value",
            "Data_Value": rows["value"],
            "Data_Value_Alt": rows["value"],
            "Data_Value_Footnote_Symbol": np.where(rows["value"].isna(), "-", ""),
            "Data_Value_Footnote": np.where(rows["value"].isna(), footnote, ""),
            "Low_Confidence_Limit": rows["low"],
            "High_Confidence_Limit ": rows["high"],
            "Sample_Size": rows["size"],
            **{column: label.where(category == name) for name, column in _CATEGORY_COLUMNS.items()},
            "QuestionID": rows["question"],
            "StratificationCategory1": category,
            "Stratification1": label,
            "StratificationID1": rows["stratum"],
        }
    )
