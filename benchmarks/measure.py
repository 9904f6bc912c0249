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


class Figure(NamedTuple):
    """Lower is better, so a ratio over 1 favours phflow."""

    what: str
    ours: float
    against: str = ""
    theirs: float | None = None
    unit: str = "s"

    def row(self) -> list[str]:
        if self.theirs is None:
            return [self.what, f"{self.ours:.4g} {self.unit}", "", "", ""]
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
    started = time.perf_counter()
    child = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Usage(time.perf_counter() - started, kilobytes / 2**20)


def phflow(home: Path, *words: object) -> Usage:
    return command(PHFLOW, *words, "--home", home)
