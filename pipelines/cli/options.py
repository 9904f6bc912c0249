"""The arguments and options that commands share."""

import os
from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from data_contracts.errors import InputError
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.progress import log

HomeOption = Annotated[
    Path | None,
    typer.Option("--home", help="Folder for all state. Default: $PHFLOW_HOME, else ~/.phflow."),
]
Domains = Annotated[list[str] | None, typer.Argument(help="Default: all.", show_default=False)]
Sources = Annotated[
    list[str] | None,
    typer.Option(
        "--source", metavar="NAME=PATH_OR_URL", help="Read a source from here, this once."
    ),
]
Dataset = Annotated[
    str, typer.Option(help="A separate cohort or panel, with its own rows and model.")
]
Offline = Annotated[bool, typer.Option("--offline", help="Contact no publisher.")]
ModelName = Annotated[str, typer.Argument(help="Such as obesity-forecast.", show_default=False)]
Version = Annotated[str, typer.Argument(help="A number or an alias.", show_default=False)]
SourceName = Annotated[str, typer.Argument(help="Such as brfss.", show_default=False)]
Reason = Annotated[str, typer.Option(help="Why, for the model's history.", show_default=False)]


def open_home(path: Path | None) -> Home:
    """The home, with its absolute paths brought up to date if it was moved or copied."""
    from pipelines.registry.local_store import follow_move

    home = Home.find(path).create()
    with home.lock("mlflow"):
        has_moved = follow_move(home)
    if has_moved:
        from pipelines.domains import TABLES
        from pipelines.storage.warehouse import update_warehouse

        update_warehouse(home, TABLES)
    return home


def existing_home(path: Path | None, dataset: str = DEFAULT_DATASET) -> Home:
    """For a command that loads nothing, to which a misspelt name would look like an empty home."""
    from data_contracts.journal import LOADS
    from pipelines.domains import look_up
    from pipelines.settings import datasets_in
    from pipelines.storage.store import files_by_dataset

    root = Home.find(path).root
    # Opening a home makes its folder private, which must not happen to any other folder.
    is_foreign = root.is_dir() and any(root.iterdir()) and not Home(root).is_begun
    if is_foreign or ((path or os.environ.get("PHFLOW_HOME")) and not root.is_dir()):
        raise InputError(f"There is no home at {root}. `phflow refresh` makes one.")
    home = open_home(path)
    if dataset != DEFAULT_DATASET:
        look_up("dataset", dataset, dict.fromkeys(datasets_in(home)))
    if (demo := root / "demo").is_dir() and not files_by_dataset(home, LOADS):
        log.warning("The demo has a home of its own. To use it, add --home %s", quote(str(demo)))
    return home


def pairs_of(options: list[str] | None, flag: str, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for option in options or ():
        name, _, value = option.partition("=")
        if not value:
            raise InputError(f"{flag} takes NAME=VALUE, such as {example}.")
        if name in pairs:
            raise InputError(f"{flag} {name} is given twice.")
        pairs[name] = value
    return pairs


def locations_of(options: list[str] | None) -> dict[str, str]:
    return {
        name: where if "://" in where else os.path.abspath(os.path.expanduser(where))
        for name, where in pairs_of(options, "--source", "brfss=export.csv").items()
    }
