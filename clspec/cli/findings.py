"""Findings as a compiler shows them, in text that editors and MSBuild read right."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

import click

from clspec.advice import ALTERNATIVE, Advisor
from clspec.diagnostics import Lines, typed_path
from clspec.model import Diagnostic, Inputs, SourceFile

_EXCERPT_WIDTH = 120
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
# What MSBuild takes for a tool's own error or warning: the word, perhaps a code, and a colon.
_CATEGORY = re.compile(r"(?<![^\s:])(error|warning)(?=(?: [^\S\n]*+[^: \n]*+)?[^\S\n]*+:)", re.I)
_NOTED_FILE = re.compile(r"^.+?(?=:\d+: )|(?<= at ).+(?=:\d+$)")


def _is_msvc_format() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.meta.get("msvc_format"))


def defused(text: str) -> str:
    """On Windows, with `err*r:` for `error:`, which fails a build step under MSBuild whatever its exit status."""
    text = _CONTROL.sub("?", text)
    is_windows = os.environ.get("OS") == "Windows_NT" or _is_msvc_format()
    return _CATEGORY.sub(lambda match: f"{match[0][:-2]}*{match[0][-1]}", text) if is_windows else text


def _marked(line: bytes, diagnostic: Diagnostic) -> tuple[int, int] | None:
    """The start and length of what the finding points at."""
    if diagnostic.where.column:
        return diagnostic.where.column - 1, diagnostic.where.length
    word = rb"\b%s\b" % re.escape((diagnostic.kernel or "").encode())
    match = diagnostic.kernel and (re.search(word + rb"(?=\s*\()", line) or re.search(word, line))
    return (match.start(), len(match[0])) if match else None


def _excerpt(line: bytes, diagnostic: Diagnostic) -> list[str]:
    marked, number = _marked(line, diagnostic), f"{diagnostic.where.line:5}"
    start, length = marked or (0, 0)
    first = max(0, start - _EXCERPT_WIDTH // 2) if len(line) > _EXCERPT_WIDTH else 0

    def shown(until: int) -> str:
        return line[first:until].decode("utf-8-sig", "replace").expandtabs(4)

    rows = [f"{number} | {shown(first + _EXCERPT_WIDTH).rstrip()}"]
    if marked:
        width = len(shown(min(start + length, first + _EXCERPT_WIDTH))) - len(shown(start))
        rows.append(f"{'':{len(number)}} | {'':{len(shown(start))}}^{'~' * (width - 1)}")
    return rows


def _help(fix: str, given: set[str]) -> list[str]:
    """The parts of the advice that have not been given yet."""
    first, *others = fix.split(ALTERNATIVE)
    parts = [first, *(part for part in others if part not in given)]
    is_new = not given.issuperset(parts)
    given.update(parts)
    return [f"  help: {ALTERNATIVE.join(parts)}"] if is_new else []


def render(diagnostics: Iterable[Diagnostic], files: Mapping[str, SourceFile], inputs: Inputs | None = None) -> str:
    """Each piece of advice is given once. Of the notes with one code, only the first gets any."""
    lines, rows, advisor = Lines(files), [], Advisor(inputs, files)
    given: dict[str, set[str]] = defaultdict(set)
    path = cache(lambda name: typed_path(name, files, inputs))
    for diagnostic in diagnostics:
        where = diagnostic.where
        numbers = [str(number) for number in (where.line, where.column) if number]
        place, heading = (
            ":".join([path(where.file) or "clspec", *numbers]),
            f": {diagnostic.message} [{diagnostic.code}]",
        )
        if _is_msvc_format():
            place = os.path.abspath(path(where.file)) + f"({','.join(numbers or ['1'])})" if where.file else "clspec"
            heading = f" {diagnostic.code}: {diagnostic.message}"
        details = _excerpt(line, diagnostic) if (line := lines.at(where)) else []
        details += [f"  note: {_NOTED_FILE.sub(lambda match: path(match[0]), note)}" for note in diagnostic.notes]
        if diagnostic.severity != "note" or not given[diagnostic.code]:
            details += _help(advisor.fix(diagnostic), given[diagnostic.code])
        rest = "\n".join([heading, *details, ""])
        rows.append(defused(f"{place}: ") + diagnostic.severity + defused(rest))
    return "".join(rows)
