"""Turns a compiler's log into findings on the user's lines."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from clspec.diagnostics import count
from clspec.model import Diagnostic, Location, Severity
from clspec.targets.units import Build, Unit

_MOST_NOTES = 4
_TOO_MUCH_LOCAL = re.compile(r"local memory \(\d+\) exceeds|local memory limit exceeded")
_PLACE = r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+)(?: <Spelling=.*?>)?"
_ERRORS = [
    re.compile(pattern)
    for pattern in (
        rf"{_PLACE}: (?:fatal )?error: (?P<text>.*)",  # clang, and so AMD, Intel and NVIDIA
        rf"(?:fatal )?error: {_PLACE}: (?P<text>.*)",  # PoCL, and clang's back end
        r'"(?P<file>.+)", line (?P<line>\d+)(?P<column>): (?:catastrophic )?error: (?P<text>.*)',  # older AMD
    )
]


class Error(NamedTuple):
    where: Location
    text: str


def _file_name(path: str, unit: Unit) -> str | None:
    """The user's file at a path in a log. A driver may have made the path absolute, or name a file of its own."""
    parts = os.path.normpath(path).replace(os.sep, "/").split("/")
    for start in range(len(parts)):
        if (name := "/".join(parts[start:])) in unit.reach:
            return name
    folders = tuple(f"{option[2:]}/" for option in unit.options if option.startswith("-I"))
    return os.path.normpath(path) if os.path.isabs(path) and path.replace(os.sep, "/").startswith(folders) else None


def _errors(build: Build) -> list[Error]:
    """Each distinct error. A copy repeats its original's errors, on the same lines."""
    whole = Location(build.unit.files[0])
    found: dict[tuple[str, int, str], Error] = {}
    lines = [line.strip() for line in build.log.splitlines() if line.strip()]
    for line in lines:
        if match := next(filter(None, (pattern.fullmatch(line) for pattern in _ERRORS)), None):
            name = _file_name(match["file"], build.unit)
            where = Location(name, int(match["line"]), int(match["column"] or 0)) if name else whole
            found.setdefault((where.file, where.line, match["text"]), Error(where, match["text"]))
    unplaced = [line for line in lines if "error" in line.lower()] or lines or ["the compiler gave no reason"]
    return list(found.values()) or [Error(whole, line) for line in dict.fromkeys(unplaced)]


def lacks_local_memory(build: Build) -> bool:
    return bool(_TOO_MUCH_LOCAL.search(build.log))


def unfound_includes(log: str) -> str:
    """The lines of a log that report them."""
    return "\n".join(line for line in log.splitlines() if re.search(r"error: '.*' file not found", line))


class Failure(NamedTuple):
    """A failed build, and what to call it."""

    build: Build
    code: str
    severity: Severity
    what: str
    blames_copies: bool = False

    def diagnostic(self, place: Callable[[Error], Location] = lambda error: error.where) -> Diagnostic:
        """One finding, at the first error; the next few are its notes."""
        unit, (first, *others) = self.build.unit, _errors(self.build)
        shown = [(place(error), error.text) for error in others[:_MOST_NOTES]]
        notes = [f"{where.place}: {text}" if where.line else text for where, text in shown]
        if len(others) > _MOST_NOTES:
            notes.append(f"and {count(len(others) - _MOST_NOTES, 'more error')}")
        if not unit.described:
            notes.append("no [programs] table holds this file, so it was built alone")
        message = f"'{unit.name}' {self.what}: {first.text}"
        return Diagnostic(self.code, self.severity, place(first), message, tuple(notes))
