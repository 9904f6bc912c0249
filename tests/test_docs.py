import re
from pathlib import Path

from pipelines.docs import generated_pages

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_generated_pages_are_current():
    for page, text in generated_pages().items():
        assert (ROOT / "docs" / page).read_text() == text, "run `make docs`"


def test_links_lead_somewhere():
    links = [
        (page, to) for page in PAGES for to in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())
    ]
    assert links
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
