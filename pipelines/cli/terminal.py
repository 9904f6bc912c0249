"""Printing: results on standard output, progress on standard error."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from pipelines.progress import console

out = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


class Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.print(record.getMessage(), style="dim" if record.levelno <= logging.INFO else None)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    listed = list(rows)
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True)
    for index, heading in enumerate(headings):
        numeric = any(isinstance(row[index], int | float) for row in listed)
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in listed:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    # A log file has no width to fit, and a folded path could not be copied from it.
    (out if out.is_terminal else Console(width=1000, markup=False, emoji=False)).print(table)


def print_records(records: Sequence[Mapping[str, object]]) -> None:
    if records:
        print_table(list(records[0]), [[row.get(name) for name in records[0]] for row in records])
