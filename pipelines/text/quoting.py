"""Files of prose that were written without CSV's quoting.

Texts hold commas and quotes of their own. Read as CSV, a list of one text to a line would be cut at
its commas, and a text that opens a quote would swallow the rows below it without a word.
"""

import csv
import io
import re
from collections import Counter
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
    """A copy of a text file that is a properly quoted table."""
    if file.suffix in TYPED_FORMATS:
        return file
    try:
        content = file.read(MAX_WHOLE).decode(encoding).lstrip("\ufeff")
    except UnicodeError:
        return file  # the table reader says what to do about it
    lines = re.split(r"\r\n?|\n", content)
    if file.suffix == ".txt" and not _has_header(lines, layout):
        _refuse_labels(file, lines)
        return _copy(file, [layout.spellings("text")[:1], *([line] for line in lines)], encoding)
    table = DelimitedFile(file, layout, encoding)
    separator, width = table.separator if table.header.width > 1 else _NEVER, table.header.width
    reader = csv.reader(io.StringIO(content, newline=None), delimiter=separator, strict=True)
    rows: list[list[str]] = []
    try:
        rows.extend(reader)
    except csv.Error:
        broken, rows = len(rows) + 1, [line.split(separator) for line in lines]
        if not _all_fit(rows, table):
            raise InputError(
                f"In row {broken:,} of {file.name}, a quote is not closed or not doubled, or a "
                "text is far too long. Save the file as CSV from a spreadsheet, or with tabs."
            ) from None
        return _copy(file, rows, encoding)
    split = [line.split(separator) for line in lines]
    spans_lines = any("\n" in cell for row in rows for cell in row)
    if width > 1 and spans_lines and _all_fit(split, table) and _all_labelled(split, table):
        return _copy(file, split, encoding)  # two stray quotes, which paired up by chance
    # Padded and quoted, no text can be taken for a footnote or a comment.
    start = table.header.row + 1
    padded = [row + [""] * (width - len(row)) for row in rows[start:]]
    return _copy(file, rows[:start] + padded, encoding)


def _all_fit(rows: list[list[str]], table: DelimitedFile) -> bool:
    return all(len(row) == table.header.width for row in rows[table.header.row :] if any(row))


def _all_labelled(rows: list[list[str]], table: DelimitedFile) -> bool:
    """Whether every line has a label that another line has too."""
    if (at := table.positions.get("label")) is None:
        return False
    labels = Counter(row[at] for row in rows[table.header.row + 1 :] if any(row))
    return "" not in labels and min(labels.values(), default=0) > 1


def _refuse_labels(file: File, lines: list[str]) -> None:
    """Lines that all end in a separator and one of a few words are a table without a header."""
    endings = [re.search(r"[;\t|,]\w+$", line) for line in lines if line.strip()]
    if (
        len(endings) >= 20
        and all(endings)
        and len({e[0] for e in endings if e}) <= len(endings) / 4
    ):
        raise InputError(f"{file.name} seems to hold labels. Head its columns `text` and `label`.")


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
