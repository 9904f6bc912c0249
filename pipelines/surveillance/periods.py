"""The day that stands for a period, whether a file gives a date, a week, a month or a year."""

import calendar
import re
import uuid
from datetime import date

import pyarrow as pa
from epiweeks import Week

from data_contracts.contract import Column
from pipelines.ingest.dates import day_comes_first, time_sql
from pipelines.ingest.source import Reading

_PERIOD = Column("period", "time", "As the file has it")
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_YEAR = r"(?P<year>(19|20)\d\d)(\.0)?"
_FORMS = (
    rf"{_YEAR}",
    rf"{_YEAR}-mmwr(?P<mmwr>\d\d?)(\.0)?",
    rf"{_YEAR}[- ]?w(?P<iso>\d\d?)(\.0)?",
    rf"{_YEAR}[- /]?q(?P<quarter>[1-4])(\.0)?",
    rf"q(?P<quarter>[1-4])[- /]?{_YEAR}",
    rf"{_YEAR}[-/m](?P<month>\d\d?|[a-z]+)(\.0)?",
    rf"(?P<month>\d\d?|[a-z]+)[-/. ]+{_YEAR}",
)


def period_dates(reading: Reading, rows: str, file: str) -> str:
    """Make a table of `period, date` for a query's `period`, and name it.

    A period that cannot be read has no row. Nor has one far ahead: one mistyped year would become
    the origin of every forecast.
    """
    db, table = reading.db, f"periods_{uuid.uuid4().hex}"
    texts = [text for (text,) in db.execute(f"SELECT DISTINCT period FROM ({rows})").fetchall()]
    spelt = {
        "text": pa.array(texts, pa.string()),
        # A clock and its zone could move the day.
        "period": pa.array(
            [re.sub(r"[T ]\d\d?:.*", "", text or "") for text in texts], pa.string()
        ),
        "day": pa.array([day_of(text or "") for text in texts], pa.date32()),
    }
    db.register("spelt", pa.table(spelt))
    day_first = reading.dates == "day-first"
    if reading.dates == "auto":
        day_first = day_comes_first(db, "spelt", [_PERIOD], file)
    db.execute(f"""
        CREATE TABLE {table} AS
        SELECT text AS period, coalesce(day, ({time_sql(_PERIOD, day_first)})::DATE) AS date
        FROM spelt
        WHERE date BETWEEN '1900-01-01' AND last_day(current_date) + 7
           OR date = make_date(year(current_date), 12, 31)""")
    return table


def day_of(text: str) -> date | None:
    """The last day of a week, or the first of a month, quarter or year. None for any other text."""
    match = next(filter(None, (re.fullmatch(form, text.lower()) for form in _FORMS)), None)
    if not match:
        return None
    year, parts = int(match["year"]), match.groupdict()
    try:
        if "mmwr" in parts:
            return date.fromordinal(Week(year, int(parts["mmwr"])).enddate().toordinal())
        if "iso" in parts:
            return date.fromisocalendar(year, int(parts["iso"]), 7)
        month = parts.get("month") or str(3 * int(parts.get("quarter", 1)) - 2)
        return date(year, _MONTHS.get(month[:3]) or int(month), 1)
    except ValueError:
        return None
