"""Files of prose that were written without CSV's quoting.

Texts hold commas and quotes of their own. Read as CSV, a list of one text to a line would be cut at
its commas, and a text that opens a quote would swallow the rows below it without a word.
"""

import csv
import io
import re
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from data_contracts.errors import InputError
from pipelines.ingest.archives import File
from pipelines.ingest.delimited import DelimitedFile
from pipelines.ingest.header import Layout
from pipelines.ingest.typed_files import MAX_WHOLE, TYPED_FORMATS

_NEVER = "\x1f"
"""The separator of a file with one column."""


def well_quoted(file: File, layout: Layout, encoding: str) -> File:
    """The file itself if it is a properly quoted table, or else a copy that is."""
    if file.suffix in TYPED_FORMATS:
        return file
    try:
        content = file.read(MAX_WHOLE).decode(encoding).lstrip("\ufeff")
    except UnicodeError:
        return file  # the table reader says what to do about it
    lines = re.split(r"\r\n?|\n", content)
    if file.suffix == ".txt" and not _has_header(lines, layout):
        return _copy(file, [["text"], *([line] for line in lines)], encoding)
    table = DelimitedFile(file, layout, encoding)
    separator, width = table.separator if table.header.width > 1 else _NEVER, table.header.width
    reader = csv.reader(io.StringIO(content, newline=None), delimiter=separator, strict=True)
    rows: list[list[str]] = []
    try:
        rows.extend(reader)
    except csv.Error:
        broken, rows = len(rows) + 1, [line.split(separator) for line in lines]
        if any(len(row) != width and any(row) for row in rows[table.header.row :]):
            raise InputError(
                f"In row {broken:,} of {file.name}, a quote is not closed or not doubled, or a "
                "text is far too long. Save the file as CSV from a spreadsheet, or with tabs."
            ) from None
        return _copy(file, rows, encoding)
    return file if width > 1 else _copy(file, rows, encoding)


def _has_header(lines: list[str], layout: Layout) -> bool:
    """Prose may hold a word such as `comment`, so one heading counts only on the first line."""
    header = layout.find(re.split(r"[,;\t|]", line) for line in lines)
    return "text" in header.positions and (header.row == 0 or len(header.positions) > 1)


def _copy(file: File, rows: list[list[str]], encoding: str) -> File:
    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_ALL).writerows(rows)
    data = written.getvalue().encode(encoding)
    path = PurePath(f"{file.path}.csv")
    return replace(file, stored_size=len(data), open_stored=partial(io.BytesIO, data), path=path)
