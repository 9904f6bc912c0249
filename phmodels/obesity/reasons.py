"""The inputs among which SHAP divides a forecast, and what it means to hide each.

The pooled forecast is a typical level plus four parts; a hidden part is zero. What a learner reads
is hidden by giving every series the median of all series.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from data_contracts.brfss import STRATUM_IDS, TOTAL
from data_contracts.obesity import HORIZONS, INDICATORS
from phmodels.forecasting.explanation import Explanation
from phmodels.obesity.candidates import TASK, Candidate
from phmodels.obesity.forecasting import corrected
from phmodels.obesity.learners import Learner
from phmodels.obesity.windows import CONTEXT, SPARSE, YEARLY, Windows, ahead

_GROUP, _ROTATING = "population group", "diet and exercise"
_EFFECTS = {
    _GROUP: "group_effect",
    "location": "location_effect",
    "group within location": "series_effect",
}
_READ = {
    "last two values": ["lag_1", "lag_2"],
    "recent changes": ["diff_1", "diff_2"],
    "rolling means": ["mean_3", "mean_5"],
    "survey precision": ["interval_width", "sample_size", "spread_1"],
    **{name: [f"{name}_surprise", f"{name}_excess"] for name in INDICATORS},
    _ROTATING: SPARSE,
}
"""The first feature of each stands for it in a plot."""
_YEARLY = [*YEARLY, *SPARSE]


def explain(
    candidate: Candidate, learners: Mapping[str, Learner], everyone: Windows, chosen: np.ndarray
) -> Explanation:
    """Of the `chosen` rows' forecasts, with a row for each of them and each horizon."""
    windows, rows = everyone[chosen], everyone.rows[chosen]
    parts = {name: ahead(rows, column) for name, column in _EFFECTS.items()}
    step = "newest value" if candidate.base == "last_value" else "trend"
    parts[step] = ahead(rows, candidate.base) - ahead(rows, "typical") - sum(parts.values())
    usual_yearly, usual_context = (
        torch.tensor(array).nanmedian(0).values.numpy()
        for array in (everyone.yearly, everyone.context)
    )

    def forecast(hidden: frozenset[str]) -> np.ndarray:
        features = [feature for name in hidden for feature in _READ.get(name, ())]
        lost = sum((parts[name] for name in parts if name in hidden), 0 * parts[step])
        context = np.where(np.isin(CONTEXT, features), usual_context, windows.context)
        context[:, CONTEXT.index("multilevel_1")] -= lost[:, 0]
        yearly = np.where(np.isin(_YEARLY, features), usual_yearly, windows.yearly)
        stratum = np.where(_GROUP in hidden, STRATUM_IDS.index(TOTAL), windows.stratum)
        seen = replace(windows, yearly=yearly, context=context, stratum=stratum)
        corrections = {name: learners[name].predict(seen) for name in candidate.learners}
        return np.clip(corrected(candidate, rows, corrections) - lost, *TASK.bounds)

    inputs = {name: part.ravel() for name, part in parts.items()}
    for name, (first, *_) in _READ.items() if candidate.learners else ():
        if name != _ROTATING or "healthnet" in candidate.learners:
            inputs[name] = windows.yearly[:, -1, _YEARLY.index(first)].repeat(len(HORIZONS))
    return Explanation.of(forecast, pd.DataFrame(inputs))
