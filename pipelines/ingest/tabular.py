"""The one table reader: any table file as people save it, to a contract's typed columns."""

import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa
from pyarrow import compute as pc

from data_contracts.contract import Column, Contract
from data_contracts.errors import InputError
from pipelines.ingest.archives import File, find_files
from pipelines.ingest.dates import day_comes_first, time_sql
from pipelines.ingest.delimited import NOTE, DelimitedFile
from pipelines.ingest.header import OTHER, Layout, plain
from pipelines.ingest.numbers import MISSING, decimal_marks, number_sql
from pipelines.ingest.source import Part, Reading
from pipelines.ingest.typed_files import TYPED_FORMATS
from pipelines.storage import sql

SUFFIXES = (".csv", ".tsv", ".txt", *TYPED_FORMATS)
_BOUND = r"^[<>≤≥]=?\s*\d"
_IS_BOUND = "gives a bound, such as <5, for a value (empty such cells, or put in an estimate)"
_ROW_GROUP = 122_880
_JOINED = 16  # columns read in one query; hundreds of joins would exhaust its memory
_BLANKS = " \t\r\n\u00a0\ufeff\u200b"


def read_tables(reading: Reading, layout: Layout) -> Iterator[Part]:
    """Every table file under the reading's path."""
    for file in find_files(reading.path, SUFFIXES, reading.restricted):
        yield read_table(reading, file, layout)


def read_table(reading: Reading, file: File, layout: Layout) -> Part:
    db = reading.db
    if file.suffix in TYPED_FORMATS:
        text, batches = None, TYPED_FORMATS[file.suffix](file, layout, reading.encoding)
    else:
        text = DelimitedFile(file, layout, reading.encoding)
        batches = iter(text)
    cells, contract = _stage(db, layout, batches)
    if not (layout.may_be_empty or sql.one_row(db, f"SELECT count(*) FROM {cells}")[0]):
        raise InputError(f"{file.name} is empty: it has no rows.")

    usual_mark = "." if text is None or text.separator == "," else ""
    typed = _convert(db, cells, contract, _readers(reading, cells, contract, file.name, usual_mark))
    if text and not text.ends_in_newline:
        _check_last_cell(db, typed, contract, text)
    return Part(contract, file.name, f"FROM {typed}")


def _readers(
    reading: Reading, cells: str, contract: Contract, file: str, usual_mark: str
) -> dict[str, str]:
    """For each column that is not text, SQL that reads it in this file's conventions."""
    numbers, times, flags = (
        [column for column in contract.columns if column.kind in kinds]
        for kinds in (("integer", "number"), ("time",), ("flag",))
    )
    marks = {column.name: reading.decimal for column in numbers}
    if reading.decimal == "auto":
        marks = decimal_marks(reading.db, cells, numbers, file, usual_mark)
    day_first = reading.dates == "day-first"
    if times and reading.dates == "auto":
        day_first = day_comes_first(reading.db, cells, times, file)
    return (
        {column.name: number_sql(column, marks[column.name]) for column in numbers}
        | {column.name: time_sql(column, day_first) for column in times}
        | {column.name: _flag_sql(column) for column in flags}
    )


def _flag_sql(column: Column) -> str:
    cell = f"regexp_replace({sql.name(column.name)}, '[.,]0+$', '')"
    return f"try_cast({cell} AS BOOLEAN)"  # true, t, yes, y and 1, in either case


def _stage(db: sql.Connection, layout: Layout, batches: Iterable[pa.Table]) -> tuple[str, Contract]:
    """Put the trimmed cells of the data rows in a new table. The contract gains the others."""
    table, contract = f"cells_{uuid.uuid4().hex}", layout.contract
    columns = {column.name: column for column in contract.columns}
    known = ", ".join(f"{sql.name(name)} VARCHAR" for name in columns)
    db.execute(f"CREATE TABLE {table} ({known}, _row INTEGER, _problem VARCHAR)")

    def trimmed(batch: pa.Table) -> pa.Table:
        others = (name for name in batch.column_names if name.startswith(OTHER))
        own = {name: Column(name, "text", "Another column", sensitive=True) for name in others}
        columns.update({name: column for name, column in own.items() if name not in columns})
        cells = zip(batch.column_names, batch.columns, strict=True)
        return pa.table({n: _trimmed(c, columns[n]) if n in columns else c for n, c in cells})

    present = {*columns, "_row", "_problem"}
    for batch in _ahead(_gathered(map(trimmed, batches))):
        for name in (name for name in batch.column_names if name not in present):
            db.execute(f"ALTER TABLE {table} ADD COLUMN {sql.name(name)} VARCHAR")
        present.update(batch.column_names)
        db.register("batch", batch)
        db.execute(f"INSERT INTO {table} BY NAME FROM batch")
        db.unregister("batch")
    _drop_filler(
        db, table, replace(layout, contract=replace(contract, columns=(*columns.values(),)))
    )
    others = (
        column
        if layout.stays_text(name.removeprefix(OTHER))
        else _settle_kind(db, table, column, layout.takes_bounds)
        for name, column in columns.items()
        if name.startswith(OTHER)
    )
    return table, replace(contract, columns=(*contract.columns, *others))


