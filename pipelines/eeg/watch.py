"""The recordings that came after a version was trained, and its error on new subjects."""

import pandas as pd

from data_contracts.eeg import RECORDINGS, SIGNALS
from pipelines.eeg.request import covering, request_of
from pipelines.storage import sql
from pipelines.watching.since import Error, Since, Watched

_TRAITS = ["rate", "missing_sites", "flat_share", "clipped_share", "gap_share"]
_MOST_SECONDS = 4 * 3600
"""Of signal to score. Signals' ids are hashes, so the first ones are a fair sample."""


def watch(since: Since) -> Watched:
    before, labelled = since.then.read(RECORDINGS), since.arrived(RECORDINGS, "label IS NOT NULL")
    seen = labelled["subject"].isin(before["subject"]) | labelled["digest"].isin(before["digest"])
    fresh = covering(labelled[~seen], since.version.tags["sites"].split()).sort_values("signal")
    fresh = fresh[fresh["seconds"].cumsum() - fresh["seconds"] < _MOST_SECONDS]
    errors = [] if fresh.empty else [_error(since, fresh)]
    return Watched(before[_TRAITS], since.arrived(RECORDINGS)[_TRAITS], errors)


def _error(since: Since, fresh: pd.DataFrame) -> Error:
    """By window, as in the validation. A subject's windows count as one outcome."""
    with sql.connect(since.now.home) as db:
        listed = ", ".join(map(sql.text, fresh["signal"]))
        query = f"FROM ({since.now.query(SIGNALS)}) WHERE signal IN ({listed})"
        signals = db.sql(query).to_arrow_table().to_pandas()
    reply = since.score(request_of(fresh.assign(file=fresh["signal"]), signals), by="window")
    said = reply.loc[reply.groupby(["file", "start"])["probability"].idxmax()]
    truth = fresh.set_index("signal").loc[said["file"]].set_axis(said.index)
    wrong = said["label"].str.casefold() != truth["label"].str.casefold()
    expected = 1 - since.backtest["balanced_accuracy"]
    return Error.mean("share of wrong windows", wrong.groupby(truth["subject"]).mean(), expected)
