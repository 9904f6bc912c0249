"""SHAP values of forecasts, by the shap library, and the reasons that they give."""

import json
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self
from unittest.mock import patch

import numpy as np
import pandas as pd

_REASONS = 3
_PLANNING = threading.Lock()  # MLflow serves requests in threads


@dataclass(frozen=True)
class Explanation:
    """A row for each forecast. `base` plus a row of `values` is that forecast."""

    base: np.ndarray
    """The forecast with every input at its reference."""
    values: pd.DataFrame
    """A column for each input: its SHAP value."""
    inputs: pd.DataFrame
    """The same columns: a number that stands for the input, or NaN."""

    @classmethod
    def of(
        cls, forecast: Callable[[frozenset[str]], np.ndarray], inputs: pd.DataFrame, rounds: int = 1
    ) -> Self:
        """`forecast(hidden)` gives every forecast, with the inputs so named at their reference.

        An input may be a group of features. All forecasts are explained at once, in two calls per
        input and round. One round is exact where inputs interact in pairs at most.
        """
        names = inputs.columns
        with _PLANNING:
            shown, weights = _plan(len(names), rounds)
        outputs = np.stack([np.ravel(forecast(frozenset(names[~own]))) for own in shown])
        values = pd.DataFrame((weights @ outputs).T, columns=names)
        return cls(outputs[0].astype(float), values, inputs.reset_index(drop=True))

    def reasons(self, digits: int = 1) -> list[str]:
        """Such as `31.2 to start; location +4.1; trend +0.6; the rest -0.2`."""
        values, names = self.values.to_numpy(), list(self.values.columns)
        largest = np.argsort(-abs(values.round(digits)), axis=1, kind="stable")[:, :_REASONS]
        named = np.take_along_axis(values, largest, axis=1).round(digits)
        start = self.base.round(digits)
        # What is left is taken from the rounded figures, so that the sentence adds up as printed.
        total = (self.base + values.sum(1)).round(digits)
        rest = (total - start - named.sum(1)).round(digits)
        sentences = []
        for first, columns, sizes, left in zip(start, largest, named.tolist(), rest, strict=True):
            parts = [*zip((names[c] for c in columns), sizes, strict=True), ("the rest", left)]
            moves = [f"{name} {size:+.{digits}f}" for name, size in parts if size]
            sentences.append("; ".join([f"{first:.{digits}f} to start", *moves]))
        return sentences

    def columns(self, digits: int = 1) -> dict[str, list[str]]:
        """A reply's `reasons`, and its `explanation`: JSON of `base`, `shap` and `inputs`."""
        shap, inputs = (
            table.to_json(orient="records", lines=True, double_precision=digits + 3).splitlines()
            for table in (self.values, self.inputs)
        )
        whole = [
            f'{{"base":{base},"shap":{values},"inputs":{given}}}'
            for base, values, given in zip(self.base.round(digits + 3), shap, inputs, strict=True)
        ]
        return {"reasons": self.reasons(digits), "explanation": whole}

    @classmethod
    def read(cls, column: Iterable[str]) -> Self:
        """From a reply's `explanation` column."""
        rows = [json.loads(text) for text in column]
        shap, inputs = (pd.DataFrame([row[part] for row in rows]) for part in ("shap", "inputs"))
        return cls(np.array([row["base"] for row in rows]), shap, inputs.astype(float))

    def importance(self) -> pd.Series:
        """Each input's mean absolute SHAP value, largest first."""
        return self.values.abs().mean().sort_values(ascending=False, kind="stable")


@cache
def _plan(inputs: int, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """The sets of inputs that shap would show a model, the empty one first: [sets, inputs]. And the
    weight of each set's output in each input's value: [inputs, sets].

    SHAP values are linear in a model's outputs. So shap explains, once, a model whose outputs say
    only which set it was shown, and the result serves every forecast.
    """
    import shap  # slow to import, and a request may do without
    from shap.utils import _masked_model

    evaluations, sets = rounds * (2 * inputs + 1), {(0.0,) * inputs: 0}

    def which(masks: np.ndarray) -> np.ndarray:
        return np.eye(evaluations)[[sets.setdefault(tuple(mask), len(sets)) for mask in masks]]

    state = np.random.get_state()  # shap seeds the global generator
    explainer = shap.PermutationExplainer(
        which, lambda mask, x: (mask * x)[None], link=np.asarray, linearize_link=False, seed=0
    )
    # Numba would spend four seconds compiling this loop, which here has little to do.
    loop = _masked_model._build_fixed_multi_output
    with patch.object(_masked_model, loop.__name__, getattr(loop, "py_func", loop)):
        found = explainer(np.ones((1, inputs)), max_evals=evaluations, silent=True)
    np.random.set_state(state)
    return np.array(list(sets), bool), found.values.reshape(inputs, -1)[:, : len(sets)]
