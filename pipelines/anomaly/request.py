"""A request for `stream-anomaly`: the readings to score, after as much history as they need."""

import json

import pandas as pd

from data_contracts.anomaly import STREAMS
from pipelines.ask import Ask
from pipelines.progress import log
from pipelines.storage import sql


def build_request(ask: Ask) -> pd.DataFrame:
    """New files continue the home's streams of the same name, and only their rows are scored."""
    rows = ask.read(STREAMS)
    if ask.files is None:
        return rows
    kept = ask.tables.query(STREAMS)
    with sql.connect(ask.tables.home) as db:
        known = [name for (name,) in db.execute(f"SELECT DISTINCT stream FROM ({kept})").fetchall()]
        rows["stream"] = rows["stream"].map(_continued(list(rows["stream"].unique()), known))
        db.register("spans", rows.groupby("stream")["time"].agg(["min", "max"]).reset_index())
        # A file may correct an old reading, so the home's rows within its span are history too.
        history = db.sql(f"""
            SELECT kept.* FROM ({kept}) kept JOIN spans USING (stream)
            WHERE "time" <= "max" AND value IS NOT NULL
            QUALIFY "time" >= "min" OR row_number() OVER (
                PARTITION BY stream, "time" < "min" ORDER BY "time" DESC
            ) <= {int(ask.tags["history"])}""")
        both = pd.concat([history.to_arrow_table().to_pandas(), rows], ignore_index=True)
    ask.wanted = rows[list(STREAMS.key)]
    before = rows.groupby("stream")["time"].min() - pd.Timedelta(microseconds=1)
    ask.params.setdefault("since", json.dumps({name: t.isoformat() for name, t in before.items()}))
    return both.drop_duplicates(list(STREAMS.key), keep="last")


def _continued(names: list[str], known: list[str]) -> dict[str, str]:
    """The home's name for each stream: `visits.csv`, given by itself, continues `north/visits`."""
    found = {}
    for name in names:
        alike = [own for own in known if own.endswith(f"/{name}") and own not in names]
        found[name] = alike[0] if name not in known and len(alike) == 1 else name
    if new := [name for name in found.values() if name not in known]:
        log.warning(
            "The home has no history of %d stream(s), such as %r. Their first readings score 0.",
            len(new),
            new[0],
        )
    return found
