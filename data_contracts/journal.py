"""The tables in which the pipelines keep account of their own work."""

from data_contracts.contract import Column, Contract

_STATUSES = ("loaded", "unchanged", "failed", "held", "accepted", "rejected")

LOADS = Contract(
    name="loads",
    description="Every attempt to load an arrival, one row per table that it holds.",
    key=("source", "table_name", "at"),
    columns=(
        Column("source", "text", "The source's name"),
        Column("table_name", "text", "The table loaded"),
        Column("at", "time", "When the attempt ended", "UTC"),
        Column("status", "text", "The outcome, or how a hold was settled", one_of=_STATUSES),
        Column("route", "text", "How it arrived", one_of=("origin", "inbox", "once")),
        Column("origin", "text", "The path or URL, without credentials or query"),
        Column("snapshot", "text", "SHA-256 of the raw bytes; names the folder under raw/"),
        Column("revision", "text", "The publisher's own mark of this release"),
        Column("complete", "flag", "It holds all of the source's rows, and so removes any others"),
        Column("reader", "text", "Hashes of the settings and the code that read it"),
        Column("rows_read", "integer", "Rows in the arrival", "rows"),
        Column("added", "integer", "Keys that were new to the table", "rows"),
        Column("revised", "integer", "Keys whose values changed", "rows"),
        Column("removed", "integer", "Keys withdrawn, or that a full pull lacked", "rows"),
        Column("quarantined", "integer", "Bad rows set aside", "rows"),
        Column("blocked", "integer", "Rows of erased people, left out", "rows"),
        Column("from_version", "integer", "The table's Delta version before the load"),
        Column("to_version", "integer", "Its version after the load"),
        Column("faults", "text", "JSON: how many rows failed each check"),
        Column("message", "text", "Why the load failed or was held"),
    ),
)

QUARANTINE = Contract(
    name="quarantine",
    description="Rows that broke their contract and were left out of a load.",
    key=("table_name", "at", "file", "row"),
    columns=(
        Column("table_name", "text", "The table the row was meant for"),
        Column("at", "time", "Joins to loads", "UTC"),
        Column("file", "text", "The file it stood in"),
        Column("row", "integer", "Its row in that file, counting the header and title rows"),
        Column("reason", "text", "The rules it broke", required=True),
        Column("record", "text", "JSON of the row as read, without sensitive columns"),
    ),
)

STEPS = Contract(
    name="steps",
    description="Each asset's finished work, by which an unchanged asset is recognised.",
    key=("asset", "at"),
    columns=(
        Column("asset", "text", "The asset's name"),
        Column("at", "time", "When it finished", "UTC"),
        Column("seconds", "number", "How long it took", "s"),
        Column("fingerprint", "text", "Hash of its inputs, settings and code", required=True),
        Column("output", "text", "Hash of what it left behind", required=True),
        Column("result", "text", "JSON of its summary, figures and checks"),
    ),
)

PROMOTIONS = Contract(
    name="promotions",
    description="Every move of a model's champion.",
    key=("model", "at"),
    columns=(
        Column("model", "text", "The name in the registry"),
        Column("at", "time", "When it moved", "UTC"),
        Column("version", "integer", "The new champion", required=True),
        Column("previous", "integer", "The champion until then"),
        Column("action", "text", "What moved it", one_of=("gate", "promote", "rollback")),
        Column("reason", "text", "The gate's verdict, or the command's --reason"),
    ),
)

ERASURES = Contract(
    name="erasures",
    description="The patients and subjects who were erased, and whom no load brings back.",
    key=("source", "person"),
    columns=(
        Column("source", "text", "The source's name"),
        Column("person", "text", "SHA-256 of the person's id, or of a recording's hash"),
        Column("at", "time", "When the erasure began", "UTC"),
    ),
)

JOURNAL = (LOADS, QUARANTINE, STEPS, PROMOTIONS, ERASURES)
