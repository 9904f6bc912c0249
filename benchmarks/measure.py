"""Timing calls and commands."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

REAL_DATA = Path(os.environ.get("BENCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
PHFLOW = Path(sys.executable).with_name("phflow")

# A child's peak memory starts at its parent's, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Figure(NamedTuple):
    """Lower is better, so a ratio over 1 favours phflow."""

    what: str
    ours: float
    against: str = ""
    theirs: float | None = None
    unit: str = "s"
    peak_gb: float | None = None

    def row(self) -> list[str]:
        ours, peak = self._shown(self.ours), f"{self.peak_gb:.2f} GB" if self.peak_gb else ""
        if self.theirs is None:
            return [self.what, ours, peak, "", "", ""]
        ratio = f"{self.theirs / self.ours:.2f}"
        return [self.what, ours, peak, self.against, self._shown(self.theirs), ratio]

    def _shown(self, value: float) -> str:
        return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"


class Usage(NamedTuple):
    seconds: float
    peak_gb: float
    printed: str

    def figure(self, what: str, against: str = "", theirs: float | None = None) -> Figure:
        return Figure(what, self.seconds, against, theirs, peak_gb=self.peak_gb)


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The quickest of some runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def command(*words: object) -> Usage:
    """Run a command that must succeed, start-up included."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, words)]
    printed, _, used = subprocess.check_output(launch, text=True).rstrip().rpartition("\n")
    elapsed, peak = map(float, used.split())
    return Usage(elapsed, peak / (2**30 if sys.platform == "darwin" else 2**20), printed)


def phflow(home: Path, *words: object) -> Usage:
    return command(PHFLOW, *words, "--home", home)
