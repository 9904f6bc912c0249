"""Writing rows as CSV or Parquet."""

import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from data_contracts.errors import InputError
from pipelines.files import replacing

_FORMULA = r"^(\s*[=@+]|\s*-(?![\d.]+$)|[\t\r])"


def check_output(path: Path | None, inputs: Iterable[str]) -> None:
    """Refuse a bad destination before the work, not after it."""
    if path and not path.name.lower().endswith((".csv", ".csv.gz", ".parquet")):
        raise InputError("The output's name must end in .csv, .csv.gz or .parquet.")
    if path and not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    if path and path.resolve() in {Path(location).resolve() for location in inputs}:
        raise InputError(f"{path} is also a --source, and would be overwritten.")


def export(rows: pd.DataFrame, path: Path | None) -> None:
    if path is None:
        as_text(rows).to_csv(sys.stdout, index=False)
        return
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            rows.to_parquet(draft, index=False)
        else:
            as_text(rows).to_csv(draft, index=False)


def as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    rows = rows.copy()
    for position, (_, column) in enumerate(rows.items()):
        if pd.api.types.infer_dtype(column) == "string":
            rows.isetitem(position, column.str.replace(_FORMULA, r"'\1", regex=True).array)
    return rows
