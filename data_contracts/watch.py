"""What watching a domain's models found."""

from functools import cache

from data_contracts.contract import Column, Contract


@cache
def watch_table(domain: str) -> Contract:
    return Contract(
        name=f"{domain}_watch",
        description="How each champion fared on the data that arrived after it was trained.",
        key=("model", "model_version", "kind", "measure"),
        columns=(
            Column("model", "text", "The name in the registry"),
            Column("model_version", "integer", "Version in the registry"),
            Column("kind", "text", "drift or error", one_of=("drift", "error")),
            Column("measure", "text", "The input compared, or the measure of error"),
            Column("rows", "integer", "New values or outcomes that it rests on", "rows"),
            Column("value", "number", "The population stability index, or the error"),
            Column("expected", "number", "The same error in the version's backtest"),
            Column("limit", "number", "The most that passes, with an allowance for chance"),
        ),
    )
