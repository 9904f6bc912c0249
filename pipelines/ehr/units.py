"""Keeping one unit in each input: 154 lb and 70 kg must not meet as 154 and 70."""

from pipelines.storage import sql

_SPELT = "nullif(regexp_replace(lower(unit), '[^a-z0-9%]', '', 'g'), '')"
_CONVERTED = {
    "'lbav', 'lb', 'lbs'": ("kg", "value * 0.45359237"),
    "'ini', 'in'": ("cm", "value * 2.54"),
    "'m'": ("cm", "value * 100"),
    "'degf'": ("cel", "(value - 32) / 1.8"),
    "'bpm', 'beatsmin', 'breathsmin'": ("min", "value"),
}
_UNITS = " ".join(f"WHEN {_SPELT} IN ({u}) THEN '{to}'" for u, (to, _) in _CONVERTED.items())
_VALUES = " ".join(f"WHEN {_SPELT} IN ({u}) THEN {how}" for u, (_, how) in _CONVERTED.items())
UNIT, VALUE = f"CASE {_UNITS} ELSE {_SPELT} END", f"CASE {_VALUES} ELSE value END"


def usual_units(db: sql.Connection, name: str) -> dict[str, str]:
    """The commonest unit of each input, whose name the SQL `name` gives."""
    counted = f"SELECT {name} AS input, {UNIT} AS own, count(*) AS n FROM observations GROUP BY ALL"
    query = f"SELECT input, first(own ORDER BY n DESC, own) FROM ({counted}) WHERE own IS NOT NULL"
    return dict(db.execute(f"{query} GROUP BY input ORDER BY input").fetchall())


def in_usual_unit(name: str, units: dict[str, str]) -> str:
    """SQL for whether an observation has no unit or, once converted, its input's usual one."""
    pairs = ", ".join(f"{sql.text(own)}: {sql.text(unit)}" for own, unit in units.items())
    return f"({UNIT} <> MAP {{{pairs}}}[{name}]) IS NOT TRUE" if units else "true"
