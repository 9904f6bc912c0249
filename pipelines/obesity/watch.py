"""The estimates that came after a version was trained, and how its forecasts of them fared."""

import pandas as pd

from data_contracts.brfss import ESTIMATES, OBESITY
from data_contracts.places import NATION
from phmodels.forecasting.scores import judged
from phmodels.obesity.candidates import TASK
from phmodels.obesity.panel import standard_error
from phmodels.obesity.windows import shifted
from phmodels.obesity.years import observed
from pipelines.watching.since import Error, Since, Watched


def watch(since: Since) -> Watched:
    new = since.arrived(ESTIMATES, f"value IS NOT NULL AND location <> '{NATION}'")
    new = new[new["question_id"] == OBESITY]
    if new.empty:
        return Watched(pd.DataFrame(), pd.DataFrame())
    then, now = (observed(tables.read(ESTIMATES)) for tables in (since.then, since.now))
    made = judged(TASK, since.predict(since.then)).merge(new)
    error = Error.mean("MAE", (made["forecast"] - made["value"]).abs(), since.backtest["mae"])
    return Watched(inputs(then[then["location"] != NATION], then), inputs(new, now), [error])


def inputs(rows: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """Obesity rises every year, so its change is compared, and not its level."""
    rows = rows.reset_index(drop=True)
    change = rows["value"] - shifted(history, rows, -1)["value"]
    columns = {"yearly change": change / standard_error(rows), "sample size": rows["sample_size"]}
    return pd.DataFrame(columns, dtype=float).dropna(subset="yearly change")
