"""Made-up streams in both layouts, each with an incident or two to find."""

from pathlib import Path

import numpy as np
import pandas as pd

INCIDENTS = {
    "emergency visits": ("2024-03-20", "2024-03-24"),
    "salmonella cases": ("2023-07-03", "2023-08-07"),
    "sensors/river level": ("2024-03-12 06:00", "2024-03-13 06:00"),
    "social/flood mentions": ("2024-03-12 14:00", "2024-03-12 17:00"),
}


def sample_streams(seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    days, weeks, hours, quarters = (
        pd.date_range(end="2024-03-31", periods=periods, freq=step)
        for periods, step in ((450, "D"), (200, "W-MON"), (1400, "h"), (2400, "15min"))
    )
    visits = 120 + 18 * (days.day_of_week == 0) + 10 * np.cos(2 * np.pi * days.day_of_year / 365)
    tide = 2 + 0.25 * np.sin(2 * np.pi * hours.hour / 24) + random.normal(0, 0.03, len(hours))
    chatter = 14 - 9 * np.cos(2 * np.pi * (quarters.hour - 3) / 24)
    streams = {
        "emergency visits": (days, random.poisson(visits), 65),
        "salmonella cases": (weeks, random.poisson(1.5, len(weeks)), 9),
        "sensors/river level": (hours, np.round(tide, 3), 0.9),
        "social/flood mentions": (quarters, random.poisson(chatter), 70),
    }
    frames = []
    for name, (times, normal, rise) in streams.items():
        during = pd.Series(times).between(*INCIDENTS[name]).to_numpy()
        swell = np.sin(np.pi * (during.cumsum() - 0.5) / during.sum()) * during
        values = np.asarray(normal) + (rise * swell).round(3 if rise < 1 else 0)
        frames.append(pd.DataFrame({"stream": name, "time": times, "value": values}))
    return pd.concat(frames, ignore_index=True)


def write_streams(folder: Path) -> Path:
    """The hospital's streams as one long table, and the others as a file each."""
    rows = sample_streams()
    alone = rows["stream"].str.contains("/")
    for name, own in rows[alone].groupby("stream"):
        file = folder / f"{name}.csv"
        file.parent.mkdir(parents=True, exist_ok=True)
        own.to_csv(file, columns=["time", "value"], header=["timestamp", "value"], index=False)
    rows[~alone].to_csv(folder / "hospital.csv", index=False)
    return folder
