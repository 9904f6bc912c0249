"""Contracts as Markdown, for the data dictionary and the model cards."""

from collections.abc import Iterable

from data_contracts.contract import Contract


def column_table(contract: Contract) -> str:
    lines = ["| column | type | meaning |", "|---|---|---|"]
    for column in contract.columns:
        kind = column.kind + (", required" if contract.is_required(column) else "")
        unit = f" ({column.unit})" if column.unit else ""
        sensitive = ". Sensitive" if column.sensitive else ""
        lines.append(f"| `{column.name}` | {kind} | {column.description}{unit}{sensitive} |")
    return "\n".join(lines)


def data_dictionary(contracts: Iterable[Contract]) -> str:
    sections = [
        "# Data dictionary",
        "Generated from `data_contracts/` by `make docs`. "
        "In SQL, every table also has a `dataset` column.",
    ]
    for contract in contracts:
        key = ", ".join(f"`{name}`" for name in contract.key)
        sections += [f"## {contract.name}", f"{contract.description} Key: {key}."]
        sections.append(column_table(contract))
        for column in contract.columns:
            if column.one_of:
                sections.append(f"`{column.name}` is one of: {', '.join(column.one_of)}.")
    return "\n\n".join(sections) + "\n"
