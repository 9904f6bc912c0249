"""The commands that run pipelines."""

import os
from shlex import quote
from typing import Annotated

import typer

from pipelines.cli.options import (
    Dataset,
    Domains,
    HomeOption,
    Offline,
    Sources,
    existing_home,
    locations_of,
    open_home,
)
from pipelines.cli.terminal import out
from pipelines.home import DEFAULT_DATASET, Home

app = typer.Typer()
command = app.command(rich_help_panel="Running")


@command
def demo(domains: Domains = None, home: HomeOption = None) -> None:
    """Run everything on generated samples, in a home of its own: <home>/demo."""
    from pipelines.cli.summary import choose_domains, print_summary
    from pipelines.demo import prepare_demo
    from pipelines.orchestration.refresh import refresh

    chosen = choose_domains(domains or [], {})
    given = Home.find(home)
    is_the_demo = given.root.name == "demo" and (given.root.parent / "format").exists()
    own = prepare_demo(Home(given.root.parent) if is_the_demo else given, chosen)
    succeeded = print_summary(refresh(own, chosen), own, DEFAULT_DATASET)
    out.print(
        f"\nAll of this is synthetic. To look around: phflow ui --home {quote(str(own.root))}"
    )
    raise typer.Exit(0 if succeeded else 1)


@command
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

    found, sources = open_home(home), locations_of(source)
    chosen = choose_domains(domains or [], sources)
    outcomes = refresh(
        found, chosen, dataset=dataset, sources=sources, offline=offline, train=train
    )
    raise typer.Exit(0 if print_summary(outcomes, found, dataset) else 1)


@command
def study(
    domain: str, source: Sources = None, dataset: Dataset = DEFAULT_DATASET, home: HomeOption = None
) -> None:
    """Run a paper's experiments on the home's tables: too slow for each refresh."""
    from pipelines.cli.study import print_study

    print_study(open_home(home), domain, dataset, locations_of(source))


@command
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
    serve(open_home(home))


@command
def worker(
    queues: Annotated[list[str], typer.Argument(help="cpu, gpu or both.", show_default=False)],
    concurrency: Annotated[
        int | None, typer.Option(min=1, help="Steps at once. Default: one, or one for each GPU.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Take steps from a cluster's queues until interrupted."""
    from pipelines.cluster import require_extra

    require_extra()
    from pipelines.orchestration.workers import work

    work(open_home(home), queues, concurrency)


@command
def status(
    check: Annotated[
        bool, typer.Option("--check", help="Fail on stale data, a held load or a dead daemon.")
    ] = False,
    daemon: Annotated[bool, typer.Option(help="--no-daemon is for a home run by cron.")] = True,
    home: HomeOption = None,
) -> None:
    """Show each source's origin, newest period and last failure, and each model's champion."""
    from pipelines.cli.status import print_status

    problems = print_status(existing_home(home), check and daemon)
    raise typer.Exit(1 if check and problems else 0)
