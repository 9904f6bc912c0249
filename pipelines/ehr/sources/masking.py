"""Taking a patient's known identifiers out of their notes, before the notes are stored."""

import re
import uuid
from collections.abc import Iterable

import pyarrow as pa

from pipelines.storage import sql

MASK = "[redacted]"
_SHORTEST_NUMBER = 5  # a shorter one, such as the id 12, is as likely a dose or a score
_SHAPES = re.compile(
    r"(?=[\d(])(?:\b\d{3}-\d\d-\d{4}"  # social security number
    r"|(?:\(\d{3}\) ?|\b\d{3}[-.])\d{3}[-.]\d{4})\b"  # phone
)
_EMAIL = re.compile(r"\b[\w.+-]{1,64}@[\w-]+\.[\w.-]+\b")


def spellings(identifier: str) -> list[str]:
    """The identifier, and for a date the ways in which a note would write it."""
    if not (day := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)(?:[ T].*)?", identifier)):
        return [identifier]
    year, month, date = day.groups()
    short = f"{int(month)}/{int(date)}/{year}"
    return [f"{year}-{month}-{date}", f"{month}/{date}/{year}", f"{date}/{month}/{year}", short]


def mask(text: str, identifiers: Iterable[str | None]) -> str:
    lowered = text.casefold()
    found = {
        spelling
        for identifier in identifiers
        for spelling in spellings((identifier or "").strip())
        if len(spelling) >= (_SHORTEST_NUMBER if spelling.isdigit() else 2)
        and spelling.casefold() in lowered
    }
    if found:
        longest_first = "|".join(map(re.escape, sorted(found, key=lambda s: (-len(s), s))))
        text = re.sub(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])", MASK, text, flags=re.IGNORECASE)
    return _SHAPES.sub(MASK, _EMAIL.sub(MASK, text) if "@" in text else text)


def masked(db: sql.Connection, notes: str, column: str = "text") -> str:
    """Given a query with a list of `identifiers`, a query with `column` masked."""
    table = f"masked_{uuid.uuid4().hex}"
    db.execute(f"CREATE TABLE {table} AS SELECT * EXCLUDE identifiers FROM ({notes}) LIMIT 0")
    with db.cursor() as reader:
        for batch in reader.sql(notes).to_arrow_reader(4096):
            pairs = zip(batch[column].to_pylist(), batch["identifiers"].to_pylist(), strict=True)
            texts = pa.array([text and mask(text, own or ()) for text, own in pairs], pa.string())
            rows = batch.drop_columns([column, "identifiers"]).append_column(column, texts)
            db.register("batch", pa.Table.from_batches([rows]))
            db.execute(f"INSERT INTO {table} BY NAME FROM batch")
            db.unregister("batch")
    return f"FROM {table}"
