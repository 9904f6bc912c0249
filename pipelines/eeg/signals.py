"""The tables of samples. Their rows never change: a recording's are added or deleted whole."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

from data_contracts.contract import Contract
from data_contracts.eeg import MOST_SAMPLES, RECORDINGS, SIGNALS
from phmodels.eeg.cleaning import Channel
from pipelines.ingest.source import Reading
from pipelines.progress import track
from pipelines.storage import sql
from pipelines.storage.tables import Tables, rows_at_once

_PART = 2**13
_BYTES_A_COMMIT = 2**24
"""Delta's writer takes rows faster than it writes them, so one long commit would fill memory."""


def stage(reading: Reading, signal: str, subject: str, channels: Mapping[str, Channel]) -> None:
    """Channels that are only to be scored stay whole, so that they need no copy in memory."""
    size = _PART if reading.storing else MOST_SAMPLES
    rows = [
        {"signal": signal, "subject": subject, "channel": name, "part": part, "rate": rate}
        | {"samples": samples[start : start + size]}
        for name, (samples, rate) in channels.items()
        for part, start in enumerate(range(0, len(samples), size))
    ]
    table = pa.Table.from_pylist(rows, SIGNALS.schema)
    feather.write_feather(table, reading.scratch / f"{signal}.arrow", "uncompressed")


def keep(tables: Tables, scratch: Path) -> None:
    """Store the staged signals that a recording names, and delete those that none does."""
    wanted = distinct(tables, RECORDINGS, "signal")
    sync(
        tables, SIGNALS, "signal", wanted, lambda own: feather.read_table(scratch / f"{own}.arrow")
    )


def staged(scratch: Path) -> pd.DataFrame:
    """The samples are mapped from disk, and stay readable after their files are removed."""
    every = [feather.read_table(file, memory_map=True) for file in sorted(scratch.glob("*.arrow"))]
    table = pa.concat_tables([SIGNALS.schema.empty_table(), *every])
    rows: pd.DataFrame = table.drop_columns("samples").to_pandas()
    return rows.assign(samples=[cell.values.to_numpy() for cell in table["samples"]])


@contextmanager
def streaming(tables: Tables) -> Iterator[sql.Connection]:
    """A connection that holds one file at a time, and keeps nothing of those that it has read."""
    with sql.connect(tables.home) as db:
        yield db.execute("SET enable_external_file_cache = false; SET threads = 1")


def distinct(tables: Tables, contract: Contract, column: str) -> set[str]:
    with sql.connect(tables.home) as db:
        query = f"SELECT DISTINCT {sql.name(column)} FROM ({tables.query(contract)})"
        return {value for (value,) in db.execute(query).fetchall()}


def sync(
    tables: Tables,
    contract: Contract,
    column: str,
    wanted: Collection[str],
    make: Callable[[str], pa.Table],
) -> int:
    """Leave the table with the rows of just these values of `column`. Gives how many were made."""
    stored = distinct(tables, contract, column)
    new, waiting = sorted(set(wanted) - stored), []
    for value in track(new, contract.name):
        waiting.append(make(value))
        if value == new[-1] or sum(rows.nbytes for rows in waiting) > _BYTES_A_COMMIT:
            tables.append(contract, pa.concat_tables(waiting).to_reader(rows_at_once(contract)))
            waiting.clear()
    tables.delete(contract, column, sorted(stored.difference(wanted)))
    return len(new)


def joined(parts: pd.DataFrame) -> dict[str, Channel]:
    """One signal's rows as whole channels."""
    ordered: Iterable[tuple[object, pd.DataFrame]] = parts.sort_values("part").groupby("channel")
    return {
        str(name): Channel(np.concatenate(x) if len(x) > 1 else x[0], own["rate"].iloc[0])
        for name, own in ordered
        for x in [list(own["samples"])]
    }


def read_signal(db: sql.Connection, signals: str, signal: str) -> dict[str, Channel]:
    """`signals` is the query of their table."""
    rows = db.sql(f"FROM ({signals}) WHERE signal = {sql.text(signal)}")
    return joined(rows.to_arrow_table().to_pandas())
