"""`phflow study`."""

from importlib import import_module

from pipelines.cli.terminal import out, print_records
from pipelines.domains import DOMAINS, look_up
from pipelines.home import Home
from pipelines.privacy import withholding
from pipelines.settings import load_settings
from pipelines.step import Result, Step


def print_study(home: Home, name: str, dataset: str, sources: dict[str, str]) -> None:
    domain = look_up("study", name, {d.name: d for d in DOMAINS.values() if d.has_study})
    step = Step(home, dataset, load_settings(home, dataset))
    with withholding(domain):
        result: Result = import_module(f"pipelines.{name}.study").run(step, sources)
    print_records(result.scores)
    out.print(result.summary)
