"""The files of EarthquakeNPP's ComCat_25 benchmark."""

import json
from pathlib import Path

import numpy as np

from data_contracts.contract import Column, Contract
from data_contracts.errors import InputError
from phmodels.disaster.etas import Catalogue
from pipelines.home import Home
from pipelines.ingest.archives import find_files
from pipelines.ingest.header import Layout
from pipelines.ingest.source import Reading
from pipelines.ingest.tabular import read_table
from pipelines.storage import sql

PARTS = ("train", "val", "test")
_NUMBERS = ("t_days", "x_km", "y_km", "magnitude")
_LAYOUT = Layout(
    Contract(
        "comcat",
        "",
        (
            Column("split", "text", "", one_of=PARTS, required=True),
            *(Column(name, "number", "", required=True) for name in _NUMBERS),
        ),
        key=("t_days",),
    )
)


def read_comcat(home: Home, folder: Path) -> tuple[Catalogue, dict[str, float]]:
    """The catalogue, and the ETAS parameters that the benchmark's authors fitted."""
    try:
        fitted = json.loads((folder / "etas_parameters.json").read_bytes())
        least, area, parameters = fitted["mc"], fitted["area"], fitted["final_parameters"]
    except (OSError, ValueError, KeyError):
        raise InputError(f"{folder} has no etas_parameters.json from ComCat_25.") from None
    with sql.connect(home) as db:
        part = read_table(Reading(folder, db, "utf-8"), next(find_files(folder, [".csv"])), _LAYOUT)
        rows = _LAYOUT.contract.checked(db.sql(f"{part.query} ORDER BY t_days").df())
    parts = {name: np.flatnonzero(rows["split"] == name) for name in PARTS}
    if (
        not all(map(len, parts.values()))
        or not rows["split"].map(PARTS.index).is_monotonic_increasing
    ):
        raise InputError(f"{part.file} must have the splits {', '.join(PARTS)}, in order of time.")
    days, x, y, magnitude = (rows[name].to_numpy(copy=True) for name in _NUMBERS)
    return Catalogue(days, np.stack([x, y], 1), magnitude - least, parts, area), parameters
