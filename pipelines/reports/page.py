"""The one report builder: a domain's template within the shared page."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, PrefixLoader, StrictUndefined

from pipelines.domain import Domain, ReportSpec
from pipelines.files import replacing
from pipelines.reports.quality import load_quality, newest_findings
from pipelines.step import Result, Step
from pipelines.storage.tables import now


def write_page(step: Step, domain: Domain, report: ReportSpec, **values: Any) -> Result:
    """Render `pipelines/<domain>/<report>.html.jinja`. Every value is escaped but the charts."""
    loaders = {
        "shared": PackageLoader("pipelines.reports"),
        "own": PackageLoader(f"pipelines.{domain.name}", "."),
    }
    environment = Environment(
        loader=PrefixLoader(loaders), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"count": "{:,.0f}".format, "fixed": _fixed, "span": _span}
    page = environment.get_template(f"own/{report.name}.html.jinja").render(
        synthetic=step.settings.synthetic,
        dataset=step.dataset,
        written=now(),
        sources=load_quality(step.tables, domain),
        watched=newest_findings(step.tables, domain),
        **values,
    )
    path = step.home.report(report.name, step.dataset)
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")
    return Result(summary=f"reports/{path.name}")


def _fixed(number: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if number is None or number != number else f"{number:,.{digits}f}"


def _span(periods: Sequence[Any]) -> str:
    first, last = min(periods), max(periods)
    return str(first) if first == last else f"{first}\N{EN DASH}{last}"
