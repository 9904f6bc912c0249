"""The asset that watches a domain's models."""

import dagster as dg

from pipelines.domain import Domain
from pipelines.orchestration.steps import asset
from pipelines.step import Result, Step

_CHECKS = {
    "input_drift": "What has arrived since the champion was trained is like what it learned from.",
    "real_error": "On outcomes that it never saw, its error is near that of its backtest.",
}


def watch_asset(domain: Domain) -> dg.AssetsDefinition:
    @asset(
        domain, domain.watch, reads=[], optional=[*domain.loaded, *domain.models], checks=_CHECKS
    )
    def watch(step: Step) -> Result:
        """Input drift and real error of each champion, on data that came after its training."""
        from pipelines.watching.findings import watch

        return watch(step, domain)

    return watch
