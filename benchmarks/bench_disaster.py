"""Ten times the events against the time and memory, and one new event against its history."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, phflow, seconds
from phmodels.disaster.risk_model import RiskModel
from phmodels.serving import answer
from pipelines.disaster.sample_world import sample_usgs
from pipelines.home import Home
from pipelines.prediction import prepare

MODEL = "disaster-risk"
MAINSHOCKS = (3_000, 30_000)


def run(scratch: Path) -> Iterator[Figure]:
    """Each figure is the smaller catalogue's, against the larger's; 12 is the limit."""
    (few, small), (many, large) = (_measure(scratch / str(n), n) for n in MAINSHOCKS)
    for what, (value, unit) in small.items():
        yield Figure(f"{what}, {few:,} events", value, f"{many:,} events", large[what][0], unit)


def _measure(folder: Path, mainshocks: int) -> tuple[int, dict[str, tuple[float, str]]]:
    folder.mkdir()
    home, file, new = folder / "home", folder / "usgs.csv", folder / "new.csv"
    quakes = sample_usgs(mainshocks)
    quakes[:-1].to_csv(file, index=False)
    quakes[-1:].to_csv(new, index=False)
    refresh = phflow(home, "refresh", "disaster", "--offline", "--source", f"usgs={file}")

    registry, version, everything, _, _ = prepare(Home(home), MODEL)
    one = prepare(Home(home), MODEL, {"usgs": str(new)}).rows
    model = RiskModel.load(registry.download(version, folder) / "artifacts/model")
    tracemalloc.start()
    answer(model, everything, None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return len(quakes), {
        "first refresh": (refresh.seconds, "s"),
        "its peak memory": (refresh.peak_gb, "GB"),
        "scoring them all": (seconds(lambda: answer(model, everything, None), 2), "s"),
        "its peak allocations": (peak / 2**20, "MB"),
        "scoring one more": (seconds(lambda: answer(model, one, None), 5), "s"),
        "its history": (len(one) - 1, "rows"),
    }
