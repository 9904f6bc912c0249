"""The entry point. Each command imports what it needs when it runs, so that `--help` is quick."""

import logging
import os
import re
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from data_contracts.errors import InputError
from pipelines.cli import data_commands, model_commands, run_commands
from pipelines.cli.options import HomeOption
from pipelines.cli.terminal import Lines, out
from pipelines.progress import console, log

_DISK_FULL = "No space left on device|disk is full|disk I/O error"
"""As Delta, DuckDB and SQLite say it."""

app = typer.Typer(
    help="Public-health pipelines: validated tables, trained models and a registry, in one home.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (run_commands, data_commands, model_commands):
    app.add_typer(commands.app)


def main() -> None:
    log.addHandler(Lines())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except (InputError, OSError) as error:
        console.print(f"Error: {error}", style="red")
        sys.exit(1)
    except Exception as error:
        if not re.search(_DISK_FULL, str(error)):
            raise
        console.print("Error: the home's disk is full, or failing. Nothing is lost.", style="red")
        sys.exit(1)


@app.callback(invoke_without_command=True)
def options(
    home: HomeOption = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if show_version:
        out.print(f"phflow {version('phflow')}")
        raise typer.Exit
    if home:
        os.environ["PHFLOW_HOME"] = str(home)
