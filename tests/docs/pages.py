"""Reads the manual's Markdown."""

import re

from tests.support import ROOT

README = ROOT / "README.md"
DOCS = ROOT / "docs"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    """The language and text of each fenced block."""
    return FENCE.findall(read(page))


def prose(page):
    return FENCE.sub("", read(page))


def links(text):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", text))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def sections(page):
    """The text under each second-level heading."""
    parts = re.split(r"^## (.*)\n", prose(page), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))