def _gathered(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """DuckDB copies an insert twice if it is less than one of its row groups."""
    held: list[pa.Table] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= _ROW_GROUP or sum(own.nbytes for own in held) >= 2**25:
            yield pa.concat_tables(held, promote_options="default")
            held = []
    if held:
        yield pa.concat_tables(held, promote_options="default")


def _ahead(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Parse the next batch on another core while this one is being stored."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def _settle_kind(db: sql.Connection, table: str, column: Column, takes_bounds: bool) -> Column:
    """A column of nine tenths numbers is one of numbers, and its other cells are faults.

    Only there does a word such as `none` mean missing, and does `$5` mean 5.
    """
    name, number = sql.name(column.name), replace(column, kind="number")
    missing = f"lower({name}) IN ({', '.join(map(sql.text, MISSING))})"
    bare = f"""CASE WHEN {name}[1] IN ('$', '£') THEN replace({name}[2:], ',', '')
                    WHEN NOT {missing} THEN trim({name}, '€<>≤≥=% ') END"""
    counts = f"count({number_sql(number, '.')}), count({name})"
    numbers, filled = sql.one_row(db, f"SELECT {counts} FROM (SELECT {bare} {name} FROM {table})")
    if not numbers or numbers < 0.9 * filled:
        return column
    if not takes_bounds:
        bare = f"CASE WHEN regexp_matches({name}, '{_BOUND}') THEN {name} ELSE {bare} END"
    db.execute(f"UPDATE {table} SET {name} = {bare}")
    return number


def _drop_filler(db: sql.Connection, table: str, layout: Layout) -> None:
    """Delete empty rows, notes and repeated headers."""
    contract = layout.contract
    ones = [f"({sql.name(name)} IS NOT NULL)::INTEGER" for name in contract.names]
    # In one flat sum, hundreds of terms would nest too deeply for DuckDB.
    filled = " + ".join(f"({' + '.join(ones[at : at + 32])})" for at in range(0, len(ones), 32))
    note = f"regexp_full_match(coalesce({sql.names(contract.names)}), {sql.text(NOTE)})"
    needed = {c.name for c in contract.columns if contract.is_required(c)} - {*layout.optional}
    if len(needed) < 2:  # one cell can make a valid row, so a lone cell is no note
        note = "false"
    filler = f"CASE {filled} WHEN 0 THEN true WHEN 1 THEN {note} END"
    db.execute(f"DELETE FROM {table} WHERE _problem IS NULL AND {filler}")
    # A header that comes again, as it does in files that were joined, is known by a typed column.
    for column in [column for column in contract.columns if column.kind != "text"][:1]:
        headings = ", ".join(sql.text(plain(h)) for h in layout.spellings(column.name))
        cell = sql.name(column.name)
        db.execute(
            f"DELETE FROM {table} WHERE {cell} > 'A' "
            f"AND regexp_replace(lower({cell}), '[\\W_]', '', 'g') IN ({headings})"
        )


def _trimmed(cells: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    """Without blanks around them, and null where they say that there is no value."""
    cells = pc.utf8_trim(cells, _BLANKS)
    if column.kind != "text":
        return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)), None, cells)
    codes = column.one_of or (column.like or ())[1:]
    if codes and all(code == code.upper() for code in codes):
        cells = pc.ascii_upper(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _convert(db: sql.Connection, cells: str, contract: Contract, readers: dict[str, str]) -> str:
    """Make a table of the cells' values, with `_problem` and `_cell` for the first unreadable."""
    columns, rows = [c for c in contract.columns if c.name in readers], f"{cells}_rows"
    db.execute(f"ALTER TABLE {cells} ADD COLUMN _cell VARCHAR")
    for start in range(0, len(columns), _JOINED):
        own = {column: readers[column.name] for column in columns[start : start + _JOINED]}
        db.execute(f"""
            CREATE TABLE {rows} AS {_read(cells, own)};
            DROP TABLE {cells}; ALTER TABLE {rows} RENAME TO {cells}""")
    return cells


def _read(cells: str, readers: dict[Column, str]) -> str:
    """A query that reads each of these columns' distinct texts once."""
    values, joins, problems, culprits = [], [], [], []
    for index, (column, reader) in enumerate(readers.items()):
        name = sql.name(column.name)
        values.append(f"read_{index}.value AS {name}")
        joins.append(
            f"LEFT JOIN (SELECT {name} AS cell, {reader} AS value "
            f"FROM (SELECT DISTINCT {name} FROM {cells})) read_{index} "
            f"ON cells.{name} = read_{index}.cell"
        )
        unreadable = f"WHEN cells.{name} IS NOT NULL AND read_{index}.value IS NULL THEN"
        kind = {"integer": "whole number", "flag": "yes or no", "time": "date"}.get(
            column.kind, column.kind
        )
        shown = column.name.removeprefix(OTHER)
        problems.append(
            f"{unreadable} if(regexp_matches(cells.{name}, '{_BOUND}'), "
            f"{sql.text(f'{shown} {_IS_BOUND}')}, {sql.text(f'{shown} is not a {kind}')})"
        )
        culprits.append(f"{unreadable} {'NULL' if column.sensitive else f'cells.{name}'}")
    return f"""
        SELECT cells.* REPLACE (
            {", ".join(values)},
            CASE WHEN _problem IS NOT NULL THEN _problem {" ".join(problems)} END AS _problem,
            CASE WHEN _cell IS NOT NULL THEN _cell {" ".join(culprits)} END AS _cell)
        FROM {cells} cells {" ".join(joins)}"""


def _check_last_cell(
    db: sql.Connection, typed: str, contract: Contract, text: DelimitedFile
) -> None:
    """A file cut within its very last cell has rows of full width; only the cell's rules tell."""
    row = db.sql(f"FROM {typed} ORDER BY _row DESC LIMIT 1").to_arrow_table().to_pandas()
    last = [name for name, at in text.positions.items() if at == text.header.width - 1]
    if any(rule.broken(row).any() for rule in contract.select(*last).rules):
        raise text.truncated(row["_row"].item())
