"""Telling which of a source's tables a file holds, whatever it is called."""

from collections.abc import Sequence
from dataclasses import replace

from data_contracts.contract import Column, Contract
from data_contracts.errors import InputError
from pipelines.ingest.archives import File
from pipelines.ingest.header import Header, Layout
from pipelines.ingest.source import Reading


def as_text(contract: Contract, *names: str) -> Contract:
    """For columns that a source reads by itself."""
    columns = (Column(c.name, "text", "") if c.name in names else c for c in contract.columns)
    return replace(contract, columns=tuple(columns))


def layout_of(reading: Reading, file: File, layouts: Sequence[Layout]) -> Layout:
    """The first layout that the header satisfies, else the nearest, which names what it lacks."""
    from pipelines.ingest.delimited import DelimitedFile
    from pipelines.ingest.typed_files import TYPED_FORMATS

    columns = {
        f"{index} {name}": layout.spellings(name)
        for index, layout in enumerate(layouts)
        for name in layout.contract.names
    }
    everything = Contract("", "", tuple(Column(name, "text", "") for name in columns), ())
    probe = _Probe(everything, columns, optional=columns)
    if file.suffix in TYPED_FORMATS:
        first = next(TYPED_FORMATS[file.suffix](file, probe, reading.encoding), None)
        if first is None:
            raise InputError(f"{file.name} is empty: it has no rows.")
        found = set(first.column_names)
    else:
        found = set(DelimitedFile(file, probe, reading.encoding).positions)

    def share_found(index: int) -> float:
        layout = layouts[index]
        needed = [name for name in layout.contract.names if name not in layout.optional]
        return sum(f"{index} {name}" in found for name in needed) / len(needed)

    return layouts[max(range(len(layouts)), key=share_found)]


class _Probe(Layout):
    def require(self, header: Header, file: str) -> dict[str, int]:
        """Objects to nothing: the layout that is chosen will."""
        return {column: positions[0] for column, positions in header.positions.items()}
