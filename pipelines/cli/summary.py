"""The start and the end of a refresh: which domains run, and how it went."""

from collections.abc import Mapping, Sequence

from data_contracts.errors import InputError
from pipelines.cli.terminal import out, print_records
from pipelines.domain import Domain
from pipelines.domains import DOMAINS, SOURCES, look_up
from pipelines.home import Home
from pipelines.orchestration.outcome import Outcome
from pipelines.progress import console


def choose_domains(names: Sequence[str], sources: Mapping[str, str]) -> list[Domain]:
    """Those named; else those that the given sources feed; else all."""
    given = {look_up("source", name, SOURCES) for name in sources}
    fed = [domain for domain in DOMAINS.values() if given & set(domain.sources)]
    chosen = [look_up("domain", name, DOMAINS) for name in dict.fromkeys(names)]
    if chosen and (other := next((domain for domain in fed if domain not in chosen), None)):
        raise InputError(f"A --source belongs to {other.name}, which is not among the domains.")
    return chosen or fed or list(DOMAINS.values())


def print_summary(outcomes: Sequence[Outcome], home: Home, dataset: str) -> bool:
    """True if nothing failed or is held."""
    for outcome in outcomes:
        out.print(f"\n{outcome.domain.name}", style="bold")
        width = max(map(len, outcome.assets), default=0)
        for name, facts in outcome.assets.items():
            unchanged = " (unchanged)" if facts["unchanged"] else ""
            out.print(f"  {name:<{width}}  {facts.get('path', facts['summary'])}{unchanged}")
        for name, facts in outcome.assets.items():
            if "scores" in facts:
                out.print(f"\n  Scores of {name}:")
                print_records([record.data for record in facts["scores"].records])
        if not outcome.assets and not outcome.errors:
            source = outcome.domain.sources[0].name
            out.print(
                f"  Not set up: no data yet. Give --source {source}=PATH, "
                f"or put a file in {home.inbox(source, dataset)}"
            )
        for warning in outcome.warnings:
            out.print(f"  Warning: {warning}", style="yellow")
        for error in outcome.errors:
            console.print(f"  Failed: {error}", style="red")
        for message in outcome.held:
            console.print(f"  Held: {message}", style="red")
    return not any(outcome.errors or outcome.held for outcome in outcomes)
