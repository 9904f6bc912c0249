"""The readings that came after a version was trained. They have no outcomes, and so no error."""

import pandas as pd

from data_contracts.anomaly import STREAMS
from pipelines.watching.since import Since, Watched


def watch(since: Since) -> Watched:
    """Streams are pooled, each in the units of its own earlier readings."""
    before, after = since.then.read(STREAMS), since.arrived(STREAMS)
    known = set(before["stream"]) & set(after["stream"])
    usual = before.groupby("stream")["value"].agg(["median", "std"]).replace({"std": {0: 1}})

    def standardised(rows: pd.DataFrame) -> pd.DataFrame:
        own = rows[rows["stream"].isin(known)].join(usual, "stream")
        return pd.DataFrame({"reading": (own["value"] - own["median"]) / own["std"]})

    return Watched(standardised(before), standardised(after))
