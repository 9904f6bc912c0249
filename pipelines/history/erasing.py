"""Erasing one patient or subject from every table and its history."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow.parquet as pq
from mlflow.entities.model_registry import ModelVersion

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from data_contracts.journal import ERASURES
from pipelines.domain import Domain
from pipelines.domains import SOURCES, TABLES, domain_of, look_up
from pipelines.home import Home, qualified
from pipelines.ingest.erased import person_hash
from pipelines.ingest.source import Source
from pipelines.ingest.transaction import Transaction
from pipelines.privacy import withholding
from pipelines.registry.client import Registry
from pipelines.registry.provenance import ERASED, has_its_data, trained_on
from pipelines.settings import datasets_in, load_settings
from pipelines.storage import sql, store
from pipelines.storage.locks import lock
from pipelines.storage.tables import Tables, now, rows_at_once, select
from pipelines.storage.warehouse import update_warehouse

Conditions = Mapping[Contract, str]
"""For each table, SQL that is true of the person's rows."""


class Erased(NamedTuple):
    dataset: str
    rows: int
    """In current and old versions alike."""
    marked: list[str]


def erase(home: Home, source_name: str, person: str, dataset: str | None = None) -> Erased:
    """It can be run again, and finishes what an interrupted one began."""
    known = {name: source for name, source in SOURCES.items() if source.tables[0].person}
    source = look_up("source of patients or subjects", source_name, known)
    domain = domain_of(source)
    with lock(home, domain.job), withholding(domain):
        home.sweep()
        tables = _find(home, domain, source, person, dataset)
        with Transaction(source, tables).exclusive():
            own = _everywhere(tables, domain, source, person)
            _block(tables, source, person, own[source.tables[0]])
            marked = _mark_models(tables, domain, own)
            # Traces are found through earlier tables, so the later ones go first.
            rows = sum(_remove(tables, t, own[t]) for t in domain.tables[::-1] if t in own)
        update_warehouse(home, TABLES)
    home.nudge(domain.name, tables.dataset).touch()
    return Erased(tables.dataset, rows, marked)


def _conditions(domain: Domain, source: Source, person: str) -> Conditions:
    return {
        table: f"{sql.name(table.person)} = {sql.text(person)}"
        + (f" AND source = {sql.text(source.name)}" if "source" in table.names else "")
        for table in domain.tables
        if table.person
    }


def _everywhere(tables: Tables, domain: Domain, source: Source, person: str) -> Conditions:
    """By id, and by the domain's traces. Features may be of a namesake in another source."""
    own = dict(_conditions(domain, source, person))
    telling = [table for table in domain.derived if table in own and "source" in table.names]
    if telling and not any(_count(tables.home, tables.query_ever(t), own[t]) for t in telling):
        return {table: own[table] for table in own if "source" in table.names}
    for table, trace in (domain.traces(tables, person) if domain.traces else {}).items():
        own[table] = f"({own.get(table, 'false')}) OR ({trace})"
    return own


def _block(tables: Tables, source: Source, person: str, condition: str) -> None:
    table, marks = source.tables[0], [person]
    if table.likeness:
        with sql.connect(tables.home) as db:
            rows = f"SELECT {table.likeness} FROM ({tables.query_ever(table)}) WHERE {condition}"
            marks += [mark for (mark,) in db.execute(rows).fetchall() if mark]
    known = {record["person"] for record in tables.records(ERASURES, source=source.name)}
    new = {person_hash(mark) for mark in marks} - known
    tables.append(ERASURES, [{"source": source.name, "person": h, "at": now()} for h in new])


def _find(home: Home, domain: Domain, source: Source, person: str, dataset: str | None) -> Tables:
    """Two cohorts may give one id to two people, so the dataset is never guessed."""
    own, found = _conditions(domain, source, person), []
    for tables in (Tables(home, name) for name in ([dataset] if dataset else datasets_in(home))):
        begun = tables.records(ERASURES, source=source.name, person=person_hash(person))
        held = (_count(home, tables.query_ever(t), own[t]) for t in source.tables if t in own)
        if begun or any(held):
            found.append(tables)
    if not found:
        raise InputError(f"No row of {source.name} has that id, now or in the past.")
    if len(found) > 1:
        names = ", ".join(tables.dataset for tables in found)
        raise InputError(f"That id is in the datasets {names}. Erase it from each with --dataset.")
    return found[0]


def _mark_models(tables: Tables, domain: Domain, own: Conditions) -> list[str]:
    registry, marked = Registry(tables.home, load_settings(tables.home, tables.dataset)), []
    for name in (qualified(model.name, tables.dataset) for model in domain.models):
        for version in registry.versions(name):
            if _may_have_learned(version, tables, domain, own):
                registry.client.set_model_version_tag(name, version.version, ERASED, "true")
                marked.append(f"{name} version {version.version}")
    return marked


def _may_have_learned(
    version: ModelVersion, tables: Tables, domain: Domain, own: Conditions
) -> bool:
    if not has_its_data(version, tables):
        return True
    then = trained_on(version, tables)
    seen = [table for table in own if then.files(table)]
    learned = [table for table in seen if table not in domain.loaded] or seen
    return any(_count(tables.home, then.query(table), own[table]) for table in learned)


def _remove(tables: Tables, contract: Contract, condition: str) -> int:
    """A commit takes them out of the table. Old files are then rewritten where they lie, so that
    everyone else's history stays.
    """
    home, kept = tables.home, f"WHERE ({condition}) IS NOT TRUE"
    if _count(home, tables.query(contract), condition):
        with sql.connect(home) as db:
            tables.replace_with(contract, db, f"FROM ({tables.query(contract)}) {kept}")
    removed, system = 0, store.file_system(home)
    with tables.writing(contract):
        for file in store.files_ever(home, contract, tables.dataset):
            if not file.endswith(".parquet"):  # left by a writer that was killed
                system.rm_file(file)
            elif count := _count(home, select(contract, [file]), condition):
                _rewrite(home, contract, file, f"FROM ({select(contract, [file])}) {kept}")
                removed += count
    return removed


def _rewrite(home: Home, contract: Contract, file: str, query: str) -> None:
    with sql.connect(home) as db, TemporaryDirectory(dir=home.scratch) as scratch:
        draft = Path(scratch, "rows.parquet")
        with pq.ParquetWriter(draft, contract.schema) as writer:
            for batch in db.sql(query).to_arrow_reader(rows_at_once(contract)):
                writer.write_batch(batch.cast(contract.schema))
        if store.bucket(home):
            store.file_system(home).put_file(str(draft), file)
        else:
            draft.replace(file)


def _count(home: Home, query: str, condition: str) -> int:
    with sql.connect(home) as db:
        return sql.count(db, f"FROM ({query}) WHERE {condition}")
