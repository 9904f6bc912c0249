"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import logging
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from data_contracts.errors import InputError
from pipelines.cli.terminal import Lines, out
from pipelines.home import DEFAULT_DATASET, Home
from pipelines.progress import console, log

app = typer.Typer(
    help="Public-health pipelines: validated tables, trained models and a registry, in one home.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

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


def main() -> None:
    log.addHandler(Lines())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except (InputError, OSError) as error:
        console.print(f"Error: {error}", style="red")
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


@app.command()
def demo(domains: Domains = None, home: HomeOption = None) -> None:
    """Run everything on generated samples, in a home of its own: <home>/demo."""
    from pipelines.cli.summary import choose_domains, print_summary
    from pipelines.demo import prepare_demo
    from pipelines.orchestration.refresh import refresh

    chosen = choose_domains(domains or [], {})
    own = prepare_demo(Home.find(home), chosen)
    succeeded = print_summary(refresh(own, chosen), own, DEFAULT_DATASET)
    out.print(f"\nAll of this is synthetic. To look around: phflow ui --home {own.root}")
    raise typer.Exit(0 if succeeded else 1)


@app.command()
def refresh(
    domains: Domains = None,
    source: Sources = None,
    dataset: Dataset = DEFAULT_DATASET,
    offline: Offline = False,
    train: Annotated[bool, typer.Option(help="--no-train stops after the features.")] = True,
    home: HomeOption = None,
) -> None:
    """Load what is new, then rebuild whatever depends on it: features, models and reports."""
    from pipelines.cli.summary import choose_domains, print_summary
    from pipelines.orchestration.refresh import refresh

    found, sources = Home.find(home), _locations(source)
    chosen = choose_domains(domains or [], sources)
    outcomes = refresh(
        found, chosen, dataset=dataset, sources=sources, offline=offline, train=train
    )
    raise typer.Exit(0 if print_summary(outcomes, found, dataset) else 1)


@app.command()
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

    check_output(output)
    params = _pairs(param, "--param") | ({"as_of": as_of} if as_of else {})
    rows = predict(Home.find(home), model, _locations(source), params)
    export(rows, output)
    if output:
        console.print(f"Wrote {len(rows):,} rows to {output}")


@app.command()
def study(
    domain: str, source: Sources = None, dataset: Dataset = DEFAULT_DATASET, home: HomeOption = None
) -> None:
    """Run a paper's experiments on the home's tables: too slow for each refresh."""
    from pipelines.cli.study import print_study

    print_study(Home.find(home), domain, dataset, _locations(source))


@app.command()
def status(home: HomeOption = None) -> None:
    """Show each source's origin, newest period and last failure, and each model's champion."""
    from pipelines.cli.status import print_status

    print_status(Home.find(home))


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL, such as 'SHOW TABLES'.")],
    home: HomeOption = None,
) -> None:
    """Query the tables. Prints a table, or CSV when piped."""
    from pipelines.cli.query import print_query

    print_query(Home.find(home), query)


@app.command()
def promote(model: ModelName, version: int, home: HomeOption = None) -> None:
    """Make a version the champion, whatever the gate said."""
    from pipelines.domains import parse_model
    from pipelines.registry.client import Registry
    from pipelines.settings import load_settings

    found = Home.find(home)
    registry = Registry(found, load_settings(found, parse_model(model)[1]))
    registry.set_alias(model, "champion", registry.version(model, str(version)).version)
    out.print(f"{model} version {version} is champion. The next refresh updates what it feeds.")


@app.command()
def ui(
    offline: Offline = False,
    port: Annotated[int | None, typer.Option(help="Dagster's port. Default: 3000.")] = None,
    mlflow_port: Annotated[int | None, typer.Option(help="MLflow's port. Default: 5000.")] = None,
    home: HomeOption = None,
) -> None:
    """Serve Dagster, with its daemon, and MLflow on 127.0.0.1 until interrupted."""
    from pipelines.cli.ui import serve

    given = {"OFFLINE": offline, "UI__PORT": port, "UI__MLFLOW_PORT": mlflow_port}
    os.environ.update({f"PHFLOW_{name}": str(value) for name, value in given.items() if value})
    serve(Home.find(home))


def _pairs(options: list[str] | None, flag: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for option in options or ():
        name, _, value = option.partition("=")
        if not value:
            raise InputError(f"{flag} takes NAME=VALUE.")
        if name in pairs:
            raise InputError(f"{flag} {name} is given twice.")
        pairs[name] = value
    return pairs


def _locations(options: list[str] | None) -> dict[str, str]:
    return {
        name: where if "://" in where else os.path.abspath(os.path.expanduser(where))
        for name, where in _pairs(options, "--source").items()
    }
