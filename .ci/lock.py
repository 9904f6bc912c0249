"""Write requirements.lock from pyproject.toml, keeping the pins that still fit.

PyTorch's GPU packages are left out: pip adds those that the build it finds needs, and a CPU build
needs none.
"""

import re
import subprocess
import sys
from pathlib import Path

LOCK = Path("requirements.lock")
COMPILE = "pip compile pyproject.toml --extra dev --extra cluster --universal --python-version 3.11"

command = [sys.executable, "-m", "uv", *COMPILE.split(), "--no-header", "--no-annotate"]
subprocess.run([*command, "--quiet", "--output-file", LOCK], check=True)
pins = [pin for pin in LOCK.read_text().splitlines() if not re.match("nvidia-|cuda-|triton", pin)]
LOCK.write_text("\n".join(["# Written by `make lock`.", *pins, ""]))
