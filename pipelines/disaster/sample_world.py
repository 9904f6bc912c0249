"""Made-up EM-DAT, USGS and UNOSAT files."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapefile
from pyproj import CRS

_COUNTRIES = ("BGD", "PHL", "IND", "HTI", "MOZ", "PER", "IDN", "ITA", "KEN", "MEX", "CHN", "NPL")
_TYPES = {
    "Flood": "Riverine flood",
    "Storm": "Tropical cyclone",
    "Earthquake": "Ground movement",
    "Drought": "Drought",
    "Epidemic": "Viral disease",
}
_FAULTS = {
    "Japan": (38.3, 142.0), "Chile": (-30.5, -71.8), "Indonesia": (-3.5, 101.0),
    "Tonga": (-20.0, -174.5), "Alaska": (58.5, -152.0), "Haiti": (18.4, -73.4),
    "Turkey": (38.0, 37.0), "Mexico": (16.5, -98.5), "the Philippines": (9.0, 126.5),
}  # fmt: skip
_OLDER_NAMES = {
    "DisNo.": "Dis No",
    "Magnitude": "Dis Mag Value",
    "Magnitude Scale": "Dis Mag Scale",
    "No. Injured": "No Injured",
    "Region": "Continent",
}


def sample_emdat(count: int = 500, seed: int = 0) -> pd.DataFrame:
    """Today's layout. As in the real table, many impacts, days and coordinates are empty."""
    rng = np.random.default_rng(seed)
    kind, country = rng.integers(len(_TYPES), size=count), rng.integers(len(_COUNTRIES), size=count)
    year, types = np.sort(rng.integers(2005, 2023, count)), np.array(list(_TYPES))[kind]
    magnitude = np.where(types == "Earthquake", rng.uniform(5, 8, count).round(1), np.nan)
    size = rng.normal(0, 0.5, count) + np.nan_to_num(magnitude - 6.5) + (6 - country) / 8

    def sometimes(values: np.ndarray, share: float) -> np.ndarray:
        return np.where(rng.random(count) < share, values, np.nan)

    codes = np.array(_COUNTRIES)[country]
    return pd.DataFrame(
        {
            "DisNo.": [
                f"{y}-{9000 + n % 1000}-{c}"
                for n, (y, c) in enumerate(zip(year, codes, strict=True))
            ],
            "Disaster Group": "Natural",
            "Disaster Type": types,
            "Disaster Subtype": np.array(list(_TYPES.values()))[kind],
            "Event Name": "",
            "ISO": codes,
            "Region": "Made up",
            "Magnitude": magnitude,
            "Magnitude Scale": np.where(types == "Earthquake", "Richter", ""),
            "Latitude": np.nan,
            "Longitude": np.nan,
            "Start Year": year,
            "Start Month": sometimes((2 * kind + rng.binomial(6, 0.5, count)) % 12 + 1, 0.97),
            "Start Day": sometimes(rng.integers(1, 29, count), 0.78),
            "Total Deaths": sometimes(np.ceil(10 ** (1.3 + size)), 0.72),
            "No. Injured": np.nan,
            "Total Affected": sometimes(np.ceil(10 ** (4 + size + (types == "Drought"))), 0.8),
            "Last Update": "2023-09-25",
        }
    )


def write_emdat(rows: pd.DataFrame, path: Path, older: bool = False) -> None:
    if older:
        rows = rows.rename(columns=_OLDER_NAMES).drop(columns="Last Update")
    with pd.ExcelWriter(path) as book:
        sheet = "emdat data" if older else "EM-DAT Data"
        rows.to_excel(book, sheet_name=sheet, index=False, startrow=6 * older)
        about = book.sheets[sheet] if older else book.book.create_sheet("EM-DAT Info")
        about["A1"], about["B1"] = "Source:", "Made up; no row is EM-DAT's"


def sample_usgs(mainshocks: int = 500, years: float = 8, seed: int = 0) -> pd.DataFrame:
    """Gutenberg-Richter magnitudes; the larger a shock, the more aftershocks, by Omori's law."""
    rng = np.random.default_rng(seed)
    fault = rng.integers(len(_FAULTS), size=mainshocks)
    size = rng.exponential(0.55, mainshocks).clip(max=3.5)
    place = np.array(list(_FAULTS.values()))[fault] + rng.normal(0, 1.2, (mainshocks, 2))
    parent = np.arange(mainshocks).repeat(1 + rng.poisson(0.25 * np.exp(1.3 * size)))
    after = np.append(False, np.diff(parent) == 0)
    days = rng.uniform(0, 365 * years, mainshocks)[parent]
    days += after * (0.05 * rng.pareto(0.4, len(parent))).clip(max=60)
    place = place[parent] + after[:, None] * rng.normal(0, 0.15, (len(parent), 2))
    magnitude = 5 + np.where(after, rng.exponential(0.55, len(parent)).clip(max=3), size[parent])
    time = pd.Timestamp("2015-01-01") + pd.to_timedelta(days, "D")
    rows = pd.DataFrame(
        {
            "time": time.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
            "latitude": place[:, 0].round(4),
            "longitude": ((place[:, 1] + 180) % 360 - 180).round(4),
            "depth": rng.gamma(2, 18, len(parent)).round(1),
            "mag": magnitude.round(1),
            "magType": "mww",
            "id": [f"xx{number:08}" for number in range(len(parent))],
            "updated": (time + pd.Timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
            "place": [f"Made up, near {list(_FAULTS)[own]}" for own in fault[parent]],
            "type": "earthquake",
            "status": "reviewed",
        }
    )
    return rows[days < 365 * years].sort_values("time", ignore_index=True)


def write_unosat(quakes: pd.DataFrame, folder: Path, sites: int = 80, seed: int = 0) -> None:
    """Damaged buildings around the largest of the last hundred earthquakes."""
    rng, quake = np.random.default_rng(seed), quakes.tail(100).nlargest(1, "mag").iloc[0]
    day = pd.Timestamp(quake["time"]).date()
    labels = ("Destroyed", "Severe Damage", "Moderate Damage", "Possible Damage")
    for earlier in folder.glob("Damage.*"):  # the writer would append to it
        earlier.unlink()
    with shapefile.Writer(folder / "Damage") as layer:
        layer.field("SensorDate", "D")
        layer.field("EventCode", "C")
        layer.field("Main_Dmg", "C")
        for x, y in rng.normal((quake["longitude"], quake["latitude"]), 0.05, (sites, 2)):
            layer.point(x, y)
            layer.record(day, f"EQ{day:%Y%m%d}XXX", str(rng.choice(labels)))
    (folder / "Damage.prj").write_text(CRS("EPSG:4326").to_wkt("WKT1_ESRI"))
