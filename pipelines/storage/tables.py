"""One dataset's rows of the home's Delta tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import unquote

from deltalake import DeltaTable, WriterProperties, write_deltalake
from deltalake.exceptions import DeltaError

from data_contracts.contract import Contract
from pipelines.hashing import hash_value
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.storage import sql

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# Writer and reader hold a row group whole, and a row can be a patient's every note.
_WRITER = WriterProperties(compression="SNAPPY", max_row_group_size=2**14)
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


def files_by_dataset(home: Home, contract: Contract) -> dict[str, list[Path]]:
    """The Parquet files of a table's current version."""
    folder, files = home.tables / contract.name, dict[str, list[Path]]()
    if DeltaTable.is_deltatable(str(folder)):
        for uri in DeltaTable(folder).file_uris():
            partition, file = unquote(uri).split("/")[-2:]
            files.setdefault(partition.removeprefix("dataset="), []).append(
                folder / partition / file
            )
    return files


def select(contract: Contract, files: Sequence[Path]) -> str:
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
    """Safe to cache: a query names its Parquet files, and those never change."""
    with sql.connect(home) as db:
        return db.execute(query).fetchall()


@dataclass(frozen=True)
class Tables:
    home: Home
    dataset: str = DEFAULT_DATASET

    def query(self, contract: Contract) -> str:
        return select(contract, files_by_dataset(self.home, contract).get(self.dataset, []))

    def read(self, contract: Contract) -> pd.DataFrame:
        """All rows in key order, so that what is fitted on them does not depend on file order."""
        with sql.connect(self.home) as db:
            ordered = f"{self.query(contract)} ORDER BY {sql.names(contract.key)}"
            return db.sql(ordered).to_arrow_table().to_pandas()

    def records(self, contract: Contract, **equal: object) -> list[Record]:
        """The rows of a journal table that have these values, oldest first."""
        rows = _fetch(self.home, f'{self.query(contract)} ORDER BY "at"')
        records = (dict(zip(contract.names, row, strict=True)) for row in rows)
        return [record for record in records if equal.items() <= record.items()]

    def contents(self, contract: Contract, source: str = "") -> Contents:
        """Of all rows; or, in a table that several sources feed, of one source's."""
        own = f"WHERE source = {sql.text(source)}" if source and "source" in contract.names else ""
        newest = f"max({sql.name(contract.period)})" if contract.period else "NULL"
        query = f"SELECT count(*), {newest}, sum(hash({sql.names(contract.names)}))"
        [(rows, period, total)] = _fetch(self.home, f"{query} FROM ({self.query(contract)}) {own}")
        return Contents(rows, period, hash_value([rows, total]))

    def version(self, contract: Contract) -> int:
        return DeltaTable(self.home.tables / contract.name).version()

    def replace(self, contract: Contract, rows: pd.DataFrame | pa.RecordBatchReader) -> None:
        """Put `rows` in place of the dataset's rows, in one commit."""
        import pandas as pd

        if isinstance(rows, pd.DataFrame):
            rows = contract.arrow(rows).to_reader()
        self._commit(contract, rows, "overwrite")

    def append(self, contract: Contract, rows: Sequence[Mapping[str, Any]]) -> None:
        import pyarrow as pa

        if rows:
            self._commit(
                contract, pa.Table.from_pylist(rows, contract.schema).to_reader(), "append"
            )

    def _commit(
        self, contract: Contract, rows: pa.RecordBatchReader, mode: Literal["overwrite", "append"]
    ) -> None:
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
            with self.home.lock(f"table-{contract.name}"):
                write_deltalake(
                    self.home.tables / contract.name,
                    pa.RecordBatchReader.from_batches(schema, batches()),
                    partition_by="dataset",
                    mode=mode,
                    schema_mode="merge",
                    description=contract.description,
                    configuration=_DELTA,
                    target_file_size=2**25,
                    writer_properties=_WRITER,
                    **(own_rows if mode == "overwrite" else {}),
                )
        except DeltaError as error:
            raise (causes[0] if causes else error) from None
