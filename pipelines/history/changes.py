"""The rows that a load added, revised and removed."""

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.journal import LOADS
from pipelines.storage import sql
from pipelines.storage.tables import Tables


def changes(tables: Tables, contract: Contract, back: int = 0) -> str:
    """A query for the newest load that changed the table, or for the one `back` loads before it.

    A revised row comes twice: as it `was`, and as `revised`.
    """
    loads = [
        load
        for load in tables.records(LOADS, table_name=contract.name, status="loaded")
        if load["from_version"] != load["to_version"]
    ]
    if back >= len(loads):
        count, hint = (
            (f"Only {len(loads)}", "") if loads else ("No", " Is it in another --dataset?")
        )
        raise InputError(
            f"{count} load(s) changed {contract.name} in the dataset {tables.dataset}.{hint}"
        )
    old, new = (
        tables.at({contract.name: loads[-1 - back][end]}).query(contract)
        for end in ("from_version", "to_version")
    )
    key = sql.names(contract.key)

    def only_in(rows: str, others: str, alone: str, differing: str) -> str:
        return f"""SELECT CASE WHEN _both THEN '{differing}' ELSE '{alone}' END AS change, own.*
                   FROM (FROM ({rows}) EXCEPT FROM ({others})) own
                   LEFT JOIN (SELECT {key}, true AS _both FROM ({others})) USING ({key})"""

    both = (
        f"{only_in(old, new, 'removed', 'was')} UNION ALL {only_in(new, old, 'added', 'revised')}"
    )
    return f"FROM ({both}) ORDER BY {key}, change DESC"
