"""The catalogue of diagnostics, and how findings are silenced."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import NamedTuple

from clspec.model import Diagnostic, Inputs, Location, Plan, Severity, SourceFile
from clspec.resources import PACKAGE

_IGNORE = re.compile(rb"clspec:\s*ignore\[([^\]]*)\]")


class Code(NamedTuple):
    severity: Severity
    cause: str
    fix: str  # with blanks, which `clspec.advice` fills


@cache
def catalogue() -> dict[str, Code]:
    import tomllib

    codes: dict[str, Code] = {}
    directory = os.path.join(PACKAGE, "codes")
    for name in sorted(os.listdir(directory)):
        with open(os.path.join(directory, name), "rb") as stream:
            codes |= {code: Code(**fields) for code, fields in tomllib.load(stream).items()}
    return codes


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def typed_path(name: str, files: Mapping[str, SourceFile], inputs: Inputs | None) -> str:
    """A path that an editor can open from the current directory. A name is relative to SRC unless it was typed."""
    paths = [files[name].path] if name in files else []
    if name and inputs and name not in (inputs.config, inputs.compile_commands, *inputs.profiles, *inputs.roots):
        paths += filter(os.path.lexists, (os.path.abspath(os.path.join(root, name)) for root in inputs.roots))
    return paths[0].removeprefix(os.path.join(os.getcwd(), "")) if paths else name


class Lines:
    """Source lines. Findings come sorted by file, so it keeps one file."""

    def __init__(self, files: Mapping[str, SourceFile]) -> None:
        self._files = files
        self._name = ""
        self._lines: list[bytes] = []

    def at(self, where: Location) -> bytes:
        if not where.line or where.file not in self._files:
            return b""
        if where.file != self._name:
            with open(self._files[where.file].path, "rb") as stream:
                self._name, self._lines = where.file, stream.read().splitlines()
        return self._lines[where.line - 1] if where.line <= len(self._lines) else b""


def _ignored_codes(line: bytes) -> list[bytes]:
    return b" ".join(_IGNORE.findall(line)).replace(b",", b" ").split()


def unsilenced(diagnostics: Iterable[Diagnostic], plan: Plan) -> tuple[Diagnostic, ...]:
    """Those that neither the config nor a `clspec: ignore[code]` comment on their line silences."""
    lines, ignored_at = Lines(plan.files), lru_cache(maxsize=1)(_ignored_codes)
    rules = [rule for rule in plan.config.rules if rule.ignore]

    def is_silenced(diagnostic: Diagnostic) -> bool:
        code, kernel = diagnostic.code, diagnostic.kernel or ""
        return (
            code in plan.config.ignore
            or any(code in rule.ignore and fnmatchcase(kernel, rule.pattern) for rule in rules)
            or code.encode() in ignored_at(lines.at(diagnostic.where))
        )

    return tuple(diagnostic for diagnostic in diagnostics if not is_silenced(diagnostic))


def as_json(diagnostic: Diagnostic) -> dict[str, object]:
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "file": diagnostic.where.file,
        "line": diagnostic.where.line,
        "column": diagnostic.where.column,
        "message": diagnostic.message,
        "notes": list(diagnostic.notes),
        "kernel": diagnostic.kernel,
        "fix": diagnostic.fix or None,
    }
