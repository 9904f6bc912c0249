"""Generated files for every source, at a usual size (`times` = 1) or a multiple of it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_contracts.disaster_places import STATES
from pipelines.anomaly.sample import sample_streams
from pipelines.disaster import sample as disasters
from pipelines.disaster import sample_world as world
from pipelines.eeg.sample import write_cohort
from pipelines.ehr.sample import write_export
from pipelines.ehr.sources.nhanes_variables import PHQ9_ITEMS
from pipelines.obesity.sample import LOCATIONS, sample_export
from pipelines.surveillance.sample import sample_ilinet, sample_panel
from pipelines.text.sample import write_samples as write_texts
from tests.pipelines.ehr.records import xpt

_DISTRICTS = 50


def write(source: str, scratch: Path, times: int) -> Path:
    folder = scratch / f"{source}-{times}"
    folder.mkdir()
    WRITERS[source](folder, times)
    return folder


def _save(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)


def _copies(rows: pd.DataFrame, column: str, copies: int) -> pd.DataFrame:
    return pd.concat(rows.assign(**{column: rows[column] + f" {n}"}) for n in range(copies))


def _brfss(folder: Path, times: int) -> None:
    """There are only so many states, so here it is the larger size that is usual."""
    _save(folder, {"brfss": sample_export(LOCATIONS[: 5 * times], range(2011, 2023), times)})


def grid_edges(locations: int, width: int) -> pd.DataFrame:
    """For `sample_panel`'s districts, in rows of `width`: each has up to six neighbours."""
    steps = (1, width, width + 1)
    pairs = [(n, n + step) for n in range(1, locations - width) for step in steps]
    return pd.DataFrame(pairs, columns=["location", "neighbour"]).map("district {}".format)


def _omop(folder: Path, times: int) -> None:
    people, results = np.arange(5000 * times), np.arange(100_000 * times)
    rng, owner = np.random.default_rng(times), results % len(people)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=len(results)), "D")
    person = {"person_id": people, "year_of_birth": 1940 + people % 60, "gender_concept_id": 8532}
    measurement = {
        "measurement_id": results,
        "person_id": owner,
        "measurement_date": days,
        "measurement_concept_id": rng.choice([3042932, 3038553, 3004249], len(results)),
        "value_as_number": rng.integers(27, size=len(results)),
    }
    _save(folder, {"person": pd.DataFrame(person), "measurement": pd.DataFrame(measurement)})


def _nhanes(folder: Path, times: int) -> None:
    rng, people = np.random.default_rng(times), 10_000 * times
    files: dict[str, dict[str, Any]] = {
        "DEMO": {"SDDSRVYR": 8, "RIDAGEYR": rng.integers(18, 81, people), "RIAGENDR": 1},
        "DPQ": {item: rng.binomial(3, 0.15, people) for item in PHQ9_ITEMS},
        "BMX": {"BMXBMI": rng.normal(28, 3, people).round(1)},
    }
    for name, columns in files.items():
        rows = pd.DataFrame({"SEQN": range(1, people + 1)} | columns | {"A": "x", "B": "x"})
        (folder / f"{name}_H.xpt").write_bytes(xpt(rows))


def _ehr_table(folder: Path, times: int) -> None:
    rng, people = np.random.default_rng(times), 10_000 * times
    rows = pd.DataFrame(rng.normal(50, 9, (people, 20)).round(1)).add_prefix("test_")
    own: dict[str, Any] = {
        "patient_id": range(people),
        "label": rng.integers(2, size=people),
        "text": "Well.",
    }
    _save(folder, {"patients": rows.assign(**own)})


def _knowledge(folder: Path, times: int) -> None:
    rng, counties = np.random.default_rng(times), [f"{s.fips:02}001" for s in STATES.values()]
    tracts = [f"{county}{n:06}" for county in counties for n in range(150 * times)]
    svi = {"FIPS": tracts, "E_TOTPOP": 4000, "RPL_THEMES": rng.random(len(tracts)).round(4)}
    _save(folder, {"SVI_tract": pd.DataFrame(svi)})


WRITERS: dict[str, Callable[[Path, int], object]] = {
    "brfss": _brfss,
    "ilinet": lambda f, n: _save(f, {"ILINet": _copies(sample_ilinet(400), "REGION", 5 * n)}),
    "panel": lambda f, n: _save(f, {"panel": sample_panel(_DISTRICTS * n, 260)}),
    "edges": lambda f, n: _save(f, {"edges": grid_edges(_DISTRICTS * n, 7)}),
    "fhir": lambda f, n: write_export(f, 1000 * n, seed=n),
    "omop": _omop,
    "nhanes": _nhanes,
    "ehr_table": _ehr_table,
    "fema": lambda f, n: _save(f, disasters.sample_fema(600 * n, seed=n)),
    "emdat": lambda f, n: world.write_emdat(world.sample_emdat(800 * n, n), f / "emdat.xlsx"),
    "usgs": lambda f, n: _save(f, {"usgs": world.sample_usgs(1000 * n, seed=n)}),
    "unosat": lambda f, n: world.write_unosat(world.sample_usgs(), f, 1000 * n, n),
    "knowledge": _knowledge,
    "streams": lambda f, n: _save(f, {"streams": _copies(sample_streams(n), "stream", 2 * n)}),
    "eeg": lambda f, n: write_cohort(f, 10 * n, seconds=30),
    "texts": lambda f, n: write_texts(f, 400 * n),
}
