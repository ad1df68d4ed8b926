"""The manual agrees with itself and with the code."""

import re

import click
import pytest

from clspec.cli import group
from tests.docs.pages import DOCS, PAGES, README, anchors, links, prose, read, sections
from tests.support import ROOT, clspec

COMMANDS = {name: group.get_command(None, name) for name in group.list_commands(None)} | {"clspec": group}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for link in links(prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link for link in links(sections(README)["Documentation"])}
    assert listed == set(PAGES) - {README}


def test_the_readmes_figures_are_those_of_the_pages():
    rows = [row for row in sections(README)["Figures"].splitlines() if "**" in row]
    assert rows
    for row in rows:
        (link,) = links(row)
        text = read(ROOT / link.partition("#")[0])
        for figure in re.findall(r"\*\*(.*?)\*\*", row):
            assert re.search(rf"(?<![\d.,]){re.escape(figure)}(?![.,]?\d)", text), f"{figure} is not in {link}"


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_exactly_the_commands_options(name):
    reference = sections(DOCS / "commands.md")
    text = reference[name]
    if f"`{name}`" in reference["Input options"].strip().splitlines()[0]:
        text += reference["Input options"]
    cells = " ".join(re.findall(r"^\| (`-.*?) \|", text, re.M))
    options = [option for option in COMMANDS[name].params if isinstance(option, click.Option) and not option.hidden]
    assert set(re.findall(r"`(-[\w-]+)", cells)) == {flag for option in options for flag in option.opts}


def test_the_diagnostics_page_is_current():
    page = read(DOCS / "diagnostics.md")
    assert page == clspec("explain", "--markdown").stdout, "run: clspec explain --markdown > docs/diagnostics.md"


def test_the_code_map_names_real_files_and_every_package():
    names = set(re.findall(r"`([\w/*]+(?:/|\.\w+))`", prose(DOCS / "code-map.md"))) - {"clspec.c"}
    dispatcher = ROOT / "templates/dispatcher"
    assert [name for name in names if not any(top.joinpath(name).exists() for top in (ROOT, dispatcher))] == []
    assert {f"{path.name}/" for path in dispatcher.iterdir() if path.is_dir()} <= names
    assert {f"tests/{path.parent.name}/" for path in ROOT.glob("tests/*/test_*.py")} <= names
    packages = {f"{path.parent.relative_to(ROOT).as_posix()}/" for path in ROOT.glob("clspec/*/**/__init__.py")}
    assert packages <= names
