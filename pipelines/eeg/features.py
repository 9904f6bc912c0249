"""Cutting new and changed recordings into windows, one at a time."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from data_contracts.eeg import FEWEST_SITES, RECORDINGS, SIGNALS, WINDOW_SECONDS, WINDOWS
from data_contracts.errors import InputError
from phmodels.eeg import cleaning, electrodes
from phmodels.eeg.electrodes import SITES
from pipelines.eeg.signals import read_signal, streaming, sync
from pipelines.hashing import hash_file, hash_value
from pipelines.step import Result, Step


def cut_windows(step: Step) -> Result:
    settings, signals = step.settings.eeg.cleaning, step.tables.query(SIGNALS)
    code = [hash_file(Path(str(module.__file__))) for module in (cleaning, electrodes)]
    recipe = hash_value([settings.model_dump(), code])[:8]
    with streaming(step.tables) as db:
        listed = f"SELECT signal, subject FROM ({step.tables.query(RECORDINGS)})"
        wanted = {f"{row[0]}-{recipe}": row for row in db.execute(listed).fetchall()}

        def make(cleaned: str) -> pa.Table:
            signal, subject = wanted[cleaned]
            if not (channels := read_signal(db, signals, signal)):
                raise InputError("A recording's samples were never stored. Load its file again.")
            shared = {"signal": signal, "subject": subject, "cleaned": cleaned}
            rows = [
                shared
                | {"start": WINDOW_SECONDS * at, "sites": " ".join(sites), "samples": x.ravel()}
                for at, x in enumerate(cleaning.windows(channels, settings))
                if len(sites := np.array(list(SITES))[~np.isnan(x[:, 0])]) >= FEWEST_SITES
            ]
            return pa.Table.from_pylist(rows, WINDOWS.schema)

        new = sync(step.tables, WINDOWS, "cleaned", wanted, make)
    count = step.tables.contents(WINDOWS).rows
    return Result(
        summary=f"{count:,} windows of {len(wanted):,} recording(s), {new:,} of them newly cleaned",
        figures={"windows": count, "new_recordings": new},
    )
