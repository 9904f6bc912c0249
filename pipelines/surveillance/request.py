"""A request for `surveillance-forecast`: as much of each series as a forecast reads."""

import json

import pandas as pd

from data_contracts.errors import InputError
from data_contracts.surveillance import OBSERVATIONS, SERIES
from pipelines.ask import Ask


def build_request(ask: Ask) -> pd.DataFrame:
    """New files are laid over the home's history, up to their newest date.

    So one new week is enough. Only the files' series are answered, but all inform them.
    """
    rows = ask.tables.read(OBSERVATIONS)
    if ask.files is not None:
        new = ask.read(OBSERVATIONS)
        newest = new.loc[new["value"].notna(), "date"].max()
        kept = rows[rows["date"] <= newest]
        rows = pd.concat([kept, new]).drop_duplicates(list(OBSERVATIONS.key), keep="last")
        ask.wanted = new[[*SERIES]].drop_duplicates()
        known = json.loads(ask.tags["indicators"])
        if not new.empty and not new["indicator"].isin(known).any():
            raise InputError(
                f"This model forecasts {', '.join(known)}, but the files hold "
                f"{', '.join(new['indicator'].unique())}."
            )
    rows = rows.dropna(subset="value")
    recent = rows["date"].max() - rows["date"] <= pd.Timedelta(days=float(ask.tags["history_days"]))
    # A series that stopped long ago keeps its last value, so that it is flagged and not dropped.
    is_last = rows["date"] == rows.groupby([*SERIES])["date"].transform("max")
    return rows[recent | is_last].reset_index(drop=True)
