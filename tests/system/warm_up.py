"""Imported by the fork server: shap compiles its functions when they are first called."""

import numpy as np
import pandas as pd

from phmodels.forecasting.explanation import Explanation

Explanation.of(lambda hidden: np.full(2, len(hidden)), pd.DataFrame(np.eye(2), columns=["a", "b"]))
