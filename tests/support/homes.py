"""Homes to test on, and the command as a user runs it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from pipelines.home import Home

PHFLOW = str(Path(sys.executable).with_name("phflow"))
REAL_DATA = Path(__file__).parents[3] / "shared" / "data"


def real(path):
    if not (REAL_DATA / path).exists():
        pytest.skip(f"needs the real data in ../shared/data/{path}")
    return REAL_DATA / path


def phflow(home, *arguments, check=True):
    command = [PHFLOW, *map(str, arguments), "--home", str(home.root)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def demo_home(folder, domain):
    parent = Home(folder / f"home-{domain}")
    with FileLock(folder / f"{domain}.lock"):
        if not (parent.root / "printed.txt").exists():
            printed = phflow(parent, "demo", domain).stdout
            (parent.root / "printed.txt").write_text(printed)
    return Home(parent.root / "demo")


def copy_of(home, folder):
    return Home(Path(shutil.copytree(home.root, folder / "copy of home")))
