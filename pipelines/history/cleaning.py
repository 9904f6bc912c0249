"""Deleting old table versions and raw copies, but none that is still referred to."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from data_contracts.contract import Contract
from pipelines.domains import DOMAINS, MODELS, SOURCES, TABLES
from pipelines.home import Home, qualified
from pipelines.ingest.ledger import Ledger
from pipelines.ingest.snapshots import kept_at
from pipelines.ingest.source import Source
from pipelines.ingest.transaction import Transaction
from pipelines.registry.client import Registry
from pipelines.registry.provenance import has_its_data, table_versions
from pipelines.settings import datasets_in, load_settings
from pipelines.storage import store
from pipelines.storage.locks import lock
from pipelines.storage.tables import Tables, now
from pipelines.storage.warehouse import update_warehouse


class Cleaned(NamedTuple):
    files: int
    snapshots: int
    size: int

    @property
    def summary(self) -> str:
        return (
            f"{self.files:,} file(s) of old table versions and {self.snapshots:,} raw "
            f"snapshot(s), {self.size / 2**20:,.1f} MiB in all"
        )


def clean(home: Home, keep_days: float, dry_run: bool = False) -> Cleaned:
    """Every moment of the last `keep_days` can still be queried, and every version retrained."""
    with ExitStack() as stack:
        for domain in DOMAINS.values():
            stack.enter_context(lock(home, domain.job))
        everywhere, since = (
            [Tables(home, d) for d in datasets_in(home)],
            now() - timedelta(keep_days),
        )
        for tables in everywhere:
            for source in SOURCES.values():
                with Transaction(source, tables).exclusive():  # undoing a load needs old versions
                    pass
        update_warehouse(home, TABLES)
        wanted, system = _wanted_by_models(everywhere), store.file_system(home)
        files, size = 0, 0
        for contract in TABLES:
            with everywhere[0].writing(contract):
                for file in _old_files(everywhere, contract, since, wanted[contract.name]):
                    files, size = files + 1, size + system.size(file)
                    if not dry_run:
                        system.rm_file(file)
        raw = [f for source in SOURCES.values() for f in _old_snapshots(everywhere, source, since)]
        size += sum(file.stat().st_size for folder in raw for file in folder.rglob("*"))
        for folder in () if dry_run else raw:
            shutil.rmtree(folder)
    return Cleaned(files, len(raw), size)


def _wanted_by_models(everywhere: list[Tables]) -> dict[str, set[tuple[str, int]]]:
    """For each table, the datasets and versions that a registered model records."""
    wanted = defaultdict(set)
    for tables in everywhere:
        registry = Registry(tables.home, load_settings(tables.home, tables.dataset))
        for version in (v for m in MODELS for v in registry.versions(qualified(m, tables.dataset))):
            for table, number in (
                table_versions(version).items() if has_its_data(version, tables) else ()
            ):
                wanted[table].add((tables.dataset, number))
    return wanted


def _old_files(
    everywhere: list[Tables], contract: Contract, since: datetime, wanted: set[tuple[str, int]]
) -> list[str]:
    home, recent, kept = everywhere[0].home, [], set[str]()
    for version, at in store.commits(home, contract):
        recent.append(version)
        if at <= since:  # the version that was current then
            break
    for version in recent:
        kept.update(*store.files_by_dataset(home, contract, version).values())
    for dataset, version in wanted:
        if recent and version <= recent[0]:
            kept.update(store.files_by_dataset(home, contract, version).get(dataset, []))
    stored = (file for t in everywhere for file in store.files_ever(home, contract, t.dataset))
    return [file for file in stored if file not in kept]


def _old_snapshots(everywhere: list[Tables], source: Source, since: datetime) -> Iterator[Path]:
    """All but the recent ones, each dataset's last, and those that wait for a decision."""
    home, kept = everywhere[0].home, set()
    for ledger in (Ledger.of(source, tables) for tables in everywhere):
        recent = [record for record in ledger.records if record["at"] > since]
        for record in (*recent, *ledger.loaded[-1:], *ledger.set_aside("held", "accepted")):
            kept.add(kept_at(home, source, record["snapshot"] or "none"))
    return (folder for folder in home.raw(source.name).glob("*/") if folder not in kept)
