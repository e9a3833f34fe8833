"""The manual's links lead somewhere, and its reference is that of today's docstrings."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8"))
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [(to, a) for to, a in targets if not to.exists() or (a and a not in anchors(to))] == []


def test_the_reference_is_up_to_date():
    reference = runpy.run_path(str(ROOT / "docs/make_api.py"))["reference"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == reference
