"""One dataset's rows of the home's Delta tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from deltalake import WriterProperties, write_deltalake
from deltalake.exceptions import DeltaError

from data_contracts.contract import Contract
from data_contracts.journal import JOURNAL
from pipelines.hashing import hash_value
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.storage import sql, store
from pipelines.storage.locks import lock

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_MOST_FILES = 48
_Mode = Literal["overwrite", "append"]
_DELTA = {
    "delta.enableExpiredLogCleanup": "false",
    # Statistics would copy each column's least and greatest value, a note say, into the log.
    "delta.dataSkippingNumIndexedCols": "0",
}

Record = dict[str, Any]
"""A row of a journal table."""


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def period(newest: object) -> str:
    """A year as it is, and a time as its day."""
    return str(newest).partition(" ")[0]


class Contents(NamedTuple):
    rows: int
    newest: Any
    digest: str
    """Equal for equal rows, whatever their order and however they arrived."""


def rows_at_once(contract: Contract) -> int:
    """Writer and reader hold a row group whole, and a row can be a patient's every note."""
    return 2**7 if contract.bulk else 2**14


def _writer(contract: Contract) -> WriterProperties:
    return WriterProperties(compression="SNAPPY", max_row_group_size=rows_at_once(contract))


def select(contract: Contract, files: Sequence[str]) -> str:
    """A query for the contract's columns of these files. A column that a file lacks is null."""
    nulls = ", ".join(f"NULL::{sql.TYPES[c.kind]} AS {sql.name(c.name)}" for c in contract.columns)
    query = f"SELECT {nulls} WHERE false"
    if files:
        paths = ", ".join(map(sql.text, files))
        stored = f"read_parquet([{paths}], hive_partitioning = false, union_by_name = true)"
        query += f" UNION ALL BY NAME FROM {stored}"
    return f"SELECT {sql.names(contract.names)} FROM ({query})"


@lru_cache(maxsize=64)
def _fetch(home: Home, query: str) -> list[tuple[Any, ...]]:
    """Safe to cache: a query names its Parquet files, and only an erasure changes one."""
    with sql.connect(home) as db:
        return db.execute(query).fetchall()


class Past(NamedTuple):
    versions: Mapping[str, int | None]
    time: datetime
    """The journals are only added to, so their past is their rows up to a time."""


