"""The preprocessor lines of one file."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from clspec.ctext.conditionals import ENDS_BRANCH, OPENS
from clspec.host.c.text import Lines, cleaned, names_in, occurrences

_DIRECTIVE = re.compile(r"\n[ \t]*#[ \t]*(\w*)([^\n]*)")
_TEST = re.compile(r"(?:#\s*(?:(?:el)?if(?:n?def)?|define|undef)|defined\s*\(?)\s*$")
_NAME = re.compile(r"\s*(\w+)")


class Branch:
    """One arm of an `#if`."""

    __slots__ = ("closer", "group", "line", "outer")

    def __init__(self, line: "Line", group: list["Branch"], outer: "Branch | None") -> None:
        self.line, self.group, self.outer = line, group, outer
        self.closer = line  # the next `#elif`, `#else` or `#endif`


class Line(NamedTuple):
    kind: str
    start: int
    rest: int  # the offset after the directive's name
    end: int
    branch: Branch | None  # the arm that it lies in


class Directives(Lines):
    def __init__(self, load: Callable[[], str]) -> None:
        super().__init__(load)
        self.lines: list[Line] = []
        self.groups: list[list[Branch]] = []
        self.macros: dict[str, list[Line]] = defaultdict(list)  # `#define` and `#undef`
        branch: Branch | None = None
        for match in _DIRECTIVE.finditer("\n" + self.masked):
            kind = sys.intern(match[1])
            line = Line(kind, match.start(), match.start(2) - 1, match.end() - 1, branch)
            self.lines.append(line)
            if kind in OPENS:
                branch = Branch(line, [], branch)
                branch.group.append(branch)
                self.groups.append(branch.group)
            elif branch and kind in ENDS_BRANCH:
                branch.closer = line
                if kind == "endif":
                    branch = branch.outer
                else:
                    branch = Branch(line, branch.group, branch.outer)
                    branch.group.append(branch)
            elif kind in ("define", "undef") and (name := _NAME.match(match[2])):
                self.macros[name[1]].append(line)
        self.macros = dict(self.macros)

    def rest(self, line: Line) -> str:
        return cleaned(self.text[line.rest : line.end]).strip()

    def uses_value(self, macro: str, branch: Branch) -> bool:
        """Whether an `#if`, or another macro, does more with a macro than test or define it."""
        text = self.masked[branch.group[0].line.start : branch.group[-1].closer.start] + self.macro_text
        return any(not _TEST.search(text, max(0, at - 16), at) for at in occurrences(text, macro))

    @cached_property
    def users(self) -> dict[str, list[tuple[str, Line]]]:
        """The definitions of other macros that mention each word."""
        found = defaultdict(list)
        for macro, lines in self.macros.items():
            for line in lines:
                for word in {*names_in(self.masked[line.rest : line.end])} - {macro}:
                    found[word].append((macro, line))
        return found

    @cached_property
    def macro_text(self) -> str:
        return "".join(f"\n{self.masked[one.start : one.end]}" for lines in self.macros.values() for one in lines)
