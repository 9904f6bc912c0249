"""A home of generated samples, to try everything without any real data."""

from collections.abc import Sequence

import tomlkit

from pipelines.domain import Domain
from pipelines.domains import DOMAINS
from pipelines.home import Home
from pipelines.progress import log


def prepare_demo(parent: Home, domains: Sequence[Domain]) -> Home:
    """Write samples and settings in `<home>/demo`, apart from the user's own tables and models."""
    home = Home(parent.create().root / "demo").create()
    kept = tomlkit.parse(home.settings_file.read_text()) if home.settings_file.exists() else {}
    sources = dict(kept.get("sources", {}))
    for domain in domains:
        log.info("%s: generating samples", domain.name)
        folder = home.root / "samples" / domain.name
        folder.mkdir(parents=True, exist_ok=True)
        for source, path in domain.write_samples(folder).items():
            sources[source] = {"origin": path.relative_to(home.root).as_posix()}
    settings = {"offline": True, "synthetic": True, "sources": sources}
    settings |= {domain.name: domain.demo_settings for domain in DOMAINS.values()}
    home.settings_file.write_text(tomlkit.dumps(settings))
    return home
