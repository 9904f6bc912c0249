"""The commands for registered models."""

from pathlib import Path
from typing import Annotated

import typer

from data_contracts.errors import InputError
from pipelines.cli.options import (
    HomeOption,
    ModelName,
    Reason,
    Sources,
    Version,
    existing_home,
    locations_of,
    pairs_of,
)
from pipelines.cli.terminal import out
from pipelines.progress import console

app = typer.Typer()
command = app.command(rich_help_panel="Models")


@command
def predict(
    model: Annotated[str, typer.Argument(help="NAME, NAME@ALIAS or NAME@VERSION.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file. Default: print.")
    ] = None,
    source: Sources = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Such as horizon=1.")
    ] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="Score patients as of this day.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Score with a registered model, from the home's tables or from new files."""
    from pipelines.cli.export import check_output, export
    from pipelines.prediction import predict

    locations = locations_of(source)
    check_output(output, locations.values())
    params = pairs_of(param, "--param", "horizon=1") | ({"as_of": as_of} if as_of else {})
    rows = predict(existing_home(home), model, locations, params)
    export(rows, output)
    if output:
        console.print(f"Wrote {len(rows):,} rows to {output}")


@command
def promote(
    model: ModelName, version: Version, reason: Reason = "", home: HomeOption = None
) -> None:
    """Make a version the champion, whatever the gate said. This also ends a rollback."""
    from pipelines.registry.champions import Champions

    champions = Champions.of(existing_home(home), model)
    number = str(champions.registry.version(model, version).version)
    champions.promote(number, reason)
    out.print(f"{model} version {number} is champion. The next refresh updates what it feeds.")


@command
def rollback(model: ModelName, reason: Reason = "", home: HomeOption = None) -> None:
    """Go back to the champion before this one, and stay there until a `promote`."""
    from pipelines.registry.champions import Champions

    version = Champions.of(existing_home(home), model).roll_back(reason)
    out.print(f"{model} version {version} is champion, and stays so until `phflow promote`.")


@command
def history(model: ModelName, home: HomeOption = None) -> None:
    """List every move of a model's champion."""
    from pipelines.cli.terminal import print_table
    from pipelines.registry.champions import Champions

    columns = ["version", "previous", "action", "reason"]
    moves = Champions.of(existing_home(home), model).history
    if not moves:
        raise InputError(f"{model} has had no champion yet. `phflow refresh` trains one.")
    rows = ([f"{move['at']:%Y-%m-%d %H:%M}", *(move[name] for name in columns)] for move in moves)
    print_table(["at (UTC)", *columns], rows)


@command
def retrain(model: ModelName, version: Version, home: HomeOption = None) -> None:
    """Train a version again, from the table versions and settings that it records."""
    from pipelines.history.retraining import retrain

    result = retrain(existing_home(home), model, version)
    promote = f"phflow promote {model} {result.figures['version']}"
    out.print(f"Registered {result.summary}. `{promote}` makes it the champion.")
