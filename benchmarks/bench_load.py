"""Reading, validating and storing BRFSS rows, against pandas and Great Expectations."""

import math
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import great_expectations as gx
import pandas as pd

from benchmarks.bench_readers import load
from benchmarks.measure import REAL_DATA, Figure, command, seconds
from data_contracts.brfss import ESTIMATES
from pipelines.ingest.expectations import Suite, expectation
from pipelines.obesity.brfss import LAYOUT
from pipelines.obesity.sample import sample_export


def run(scratch: Path) -> Iterator[Figure]:
    """Generated rows are half as wide as CDC's, which leaves the peer less to parse."""
    samples = {"generated": sample_export()}
    if (real := REAL_DATA / "brfss/export_2011-2021.csv.gz").exists():
        samples["CDC's"] = pd.read_csv(real, dtype=str)
    for kind, sample in samples.items():
        for least in (90_000, 1_000_000):
            path, rows = _export(scratch, sample, least)
            ours, theirs = (
                seconds(partial(load, "brfss", path), 3),
                seconds(partial(_peer, path), 3),
            )
            yield Figure(f"{rows:,} {kind} rows", ours, "pandas + GE", theirs)
    path, rows = _export(scratch, sample, 10_000_000)
    yield command(sys.executable, "-m", __name__, path).figure(f"{rows:,} {kind} rows")


def _export(scratch: Path, sample: pd.DataFrame, least: int) -> tuple[Path, int]:
    """The sample again and again, each time under other questions."""
    path, copies = scratch / "export.csv", math.ceil(least / len(sample))
    marked = sample.assign(QuestionID=sample["QuestionID"] + "<copy>")
    header, _, rows = marked.to_csv(index=False).partition("\n")
    with path.open("w") as file:
        file.write(f"{header}\n")
        file.writelines(rows.replace("<copy>", str(copy)) for copy in range(copies))
    return path, copies * len(sample)


def _peer(path: Path) -> None:
    """The same rules and key, the usual way. It keeps no snapshot and checks no cell's spelling."""
    names = {headings[0]: name for name, headings in LAYOUT.headings.items()}
    rows = pd.read_csv(path, low_memory=False).rename(columns=lambda h: names.get(h.strip(), h))
    batch = Suite().batches.get_batch({"dataframe": rows})
    unique = gx.expectations.ExpectCompoundColumnsToBeUnique(column_list=list(ESTIMATES.key))
    suite = gx.ExpectationSuite("peer", [*map(expectation, ESTIMATES.rules), unique])
    assert batch.validate(suite).success
    rows[list(names.values())].to_parquet(path.with_suffix(".parquet"))


if __name__ == "__main__":
    load("brfss", Path(sys.argv[1]))
