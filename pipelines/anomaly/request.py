"""A request for `stream-anomaly`: the readings to score, after as much history as they need."""

import json

import pandas as pd

from data_contracts.anomaly import STREAMS
from pipelines.ask import Ask
from pipelines.storage import sql


def build_request(ask: Ask) -> pd.DataFrame:
    """New files continue the home's streams of the same name, and only their rows are scored."""
    rows = ask.read(STREAMS)
    if ask.files is None:
        return rows
    firsts = rows.groupby("stream", as_index=False)[["time"]].min()
    with sql.connect(ask.tables.home) as db:
        db.register("firsts", firsts)
        history = (
            db.sql(f"""
                SELECT kept.* FROM ({ask.tables.query(STREAMS)}) kept JOIN firsts USING (stream)
                WHERE kept."time" < firsts."time" AND value IS NOT NULL
                QUALIFY row_number() OVER (PARTITION BY stream ORDER BY kept."time" DESC)
                    <= {int(ask.tags["history"])}""")
            .to_arrow_table()
            .to_pandas()
        )
    if history.empty:
        return rows
    lasts = history.groupby("stream")["time"].max()
    ask.params.setdefault("since", json.dumps({name: t.isoformat() for name, t in lasts.items()}))
    return pd.concat([history, rows], ignore_index=True)
