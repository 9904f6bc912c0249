"""Made-up files in the publishers' layouts, for the demo, the tests and the benchmarks."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_contracts.disaster_places import STATES
from pipelines.disaster.sample_world import sample_emdat, sample_usgs, write_emdat, write_unosat

POLICY = """\
# Changing this file changes priorities at the next refresh or prediction. Nothing is retrained.
[weights]
vulnerability = 2

[[zones]]
name = "Gulf refineries"
polygon = [[-95.5, 29.0], [-89.5, 29.0], [-89.5, 30.7], [-95.5, 30.7]]
weight = 2

[[shelters]]
name = "Sacramento arena"
latitude = 38.6
longitude = -121.5

[[closed_routes]]
name = "Coastal highway"
path = [[-80.2, 25.8], [-81.7, 30.3]]
"""
# Each type's title, states, busiest month, share of incidents, and typical log10 cost.
_HAZARDS = {
    "Hurricane": ("HURRICANE", "TX LA MS AL FL GA SC NC PR", 9, 0.12, 7.5),
    "Flood": ("FLOODING", "ND MN IA MO IL AR TN KY WV PA NY VT", 4, 0.2, 7.0),
    "Severe Storm": ("SEVERE STORMS AND TORNADOES", "OK KS NE MO AL TN TX IN OH SD", 5, 0.3, 6.8),
    "Snowstorm": ("SEVERE WINTER STORM", "ME MA NY MI WI CO NH CT", 1, 0.13, 6.7),
    "Fire": ("WILDFIRES", "CA OR WA NV AZ NM MT", 8, 0.25, 6.8),
}
_KINDS = {"DR": "Major Disaster", "EM": "Emergency", "FM": "Fire Management"}


def write_samples(folder: Path) -> dict[str, Path]:
    paths = {name: folder / name for name in ("fema", "unosat", "knowledge")}
    for path in paths.values():
        path.mkdir(exist_ok=True)
    tables = {"fema": sample_fema(), "knowledge": sample_knowledge()}
    for source, files in tables.items():
        for name, rows in files.items():
            rows.to_csv(paths[source] / f"{name}.csv", index=False)
    paths |= {"emdat": folder / "emdat.xlsx", "usgs": folder / "usgs.csv"}
    quakes = sample_usgs()
    quakes.to_csv(paths["usgs"], index=False)
    write_emdat(sample_emdat(), paths["emdat"])
    write_unosat(quakes, paths["unosat"])
    (folder / "policy.toml").write_text(POLICY)
    return paths


def sample_fema(
    incidents: int = 400, years: tuple[int, int] = (2003, 2023), seed: int = 0
) -> dict[str, pd.DataFrame]:
    """The three tables by name. Large incidents are declared sooner, often after an emergency."""
    rng, rows = np.random.default_rng(seed), []
    for name in rng.choice(list(_HAZARDS), incidents, p=[own[3] for own in _HAZARDS.values()]):
        title, states, month, _, level = _HAZARDS[name]
        state, size = rng.choice(states.split()), rng.normal(0, 0.7)
        began = pd.Timestamp(rng.integers(*years), month, 15) + pd.Timedelta(
            days=round(rng.normal(0, 45))
        )
        cost = level + size + 0.4 * np.log10(STATES[state].millions / 5) + rng.normal(0, 0.3)
        declarations = [("DR", 1 + round(np.exp(2.8 - 1.3 * size + rng.normal(0, 0.4))), cost)]
        if name == "Fire" and size < 0.3:
            declarations = [("FM", 0, cost - 0.5)]
        elif size + rng.normal(0, 0.4) > 0.6:
            declarations.append(("EM", 0, cost - 2))
        for kind, delay, spent in declarations:
            rows.append(
                (
                    state,
                    kind,
                    began + pd.Timedelta(days=min(delay, 90)),
                    name,
                    title,
                    began,
                    10**spent,
                )
            )
    names = ["state", "declarationType", "declarationDate", "incidentType", "declarationTitle"]
    table = pd.DataFrame(rows, columns=[*names, "incidentBeginDate", "cost"])
    table = table.sort_values("declarationDate", kind="stable", ignore_index=True)
    table.insert(0, "disasterNumber", table.index + 90_001)
    table["lastRefresh"] = table["declarationDate"].max() + pd.Timedelta(days=30)
    for name in ("declarationDate", "incidentBeginDate", "lastRefresh"):
        table[name] = table[name].dt.strftime("%Y-%m-%dT00:00:00.000Z")
    return _in_fema_layouts(table.drop(columns="cost"), table["cost"], rng)


def _in_fema_layouts(
    table: pd.DataFrame, cost: pd.Series, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    areas = table.loc[table.index.repeat(rng.integers(1, 4, len(table)))]
    county = 1 + 2 * areas.groupby(level=0).cumcount()
    web = table.rename(columns={"state": "stateCode", "declarationTitle": "disasterName"})
    shares: dict[str, Any] = {
        "totalAmountIhpApproved": np.where(table["declarationType"] == "DR", 0.2, np.nan),
        "totalObligatedAmountPa": 0.7,
        "totalObligatedAmountHmgp": 0.1,
    }
    costs = table[["disasterNumber", "lastRefresh"]].assign(
        **{name: (cost * share).round(2) for name, share in shares.items()}
    )
    tables = {
        "DisasterDeclarationsSummaries": areas.assign(
            fipsStateCode=[f"{STATES[state].fips:02}" for state in areas["state"]],
            fipsCountyCode=county.map("{:03}".format),
            placeCode=99_000 + county,
            designatedArea=county.map("Sample {} (County)".format),
        ),
        "FemaWebDisasterDeclarations": web.replace({"declarationType": _KINDS}),
        "FemaWebDisasterSummaries": costs[rng.random(len(costs)) < 0.95],
    }
    return {
        name: rows.assign(id=range(len(rows))).reset_index(drop=True)
        for name, rows in tables.items()
    }


def sample_knowledge(seed: int = 0) -> dict[str, pd.DataFrame]:
    """Three counties stand for each state."""
    rng = np.random.default_rng(seed)
    counties = [
        (f"{state.fips:02}{n:03}", state.millions) for state in STATES.values() for n in (1, 3, 5)
    ]
    codes, people = [code for code, _ in counties], np.array([m for _, m in counties]) * 1e6 // 3
    svi = {"FIPS": codes, "E_TOTPOP": people, "RPL_THEMES": rng.random(len(codes)).round(4)}
    beds = {"fips_code": codes, "Staffed All Beds": people * rng.uniform(1, 4, len(codes)) // 1000}
    sites = [("Sample dam", "critical", 47.5, -101.4), ("Sample hall", "shelter", 30.0, -90.1)]
    return {
        "SVI_county": pd.DataFrame(svi),
        "hospital_beds": pd.DataFrame(beds),
        "sites": pd.DataFrame(sites, columns=["name", "layer", "latitude", "longitude"]),
    }
