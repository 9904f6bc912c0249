"""What is stored of a subject under another id: their samples, before a list named them."""

from data_contracts.contract import Contract
from data_contracts.eeg import COHORT, RECORDINGS, SIGNALS, VALIDATION, WINDOWS
from pipelines.storage import sql
from pipelines.storage.tables import Tables


def traces(tables: Tables, subject: str) -> dict[Contract, str]:
    """Every signal that ever had the samples of one of the subject's recordings."""
    ever = tables.query_ever(RECORDINGS)
    query = f"""SELECT DISTINCT signal FROM ({ever})
                WHERE digest IN (SELECT digest FROM ({ever}) WHERE subject = ?)"""
    with sql.connect(tables.home) as db:
        signals = [sql.text(signal) for (signal,) in db.execute(query, [subject]).fetchall()]
    held_in = (RECORDINGS, SIGNALS, WINDOWS, COHORT, VALIDATION) if signals else ()
    return dict.fromkeys(held_in, f"signal IN ({', '.join(signals)})")
