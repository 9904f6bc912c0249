"""`phflow accept` and `phflow reject`."""

from data_contracts.errors import InputError
from pipelines.cli.terminal import out
from pipelines.domains import SOURCES, TABLES, domain_of, look_up
from pipelines.home import Home
from pipelines.ingest.loader import Loader
from pipelines.privacy import withholding
from pipelines.settings import load_settings
from pipelines.storage.locks import lock
from pipelines.storage.tables import Tables
from pipelines.storage.warehouse import update_warehouse


def settle(home: Home, name: str, dataset: str, status: str) -> None:
    source = look_up("source", name, SOURCES)
    loader = Loader(source, Tables(home, dataset), load_settings(home, dataset))
    with lock(home, domain_of(source).job), withholding(domain_of(source)):
        settled, *loads = loader.settle(status)
    update_warehouse(home, TABLES)
    home.nudge(domain_of(source).name, dataset).touch()
    out.print(f"{status.title()} {settled['origin']}.")
    for load in loads:
        if load["status"] == "failed":
            raise InputError(load["message"])
        counts = ", ".join(f"{load[kind]:,} {kind}" for kind in ("added", "revised", "removed"))
        out.print(f"  {load['table_name']}: {counts}")
    if loads:
        out.print("The next refresh updates what it feeds.")
    elif status == "accepted":
        again = ", given the same --source," if settled["route"] == "once" else ""
        out.print(f"The home keeps no copy of it, so the next refresh{again} loads it.")
    if waiting := loader.ledger.set_aside("held"):
        out.print(f"Next in line: {waiting[0]['message']}")