@dataclass(frozen=True)
class Tables:
    home: Home
    dataset: str = DEFAULT_DATASET
    past: Past | None = None

    def at(self, versions: Mapping[str, int | None], time: datetime = datetime.max) -> Tables:
        """For reading only: the tables at these versions, and any other as empty."""
        return replace(self, past=Past(versions, time))

    def files(self, contract: Contract) -> list[str]:
        is_past = self.past and contract not in JOURNAL
        version = self.version(contract) if is_past else None
        if is_past and version is None:
            return []
        return store.files_by_dataset(self.home, contract, version).get(self.dataset, [])

    def query(self, contract: Contract) -> str:
        return select(contract, self.files(contract))

    def query_ever(self, contract: Contract) -> str:
        """The rows of every version that is still stored, with repeats."""
        files = store.files_ever(self.home, contract, self.dataset)
        return select(contract, [file for file in files if file.endswith(".parquet")])

    def read(self, contract: Contract) -> pd.DataFrame:
        """All rows in key order, so that what is fitted on them does not depend on file order."""
        with sql.connect(self.home) as db:
            ordered = f"{self.query(contract)} ORDER BY {sql.names(contract.key)}"
            return db.sql(ordered).to_arrow_table().to_pandas()

    def records(self, contract: Contract, **equal: object) -> list[Record]:
        """The rows of a journal table that have these values, oldest first."""
        rows = _fetch(self.home, f'{self.query(contract)} ORDER BY "at"')
        records = (dict(zip(contract.names, row, strict=True)) for row in rows)
        until = self.past.time if self.past else datetime.max
        return [r for r in records if equal.items() <= r.items() and r["at"] <= until]

    def latest(self, contract: Contract, by: str) -> dict[str, Record]:
        """A journal table's newest row for each value of a column."""
        until = sql.text(self.past.time if self.past else datetime.max)
        query = f"""SELECT DISTINCT ON ({sql.name(by)}) * FROM ({self.query(contract)})
                    WHERE "at" <= {until}::TIMESTAMP ORDER BY "at" DESC"""
        records = (dict(zip(contract.names, row, strict=True)) for row in _fetch(self.home, query))
        return {record[by]: record for record in records}

    def contents(self, contract: Contract, source: str = "") -> Contents:
        """Of all rows; or, in a table that several sources feed, of one source's."""
        own = f"WHERE source = {sql.text(source)}" if source and "source" in contract.names else ""
        newest = f"max({sql.name(contract.period)})" if contract.period else "NULL"
        hashed = sql.names(name for name in contract.names if name != contract.bulk)
        query = f"SELECT count(*), {newest}, sum(hash({hashed}))"
        [(rows, period, total)] = _fetch(self.home, f"{query} FROM ({self.query(contract)}) {own}")
        return Contents(rows, period, hash_value([rows, total]))

    def version(self, contract: Contract) -> int | None:
        """None for a table that has had no commit."""
        if self.past:
            return self.past.versions.get(contract.name)
        table = store.open_table(self.home, contract)
        return table.version() if table else None

    def replace(self, contract: Contract, rows: pd.DataFrame | pa.RecordBatchReader) -> None:
        """Put `rows` in place of the dataset's rows, in one commit."""
        import pandas as pd

        if isinstance(rows, pd.DataFrame):
            rows = contract.arrow(rows).to_reader()
        self._commit(contract, rows, "overwrite")

    def replace_with(self, contract: Contract, db: sql.Connection, query: str) -> None:
        """`replace`, from a query whose rows need not fit in memory."""
        self.replace(contract, db.sql(query).to_arrow_reader(min(2**12, rows_at_once(contract))))

    def append(
        self, contract: Contract, rows: Sequence[Mapping[str, Any]] | pa.RecordBatchReader
    ) -> None:
        import pyarrow as pa

        if isinstance(rows, pa.RecordBatchReader):
            self._commit(contract, rows, "append")
        elif rows:
            self.append(contract, pa.Table.from_pylist(rows, contract.schema).to_reader())
            if len(self.files(contract)) > _MOST_FILES:  # a year's appends are thousands of files
                with self.writing(contract), sql.connect(self.home) as db:
                    whole = db.sql(self.query(contract)).to_arrow_reader()
                    self._write(contract, whole, "overwrite")

    def delete(self, contract: Contract, column: str, values: Sequence[str]) -> None:
        """Rewrites only the files that hold these values. Delta's log keeps the values."""
        listed = f"{sql.name(column)} IN ({', '.join(map(sql.text, values))})"
        with self.writing(contract):
            if values and (table := store.open_table(self.home, contract)):
                table.delete(f"dataset = {sql.text(self.dataset)} AND {listed}", _writer(contract))

    def writing(self, contract: Contract) -> AbstractContextManager[object]:
        assert not self.past, "The past cannot be written to."
        return lock(self.home, f"table-{contract.name}")

    def _commit(self, contract: Contract, rows: pa.RecordBatchReader, mode: _Mode) -> None:
        with self.writing(contract):
            self._write(contract, rows, mode)

    def _write(self, contract: Contract, rows: pa.RecordBatchReader, mode: _Mode) -> None:
        import pyarrow as pa

        schema = contract.schema.append(pa.field("dataset", pa.string()))
        causes: list[BaseException] = []

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                for batch in rows:
                    dataset = pa.repeat(self.dataset, len(batch))
                    yield batch.append_column("dataset", dataset).cast(schema)
            except BaseException as cause:  # Delta would report it as its own, in words only
                causes.append(cause)
                raise

        own_rows: dict[str, Any] = {"predicate": f"dataset = {sql.text(self.dataset)}"}
        try:
            write_deltalake(
                store.location(self.home, contract),
                pa.RecordBatchReader.from_batches(schema, batches()),
                partition_by="dataset",
                mode=mode,
                schema_mode="merge",
                description=contract.description,
                configuration=_DELTA,
                target_file_size=2**25,
                writer_properties=_writer(contract),
                **(own_rows if mode == "overwrite" else {}),
            )
        except DeltaError as error:
            raise (causes[0] if causes else error) from None
