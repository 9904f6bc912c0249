"""The one report builder: a domain's template within the shared page."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, PrefixLoader, StrictUndefined
from markupsafe import Markup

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
        loader=PrefixLoader(loaders), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"count": "{:,.0f}".format, "fixed": _fixed, "span": _span}
    environment.filters["with_contents"] = _with_contents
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


def _with_contents(body: Markup) -> Markup:
    """Links to the sections, and then the body. Users' text in it is already escaped."""
    links: list[str] = []

    def anchored(heading: re.Match[str]) -> str:
        links.append(f'<a href="#part-{len(links) + 1}">{heading[1]}</a>')
        return f'<h2 id="part-{len(links)}">{heading[1]}</h2>'

    sections = re.sub("<h2>(.*?)</h2>", anchored, str(body))
    return Markup(f"<nav>{''.join(links)}</nav>\n{sections}")


def _fixed(number: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if number is None or number != number else f"{number:,.{digits}f}"


def _span(periods: Sequence[Any]) -> str:
    first, last = min(periods), max(periods)
    return str(first) if first == last else f"{first}\N{EN DASH}{last}"
