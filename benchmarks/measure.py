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
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Figure(NamedTuple):
    """Lower is better, so a ratio over 1 favours phflow."""

    what: str
    ours: float
    against: str = ""
    theirs: float | None = None
    unit: str = "s"

    def row(self) -> list[str]:
        if self.theirs is None:
            return [self.what, f"{self.ours:.6g} {self.unit}", "", "", ""]
        ours, theirs = (f"{value:.4g} {self.unit}" for value in (self.ours, self.theirs))
        return [self.what, ours, self.against, theirs, f"{self.theirs / self.ours:.2f}"]


class Usage(NamedTuple):
    seconds: float
    peak_gb: float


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
    printed = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *map(str, words)])
    elapsed, peak = map(float, printed.split())
    return Usage(elapsed, peak / (2**30 if sys.platform == "darwin" else 2**20))


def phflow(home: Path, *words: object) -> Usage:
    return command(PHFLOW, *words, "--home", home)
