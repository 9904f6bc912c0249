"""The table in which every study keeps its finished work."""

from data_contracts.contract import Column, Contract

TRIALS = Contract(
    name="study_trials",
    description="Each finished trial of `phflow study`, by which an interrupted study goes on.",
    key=("fingerprint", "at"),
    columns=(
        Column("study", "text", "The study's name", required=True),
        Column("labels", "text", "JSON: which experiment, method and seed it is", required=True),
        Column("fingerprint", "text", "Hash of its labels, inputs, settings and code"),
        Column("at", "time", "When it finished", "UTC"),
        Column("seconds", "number", "How long it took", "s"),
        Column("result", "text", "Its rows, in pandas' JSON table layout", required=True),
    ),
)
