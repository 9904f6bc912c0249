"""Every feature, training run, model and report of a refresh, with the demo's compact settings.

Each has ten times its usual input, against ten times its usual time: under 1 is worse than linear.
"""

from collections.abc import Iterator
from pathlib import Path

import tomlkit

from benchmarks.inputs import write
from benchmarks.measure import Figure, Usage, phflow
from data_contracts.journal import STEPS
from pipelines.domain import Domain
from pipelines.domains import DOMAINS
from pipelines.home import Home
from pipelines.storage.tables import Tables

_ALTERNATIVES = ("ilinet", "omop", "nhanes", "ehr_table")
"""These fill the same tables as another source of their domain."""
_AGAINST = "10 x a tenth"


def run(scratch: Path) -> Iterator[Figure]:
    for domain in DOMAINS.values():
        (small, before), (large, after) = (_refresh(domain, scratch, times) for times in (1, 10))
        what = f"phflow refresh {domain.name}"
        yield large.figure(what, _AGAINST, 10 * small.seconds)
        for asset, taken in after.items():
            yield Figure(f"  {asset}", taken, _AGAINST, 10 * before[asset])


def _refresh(domain: Domain, scratch: Path, times: int) -> tuple[Usage, dict[str, float]]:
    """The command's usage, and each asset's seconds."""
    home = Home(scratch / f"home-{domain.name}-{times}").create()
    names = [source.name for source in domain.sources if source.name not in _ALTERNATIVES]
    origins = {name: {"origin": str(write(name, scratch, times))} for name in names}
    own = {name: value for name, value in domain.demo_settings.items() if name != "policy"}
    home.settings_file.write_text(tomlkit.dumps({"sources": origins, domain.name: own}))
    usage = phflow(home.root, "refresh", domain.name, "--offline")
    return usage, {step["asset"]: step["seconds"] for step in Tables(home).records(STEPS)}
