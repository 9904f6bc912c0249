"""The cells of workbooks, Parquet and JSON files, as text like a CSV file's."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from data_contracts.errors import InputError
from pipelines.ingest.archives import File
from pipelines.ingest.header import Layout

MAX_WHOLE = 2**30
"""These formats are read whole, so their files have a lower limit."""


def workbook_cells(file: File, layout: Layout, encoding: str) -> Iterator[pa.Table]:
    """Every sheet that has the table's header, since a long table is often split over sheets."""
    data = io.BytesIO(file.read(MAX_WHOLE))
    try:
        if zipfile.is_zipfile(data):
            file.check_size(sum(entry.file_size for entry in zipfile.ZipFile(data).infolist()))
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        ]
    except (CalamineError, zipfile.BadZipFile) as error:
        if "Cell limit" in str(error):
            raise InputError(
                f"{file.name} is past the limit of 100 million cells in a sheet, empty ones "
                "included. Delete any stray cell far from the table, or save it as CSV."
            ) from None
        raise InputError(f"{file.name} is truncated, damaged, or not a workbook.") from None
    headers = [layout.find(sheet) for sheet in sheets]
    most = max(len(header.positions) for header in headers)
    for sheet, header in zip(sheets, headers, strict=True):
        if len(header.positions) == most:
            rows, positions = sheet[header.row + 1 :], layout.require(header, file.name)
            cells = {name: _as_text([row[at] for row in rows]) for name, at in positions.items()}
            yield pa.table(cells | {"_row": np.arange(len(rows)) + header.row + 2})


def parquet_cells(file: File, layout: Layout, encoding: str) -> Iterator[pa.Table]:
    try:
        stored = parquet.ParquetFile(pa.BufferReader(file.read(MAX_WHOLE)))
    except pa.ArrowInvalid:
        raise InputError(f"{file.name} is truncated, damaged, or not a Parquet file.") from None
    headings, count = stored.schema_arrow.names, 0
    positions = layout.require(layout.match(headings), file.name)
    # Repeated values take almost no room in Parquet, but a byte each at least once read.
    file.check_size(stored.metadata.num_rows * len(positions))
    for batch in stored.iter_batches(columns=[headings[at] for at in positions.values()]):
        cells = {name: batch[headings[at]].cast(pa.string()) for name, at in positions.items()}
        yield pa.table(cells | {"_row": np.arange(count, count := count + len(batch)) + 1})


def json_cells(file: File, layout: Layout, encoding: str) -> Iterator[pa.Table]:
    """Objects in an array, one to a line, or in an API's envelope. An absent key is null."""
    try:
        records = _records(file.read(MAX_WHOLE).decode(encoding).lstrip("\ufeff").strip())
    except (ValueError, RecursionError):
        raise InputError(f"{file.name} is truncated, or is not {encoding} JSON.") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{file.name} is not a list of JSON objects.")
    if records:
        keys = list({key: None for record in records for key in record})
        positions = layout.require(layout.match(keys), file.name)
        cells = {n: _as_text([row.get(keys[at]) for row in records]) for n, at in positions.items()}
        yield pa.table(cells | {"_row": np.arange(len(records)) + 1})


def _records(text: str) -> list[Any]:
    if not text:
        return []
    first, end = json.JSONDecoder().raw_decode(text)
    if end < len(text):
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    if isinstance(first, dict):
        lists = [value for value in first.values() if isinstance(value, list)]
        if len(lists) == 1 and all(isinstance(record, dict) for record in lists[0]):
            return lists[0]
    return first if isinstance(first, list) else [first]


def _as_text(values: Sequence[object]) -> pa.Array:
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
    return pa.array([None if value is None else str(value) for value in whole], pa.string())


TYPED_FORMATS: dict[str, Callable[[File, Layout, str], Iterator[pa.Table]]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), workbook_cells),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), json_cells),
    ".parquet": parquet_cells,
}
