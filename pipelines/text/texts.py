"""Texts: tables of `text, label, split`, of which only `text` is needed, or a text to a line."""

import re
from collections.abc import Iterator
from dataclasses import replace

from data_contracts.errors import InputError
from data_contracts.text import LONGEST_TEXT, TEST, TEXTS, TRAIN, VALIDATION
from phmodels.emotion.settings import Columns
from pipelines.ingest.archives import File, find_files
from pipelines.ingest.header import Header, Layout, plain
from pipelines.ingest.source import Part, Reading, Source
from pipelines.storage import sql

HEADINGS = {
    "text": ["text", "sentence", "tweet", "review", "comment", "message", "content", "response"],
    "label": ["label", "emotion", "sentiment", "class", "category", "target"],
    "split": ["split", "partition", "subset"],
}
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}

_NO_VALUE = "('na', 'n/a', '#n/a', 'nan', 'null')"
# A spreadsheet writes the label 1 as 1.0, and a stray no-break space must not make a new label.
_LABEL = rf"""CASE WHEN lower(label) NOT IN {_NO_VALUE} THEN regexp_replace(
    regexp_replace(nfc_normalize(label), '[\pZ\p{{Cc}}]+', ' ', 'g'),
    '^(-?\d+)[.,]0+$', '\1') END"""
_TEXT = r"""regexp_replace(nfc_normalize("text"), '\r\n?', chr(10), 'g')"""
_SAYS_SOMETHING = r"""regexp_matches("text", '[^\s\pZ\p{Cc}]')"""


def read(reading: Reading) -> Iterator[Part]:
    from pipelines.ingest.tabular import SUFFIXES

    layout = _layout(reading.options, reading.storing)
    files = list(find_files(reading.path, SUFFIXES))
    rows = " UNION ALL ".join(
        f"SELECT *, {number} AS _number FROM ({_rows(reading, file, layout)})"
        for number, file in enumerate(files)
    )
    if not sql.count(reading.db, rows):
        raise InputError(f"{files[0].name} has no texts: their column is empty.")
    # Copies are numbered by what they say, so that sorting a file changes no row's key.
    numbered = f"""
        SELECT *, left(sha256("text"), 32) AS text_id,
               row_number() OVER (ORDER BY _number, _row) AS position,
               row_number() OVER (
                   PARTITION BY "text" ORDER BY _problem NULLS FIRST, label, split, _number, _row
               ) AS copy
        FROM ({rows})"""
    # A text that comes again without its label does not lose it.
    stored = reading.stored(TEXTS) + ("" if reading.storing else " LIMIT 0")
    query = f"""
        SELECT new.* EXCLUDE (_number) REPLACE (
            coalesce(new.label, old.label) AS label, coalesce(new.split, old.split) AS split)
        FROM ({numbered}) new LEFT JOIN ({stored}) old USING (text_id, copy)"""
    yield Part(TEXTS, files[0].name, query)


class _Labelled(Layout):
    """A setting names the labels' column, which only a bare list of texts may lack."""

    def require(self, header: Header, file: str) -> dict[str, int]:
        found = super().require(header, file)
        if "label" not in found and sum(bool(plain(text)) for text in header.headings) > 1:
            heading = self.spellings("label")[0]
            raise InputError(
                f"{file} is missing the column {heading}, which text.columns.label names."
            )
        return found


def _layout(columns: Columns, storing: bool) -> Layout:
    named = {column: [heading] for column, heading in columns.model_dump().items() if heading}
    cells = replace(TEXTS.select(*HEADINGS), key=())
    kind = _Labelled if storing and columns.label else Layout
    return kind(cells, HEADINGS | named, optional=("label", "split"), chosen=named.keys())


def _rows(reading: Reading, file: File, layout: Layout) -> str:
    from pipelines.ingest.tabular import read_table
    from pipelines.text.quoting import well_quoted

    cells = read_table(reading, well_quoted(file, layout, reading.encoding), layout).query
    spelt = " ".join(f"WHEN '{name}' THEN '{split}'" for name, split in SPLIT_NAMES.items())
    by_name = SPLIT_NAMES.get(re.sub(r"-\d+-of-\d+$", "", file.unpacked.stem))
    unsaid = sql.text(by_name) if by_name else "NULL::VARCHAR"
    too_long = sql.text(f"the text is over {LONGEST_TEXT:,} characters")
    is_header = " AND ".join(_is_heading(layout, column) for column in ("text", "label"))
    return f"""
        SELECT {_TEXT} AS "text", {_LABEL} AS label, _row, {sql.text(file.name)} AS _file,
               coalesce(CASE lower(split) {spelt} ELSE split END, {unsaid}) AS split,
               coalesce(_problem, CASE WHEN length("text") > {LONGEST_TEXT} THEN {too_long} END)
                   AS _problem
        {cells} WHERE ({is_header}) IS NOT TRUE AND (_problem IS NOT NULL OR {_SAYS_SOMETHING})"""


def _is_heading(layout: Layout, column: str) -> str:
    """Files that were joined repeat their header."""
    headings = ", ".join(sql.text(plain(heading)) for heading in layout.spellings(column))
    return f"regexp_replace(lower({sql.name(column)}), '[\\W_]', '', 'g') IN ({headings})"


TEXT_FILES = Source(
    name="texts",
    credit="Texts and labels supplied by the user, under their publishers' terms.",
    tables=(TEXTS,),
    read=read,
    encoding="utf-8",
    options=lambda settings: settings.text.columns,
)
