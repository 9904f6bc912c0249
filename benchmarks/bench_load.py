"""Reading, validating and storing generated BRFSS rows, against pandas and Great Expectations."""

from collections.abc import Iterator
from pathlib import Path

import great_expectations as gx
import pandas as pd

from benchmarks.measure import Figure, seconds
from data_contracts.brfss import ESTIMATES
from pipelines.home import Home
from pipelines.ingest.expectations import Suite, expectation
from pipelines.ingest.loader import Loader
from pipelines.obesity.brfss import BRFSS, LAYOUT
from pipelines.obesity.sample import sample_export
from pipelines.settings import Settings
from pipelines.storage.tables import Tables


def run(scratch: Path) -> Iterator[Figure]:
    for copies in (3, 28):
        path, sample = scratch / f"{copies}.csv", sample_export(seed=copies)
        for copy in range(copies):
            rows = sample.assign(QuestionID=sample["QuestionID"] + str(copy))
            rows.to_csv(path, index=False, mode="a", header=not copy)
        ours = seconds(lambda: _phflow(path, scratch / f"home-{copies}"))  # noqa: B023
        theirs = seconds(lambda: _peer(path))  # noqa: B023
        yield Figure(f"{copies * len(sample):,} rows", ours, "pandas + GE", theirs)


def _phflow(path: Path, home: Path) -> None:
    [load] = Loader(BRFSS, Tables(Home(home)), Settings()).refresh(str(path))
    assert load["status"] == "loaded", load["message"]


def _peer(path: Path) -> None:
    """The same rules and key, the usual way. It keeps no snapshot and checks no cell's spelling."""
    names = {headings[0]: name for name, headings in LAYOUT.headings.items()}
    rows = pd.read_csv(path, low_memory=False).rename(columns=lambda h: names.get(h.strip(), h))
    batch = Suite().batches.get_batch({"dataframe": rows})
    unique = gx.expectations.ExpectCompoundColumnsToBeUnique(column_list=list(ESTIMATES.key))
    suite = gx.ExpectationSuite("peer", [*map(expectation, ESTIMATES.rules), unique])
    assert batch.validate(suite).success
    rows[list(names.values())].to_parquet(path.with_suffix(".parquet"))
