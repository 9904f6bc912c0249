"""Progress for people: lines go to the terminal and the Dagster run's log, bars to a terminal."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")

log = logging.getLogger("phflow")
console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


@contextmanager
def bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs. It yields the function that advances it."""
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(f"  {description}", total=total)
        yield lambda amount: progress.advance(task, amount)


def track(items: Sequence[T], description: str) -> Iterator[T]:
    with bar(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
