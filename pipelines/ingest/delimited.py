"""Streaming the cells of a CSV-like file as text."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from data_contracts.errors import InputError
from pipelines.ingest.archives import File
from pipelines.ingest.header import SEARCH_ROWS, Header, Layout

SEPARATORS = ",;\t|"
NOTE = r"\s*(#.*|[^\w]*|[^\d\s].*\s\S.*)"
"""A cell that, alone in its row, is a comment, a ruler or a footnote."""
_HEAD = 2**17 - 1


class DelimitedFile:
    """Iterating gives batches of the layout's columns, with `_row` and `_problem`."""

    def __init__(self, file: File, layout: Layout, encoding: str) -> None:
        self.file, self.encoding = file, encoding
        head = self._head()
        headers = {mark: layout.find(_parse(head, mark)) for mark in SEPARATORS}
        self.separator = max(headers, key=lambda mark: len(headers[mark].positions))
        self.header: Header = headers[self.separator]
        self.positions = layout.require(self.header, file.name)
        self.ends_in_newline = True
        # A row must fit in a block, and Arrow holds 32 blocks of a file that has so many.
        self.block = 2**24 if file.stored_size <= 2**26 else 2**22

    def __iter__(self) -> Iterator[pa.Table]:
        uneven: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            uneven[row.number] = row.text
            return "skip"

        wanted = [str(position) for position in self.positions.values()]
        options = {
            "read_options": arrow_csv.ReadOptions(
                column_names=[str(position) for position in range(self.header.width)],
                encoding=self.encoding,
                block_size=self.block,
                use_threads=False,  # with threads, an uneven row comes without its number
            ),
            "parse_options": arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            "convert_options": arrow_csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
        }
        count = last_even = 0
        with self.file.open() as stream:
            try:
                for batch in arrow_csv.open_csv(stream, **options):
                    index = np.arange(count, count := count + len(batch))
                    gaps = np.fromiter(uneven, int) - 1 - np.arange(len(uneven))
                    numbers = index + 1 + np.searchsorted(gaps, index, "right")
                    last_even = numbers.max(initial=last_even)
                    cells = dict(zip(self.positions, batch.columns, strict=True))
                    above = np.searchsorted(numbers, self.header.row + 1, "right")
                    yield pa.table(cells | {"_row": numbers}).slice(above)
            except (UnicodeError, pa.ArrowInvalid) as error:
                # Arrow's message can quote a row, so it is not passed on.
                if isinstance(error, UnicodeError) or "utf" in str(error).lower():
                    raise self._wrong_encoding() from None
                raise InputError(
                    f"{self.file.name} has an unclosed quote, or a row over {self.block >> 20} MiB."
                ) from None
        self.ends_in_newline = stream.last_byte in b"\n\r\0"
        yield from self._mend(uneven, last_even)

    def _mend(self, uneven: dict[int, str], last_even: int) -> Iterator[pa.Table]:
        """Rows with more or fewer cells than the header."""
        rows, width = [], self.header.width
        for number, line in uneven.items():
            cells = next(_parse(line, self.separator), [])
            filled = [cell for cell in cells if cell.strip()]
            lone = len(filled) == 1 and re.fullmatch(NOTE, filled[0])
            is_note = not filled or lone or line.startswith("#")
            is_last = number > last_even and number == next(reversed(uneven))
            finished_note = is_note and (self.ends_in_newline or not filled)
            if is_last and len(cells) < width and not finished_note:
                raise self.truncated(number)
            if is_note or number <= self.header.row + 1:
                continue
            fits = len(cells) >= width and not "".join(cells[width:]).strip()
            problem = None if fits else "the row has more or fewer cells than the header"
            known = {name: "".join(cells[at : at + 1]) for name, at in self.positions.items()}
            rows.append(known | {"_row": number, "_problem": problem})
        if rows:
            yield pa.Table.from_pylist(rows)

    def truncated(self, row: int) -> InputError:
        return InputError(f"{self.file.name} is truncated: it ends in the middle of row {row:,}.")

    def _head(self) -> str:
        with self.file.open() as stream:
            data = stream.read(_HEAD)
        try:
            head = codecs.getincrementaldecoder(self.encoding)().decode(data).lstrip("\ufeff")
        except UnicodeError:
            raise self._wrong_encoding() from None
        if not head.strip():
            raise InputError(f"{self.file.name} is empty.")
        if re.match(r"\s*<(!doctype|html|head|body|h1|\?xml)", head, re.IGNORECASE):
            raise InputError(f"{self.file.name} is an HTML page, not a table: the download failed.")
        return head

    def _wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.file.name} is not {self.encoding} text. Save it so, "
            "or give its encoding under [sources.NAME] in phflow.toml."
        )


def _parse(text: str, separator: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return islice(rows, SEARCH_ROWS)
