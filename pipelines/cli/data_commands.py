"""The commands for tables and their history."""

from typing import Annotated

import typer

from pipelines.cli.options import (
    Dataset,
    HomeOption,
    SourceName,
    existing_home,
)
from pipelines.cli.terminal import out
from pipelines.home import DEFAULT_DATASET

app = typer.Typer()
command = app.command(rich_help_panel="Data")


@command
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL, such as 'SHOW TABLES'.")],
    as_of: Annotated[
        str, typer.Option(metavar="DATE", help="The tables at a day's end, or at a time, in UTC.")
    ] = "",
    home: HomeOption = None,
) -> None:
    """Query the tables. Prints a table, or CSV when piped."""
    from pipelines.cli.query import moment, print_query

    print_query(existing_home(home), query, moment(as_of) if as_of else None)


@command
def changes(
    table: Annotated[str, typer.Argument(help="Such as brfss_estimates.", show_default=False)],
    back: Annotated[int, typer.Option(min=0, help="1 is the load before the last, and so on.")] = 0,
    dataset: Dataset = DEFAULT_DATASET,
    home: HomeOption = None,
) -> None:
    """List the rows that a table's last load added, revised and removed."""
    from pipelines.cli.query import print_query
    from pipelines.domains import LOADED, look_up
    from pipelines.history.changes import changes
    from pipelines.storage.tables import Tables

    tables = Tables(existing_home(home, dataset), dataset)
    print_query(tables.home, changes(tables, look_up("loaded table", table, LOADED), back))


@command
def accept(source: SourceName, dataset: Dataset = DEFAULT_DATASET, home: HomeOption = None) -> None:
    """Apply a source's held load."""
    from pipelines.cli.holds import settle

    settle(existing_home(home, dataset), source, dataset, "accepted")


@command
def reject(source: SourceName, dataset: Dataset = DEFAULT_DATASET, home: HomeOption = None) -> None:
    """Drop a source's held load, and keep the table as it is."""
    from pipelines.cli.holds import settle

    settle(existing_home(home, dataset), source, dataset, "rejected")


@command
def clean(
    keep_days: Annotated[
        float | None, typer.Option(min=0, help="Default: operations.keep_days, which is 365.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    home: HomeOption = None,
) -> None:
    """Delete old table versions and raw copies, but none that a registered model refers to."""
    from pipelines.history.cleaning import clean
    from pipelines.settings import load_settings

    found = existing_home(home)
    days = load_settings(found).operations.keep_days if keep_days is None else keep_days
    out.print(f"{'Would delete' if dry_run else 'Deleted'} {clean(found, days, dry_run).summary}.")


@command
def erase(
    source: Annotated[str, typer.Argument(help="Such as fhir or eeg.", show_default=False)],
    person: Annotated[str, typer.Argument(help="The patient's or subject's id in that source.")],
    dataset: Annotated[str | None, typer.Option(help="Needed if several have that id.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    home: HomeOption = None,
) -> None:
    """Erase one person from all tables and their history, and keep them out of later loads."""
    from pipelines.history.erasing import erase

    if not yes:
        typer.confirm("This cannot be undone. Erase them?", abort=True, err=True)
    erased = erase(existing_home(home), source, person.strip(), dataset)
    out.print(f"Erased {erased.rows:,} row(s) from the dataset {erased.dataset} and its history.")
    if erased.marked:
        marked = ", ".join(erased.marked)
        out.print(f"Marked as having learned from them: {marked}. A refresh replaces the champion.")
    out.print("Your own files, in the inbox or elsewhere, are as they were.")
