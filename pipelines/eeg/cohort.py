"""The cohort's folds and checks, and its windows laid out for training."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pandas as pd

from data_contracts.eeg import COHORT, FEWEST_SITES, RECORDINGS, WINDOWS
from data_contracts.errors import InputError
from phmodels.eeg.cleaning import SAMPLES
from phmodels.eeg.cohort import FEWEST_SUBJECTS, build_cohort, common_sites
from phmodels.eeg.electrodes import SITES
from pipelines.eeg.signals import streaming
from pipelines.step import Check, Result, Step
from pipelines.storage.tables import Tables, rows_at_once

if TYPE_CHECKING:
    from phmodels.eeg.windows import Windows


def write_cohort(step: Step) -> Result:
    rows = build_cohort(step.tables.read(RECORDINGS), step.settings.eeg.folds)
    step.tables.replace(COHORT, rows)
    taught, copied = rows[rows["fold"].notna()], rows[rows["copy_of"].notna()]
    twins = int((copied.groupby("group")["subject"].nunique() > 1).sum())
    figures = {
        "subjects": taught["group"].nunique(),
        "copies": len(copied),
        "shared_signals": twins,
        "left_out": len(rows) - len(taught),
        "with_faults": int((rows.filter(like="_share").max(axis=1) > 0).sum()),
        "montages": rows["electrodes"].nunique(),
    }
    checks = {
        "signals_distinct": (
            "copies",
            f"{len(copied)} recordings hold a signal that another holds too, in {twins} case(s) "
            "under different subject ids. Each set stays in one fold; see copy_of in eeg_cohort",
        ),
        "all_labelled": (
            "left_out",
            f"{figures['left_out']} recording(s) are not trained on: they have no label, or one "
            f"that fewer than {FEWEST_SUBJECTS} subjects have, or there is only one label",
        ),
        "channels_sound": (
            "with_faults",
            f"{figures['with_faults']} recording(s) have flat, clipped or lost seconds. Such a "
            "channel counts as missing in that window; see eeg_recordings",
        ),
    }
    return Result(
        summary=f"{len(taught):,} labelled recording(s) of {figures['subjects']:,} subject(s)",
        figures={**figures},
        checks={
            name: Check(passed=not figures[count], description=text if figures[count] else "Passed")
            for name, (count, text) in checks.items()
        },
    )


@contextmanager
def labelled_windows(tables: Tables) -> Iterator["Windows"]:
    """The windows go from their table to a scratch file, a few at a time."""
    from phmodels.eeg.windows import Windows, in_order

    cohort = tables.read(COHORT).dropna(subset="fold").fillna({"context": ""})
    if cohort.empty:
        raise InputError(
            f"Training needs two labels with {FEWEST_SUBJECTS} subjects each. Put a recordings.csv "
            "with the columns file, subject and label beside the recordings."
        )
    stored, keys = tables.query(WINDOWS), ["signal", "start", "sites"]
    with streaming(tables) as db, TemporaryDirectory(dir=tables.home.scratch) as scratch:
        sound = db.sql(f"SELECT DISTINCT signal, sites FROM ({stored})").df().merge(cohort)
        sites, file, kept = common_sites(sound), Path(scratch, "windows"), []
        positions, taught = [*map(list(SITES).index, sites)], set(cohort["signal"])
        with file.open("wb") as stream:
            for batch in db.sql(stored).to_arrow_reader(rows_at_once(WINDOWS)):
                # Copied, since a view of one column would keep the batch's samples in memory.
                rows = pd.DataFrame(batch.select(keys).to_pydict())
                enough = rows["sites"].str.count("|".join(sites)) >= FEWEST_SITES
                usable = (enough & rows["signal"].isin(taught)).to_numpy()
                x = batch["samples"].flatten().to_numpy().reshape(-1, len(SITES), SAMPLES)
                stream.write(x[usable][:, positions].tobytes())
                kept.append(rows[usable])
        rows = in_order(pd.concat(kept).merge(cohort.astype({"fold": int}), how="left"))
        yield Windows(file, sites, tuple(sorted(rows["label"].unique())), rows).evened()
