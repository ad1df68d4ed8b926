"""Turns a compiler's log into findings on the user's lines."""

import os
import re
from collections.abc import Collection

from clspec.model import Diagnostic, Location, Severity
from clspec.targets.units import Build

_MOST_NOTES = 4
_PLACE = r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+)(?: <Spelling=.*?>)?"
_ERRORS = [
    re.compile(pattern)
    for pattern in (
        rf"{_PLACE}: (?:fatal )?error: (?P<text>.*)",  # clang, and so AMD, Intel and NVIDIA
        rf"(?:fatal )?error: {_PLACE}: (?P<text>.*)",  # PoCL, and clang's back end
        r'"(?P<file>.+)", line (?P<line>\d+)(?P<column>): (?:catastrophic )?error: (?P<text>.*)',  # older AMD
    )
]


def _mirrored_name(path: str, names: Collection[str]) -> str | None:
    """The longest ending of `path` that is one of `names`; a driver may have made the path absolute."""
    parts = os.path.normpath(path).replace(os.sep, "/").split("/")
    return next((name for start in range(len(parts)) if (name := "/".join(parts[start:])) in names), None)


def _errors(build: Build) -> list[tuple[Location, str]]:
    """Each distinct error. A copy repeats its original's errors, on the same lines."""
    whole = Location(build.unit.files[0] if build.unit.files else "")
    found: dict[tuple[str, int, str], tuple[Location, str]] = {}
    lines = [line.strip() for line in build.log.splitlines() if line.strip()]
    for line in lines:
        if match := next(filter(None, (pattern.fullmatch(line) for pattern in _ERRORS)), None):
            name = _mirrored_name(match["file"], build.unit.reach)
            if name is None and os.path.isfile(match["file"]):
                name = os.path.abspath(match["file"])
            where = Location(name, int(match["line"]), int(match["column"] or 0)) if name else whole
            found.setdefault((where.file, where.line, match["text"]), (where, match["text"]))
    unplaced = [line for line in lines if "error" in line.lower()] or lines or ["the compiler gave no reason"]
    return list(found.values()) or [(whole, line) for line in dict.fromkeys(unplaced)]


def failure(build: Build, code: str, severity: Severity, what: str) -> Diagnostic:
    """One finding for a failed build, at its first error; the next few are its notes."""
    (where, text), *others = _errors(build)
    notes = [f"{at.place}: {other}" if at.line else other for at, other in others[:_MOST_NOTES]]
    if len(others) > _MOST_NOTES:
        notes.append(f"and {len(others) - _MOST_NOTES} more errors")
    if not build.unit.described:
        notes.append("no [programs] table holds this file, so it was built alone")
    return Diagnostic(code, severity, where, f"'{build.unit.name}' {what}: {text}", tuple(notes))
