"""Structured inputs as a matrix (§3.2.1): scaling, outliers, imputation and one-hot codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from data_contracts.ehr_study import LIST_BREAK, LISTS
from data_contracts.errors import InputError
from phmodels.ehr.settings import MIN_PATIENTS
from phmodels.ehr.text_features import Arrays
from phmodels.ehr.vocabulary import count_terms, fit_vocabulary

NOT_INPUTS = ("patient_id", "text")
_OUTLIER, _RIDGE = 4.0, 50.0
_MOST_VALUES = 300
_ENOUGH_TO_TELL = 20
_SAME = dict.fromkeys(("y", "true", "1"), "yes") | dict.fromkeys(("n", "false", "0"), "no")
_SAME |= {"f": "female", "m": "male"}


def values_of(column: pd.Series) -> list[list[str]]:
    """A category is a list of one; case, spacing and Y for yes do not tell values apart."""
    cells, is_list = column.to_numpy(object, na_value="").tolist(), column.name in LISTS
    parsed = {}
    for cell in set(cells):
        values = str(cell).casefold().split(LIST_BREAK[0], -1 if is_list else 0)
        parsed[cell] = [_SAME.get(v.strip(), v.strip()) for v in values if v.strip()]
    return [parsed[cell] for cell in cells]


@dataclass
class Tabular:
    """The matrix has the numbers first, then each category's or list's values. All are centred, so
    0 is the average patient and what is unknown says nothing."""

    numbers: list[str]
    categories: list[str]
    arrays: Arrays

    @classmethod
    def fit(cls, rows: pd.DataFrame) -> Self:
        fitted = cls.lay_out(rows)
        numbers, arrays = rows[fitted.numbers].astype(float), fitted.arrays
        # A typing slip can be a thousand deviations out, so the scale is taken without the tails.
        trimmed = numbers.clip(numbers.quantile(0.005), numbers.quantile(0.995), axis=1)
        arrays["mean"] = trimmed.mean().to_numpy()
        arrays["deviation"] = (
            trimmed.std().where(lambda s: s > 0, numbers.std()).replace(0, 1).to_numpy()
        )
        arrays["shares"] = np.nanmean(fitted._codes(rows), 0)
        known = fitted._known(rows)
        arrays["imputer"] = _fit_imputer(known, len(fitted.numbers))
        arrays["recognised"] = np.array([fitted._recognised(rows[n]) for n in fitted.categories])
        return fitted

    @classmethod
    def lay_out(cls, rows: pd.DataFrame) -> Self:
        """Only choose the matrix's columns."""
        inputs = rows.drop(columns=list(NOT_INPUTS))
        numbers = inputs.select_dtypes(["number", "bool"]).astype(float)
        usable = (numbers.count() >= MIN_PATIENTS) & (numbers.std() > 0)
        # The learners need a column, so this one stays even if it is false for everyone.
        numbers = numbers.loc[:, usable | (numbers.columns == "already_diagnosed")]
        words = inputs.select_dtypes(exclude=["number", "bool"])
        arrays = {f"values.{n}": fit_vocabulary(values_of(words[n]), _MOST_VALUES) for n in words}
        return cls(
            list(numbers.columns), [n for n in words.columns if len(arrays[f"values.{n}"])], arrays
        )

    def transform(self, rows: pd.DataFrame) -> np.ndarray:
        known = self._known(rows)
        filled, count = np.nan_to_num(known), len(self.numbers)
        imputed = (filled @ self.arrays["imputer"]).clip(-_OUTLIER, _OUTLIER)
        filled[:, :count] = np.where(np.isnan(known[:, :count]), imputed, known[:, :count])
        return filled.astype(np.float32)

    def check_spelling(self, rows: pd.DataFrame) -> None:
        """A category spelt another way would pass for missing, and shift every score."""
        for name, usual in zip(self.categories, self.arrays["recognised"], strict=True):
            if rows[name].count() >= _ENOUGH_TO_TELL and self._recognised(rows[name]) < usual / 2:
                raise InputError(
                    f"Most values of {name} are unknown to the model. "
                    "Spell them as the training data did, or leave them empty."
                )

    def _recognised(self, column: pd.Series) -> float:
        """The share of filled cells that hold a known value."""
        counts = count_terms(values_of(column.dropna()), self.arrays[f"values.{column.name}"])
        return float((counts.sum(1) > 0).mean())

    @cached_property
    def owners(self) -> np.ndarray:
        """For each column of the matrix, its input's position in `numbers + categories`."""
        sizes = [len(self.arrays[f"values.{name}"]) for name in self.categories]
        return np.repeat(np.arange(len(self.numbers) + len(sizes)), [1] * len(self.numbers) + sizes)

    def _known(self, rows: pd.DataFrame) -> np.ndarray:
        numbers = rows[self.numbers].to_numpy(float, na_value=np.nan)
        scaled = ((numbers - self.arrays["mean"]) / self.arrays["deviation"]).clip(
            -_OUTLIER, _OUTLIER
        )
        return np.hstack([scaled, self._codes(rows) - self.arrays["shares"]])

    def _codes(self, rows: pd.DataFrame) -> np.ndarray:
        """An empty list says that there is none; an empty or unknown category says nothing."""
        blocks = [np.zeros((len(rows), 0))]
        for name in self.categories:
            block = count_terms(values_of(rows[name]), self.arrays[f"values.{name}"]).toarray()
            unknown = ~block.any(1, keepdims=True) & (name not in LISTS)
            blocks.append(np.where(unknown, np.nan, block.clip(max=1)))
        return np.hstack(blocks)


def _fit_imputer(known: np.ndarray, numbers: int) -> np.ndarray:
    """[columns, numbers]: a ridge regression of each number on all the other columns."""
    filled, missing = np.nan_to_num(known), np.isnan(known)
    gram, weights = filled.T @ filled, np.zeros((known.shape[1], numbers))
    for target in range(numbers):
        unseen = missing[:, target]
        # An input that is mostly missing along with the target would be of no help.
        others = missing[unseen].sum(0) <= unseen.sum() / 2
        others[target] = False
        seen = (gram - filled[unseen].T @ filled[unseen])[others]
        system = seen[:, others] + _RIDGE * np.eye(others.sum())
        weights[others, target] = np.linalg.solve(system, seen[:, target])
    return weights
