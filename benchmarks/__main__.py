"""`python -m benchmarks [NAME...]` runs the `bench_NAME` modules, or all of them."""

import importlib
import pkgutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import benchmarks
from pipelines.cli.terminal import out, print_table

modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
every = [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
for name in sys.argv[1:] or every:
    if name not in every:
        sys.exit(f"There is no benchmark {name}. Choose from: {', '.join(every)}.")
    module = importlib.import_module(f"benchmarks.bench_{name}")
    out.print(f"{name}: {module.__doc__}")
    with TemporaryDirectory() as scratch:
        rows = [figure.row() for figure in module.run(Path(scratch))]
    print_table(["what", "phflow", "peak", "against", "theirs", "ratio"], rows)
