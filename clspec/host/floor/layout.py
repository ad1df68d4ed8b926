"""Where the functions of one file are, and the statements that mention a word.

The floor looks at nothing else of C and C++, and notes a digest of each look. So its work outlasts an edit to any
other statement.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

from clspec.ctext.brackets import closing
from clspec.ctext.lex import unix_lines
from clspec.host.c.text import Lines, blanked, occurrences
from clspec.host.index import Index
from clspec.host.memo import file_read, words_read
from clspec.host.symbols import checksum

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit
    from clspec.host.python.unit import PythonUnit

MAX_EXPRESSION = 6000
QUOTED = re.compile(r"""["'](\w+)["']""")
LAYOUT, BRACES, QUOTES = "", "{", '"'  # They are asked about like words.
# The head of a loop that doubles or halves its variable.
SCALED = re.compile(
    r"(\w+)\s*=(?P<first>[^;]+);\s*\1\s*(?P<test>[<>]=?)(?P<last>[^;]+);\s*\1\s*(?:[*/]=\s*2|(?:<<|>>)=\s*1)\s*\)"
)
_MARKS = {BRACES: re.compile(r"[{}]"), QUOTES: QUOTED}
_REACH = 400  # characters before a word
_BLOCK_ENDS = re.compile(r"(?s)(?:.*[{}][ \t\r]*+\n)?\s*")
_BLOCK_OPENS = re.compile(r"\)\s*\{[ \t\r]*\n")
_PYTHON_LEXEME = re.compile(r"""#.*|\\\n|(?s:(\"\"\"|''').*?\1)|(["'])(?:\\.|(?!\2).)*+\2""")
_DEF = re.compile(r"(?m)^([ \t]*)(def|class) +(\w+) *(?=[(:])")
_MAX_NESTED = 12


class Scope(NamedTuple):
    """A function, or a macro with parameters."""

    start: int  # of its parameters
    end: int
    name: str
    owner: str = ""  # its class
    is_macro: bool = False
    body: int = 0


class _Scopes(NamedTuple):
    ordered: list[Scope]  # One may lie in another.
    named: dict[str, list[Scope]]
    classes: list[Scope]


def _python_lines(text: str) -> Lines:
    lines = Lines(lambda: unix_lines(text))
    lines.masked = _PYTHON_LEXEME.sub(lambda m: '"'[: bool(m.lastindex)].ljust(len(m[0])), lines.text)
    return lines


def _c_scopes(unit: "CUnit") -> tuple[list[Scope], list[Scope]]:
    """Also the classes. With every arm of an `#if`, but only one of those that open or close a block."""
    directives = unit.directives
    code = directives.masked
    later = ((arm.line.end, arm.closer.start) for group in directives.groups for arm in group[1:])
    uneven = (span for span in later if code.count("{", *span) != code.count("}", *span))
    skim = unit.skimmed(blanked(code, [*((line.start, line.end) for line in directives.lines), *uneven]))
    found = [
        Scope(one.opening, one.end, one.name, one.owner.name if one.owner else one.scope, False, one.body)
        for one in skim.items
        if one.kind == "function"
    ]
    for name, lines in directives.macros.items():
        heads = ((code.find(name, line.rest) + len(name), line.end) for line in lines)
        found += [Scope(start, end, name, "", True, end) for start, end in heads if code.startswith("(", start)]
    return sorted(found), [Scope(one.start, one.end, one.name) for one in skim.classes]


class Layout:
    def __init__(self, index: Index, name: str) -> None:
        self.index, self.unit = index, index.named(name)
        self.is_python = self.unit.language == "python"
        self.lines = _python_lines(self.python.text) if self.is_python else index.c_unit(name).directives
        self._starts: dict[int, int] = {}  # of statements, by an offset in them
        self._places: dict[tuple[str, str], tuple[list[int], str]] = {}

    @property
    def python(self) -> "PythonUnit":
        return cast("PythonUnit", self.unit)

    def read_all(self) -> None:
        """For work that any edit to the file may change."""
        self.index.memo.read(file_read(self.unit.name))

    def places(self, word: str, scope: Scope | None = None) -> list[int]:
        """In the file, or in the functions that are named like the scope. Python's are always of the file."""
        question = word, scope.name if scope and not self.is_python else ""
        if question not in self._places:
            self._places[question] = self._find(*question), words_read(self.unit.name, *question)
            if not self.is_python:
                self.index.digests_of(self.unit.name).words[question] = self._digest(word, self._places[question][0])
        found, read = self._places[question]
        self.index.memo.trace.reads.add(read)
        return found

    def within(self, word: str, scope: Scope) -> list[int]:
        return [at for at in self.places(word, scope) if scope.start <= at < scope.end]

    def _find(self, word: str, function: str) -> list[int]:
        code = self.lines.masked
        spans = [one[:2] for one in self.defined(function)] if function else [(0, len(code))]
        if word in _MARKS:
            matches = (match for span in spans for match in _MARKS[word].finditer(self.lines.text, *span))
            return [match.start() for match in matches if code[match.start()] != " "]
        return [start + at for start, end in spans for at in occurrences(code[start:end], word)]

    def statement_start(self, at: int) -> int:
        """After the last semicolon, or the last brace that ends a line."""
        if at not in self._starts:
            code, first = self.lines.masked, max(0, at - _REACH)
            match = None if self.is_python else _BLOCK_ENDS.match(code, code.rfind(";", first, at) + 1 or first, at)
            self._starts[at] = match.end() if match else first
        return self._starts[at]

    def statement_end(self, at: int, reach: int = MAX_EXPRESSION) -> int:
        """After the next semicolon, or the next parenthesis before a block."""
        if self.is_python:
            return at + reach
        end = self.lines.masked.find(";", at, at + reach) + 1 or at + reach
        match = _BLOCK_OPENS.search(self.lines.masked, at, end)
        return match.start() + 1 if match else end

    def digest(self, word: str, function: str) -> int:
        if word != LAYOUT:
            return self._digest(word, self._find(word, function))
        return self._layout_digest(self._scopes)

    def _digest(self, word: str, places: Sequence[int]) -> int:
        text, code, end = self.lines.text, self.lines.masked, 0
        parts: list[object] = [*self.index.positions(self.unit.name, self.lines, places)]
        for at in places:
            if word in _MARKS:
                parts += [match[0] for match in [_MARKS[word].match(text, at)] if match]
            elif at >= end or SCALED.match(code, at):
                end = loop.end() if (loop := SCALED.match(code, at)) else self.statement_end(at, len(code))
                parts.append(text[self.statement_start(at) : end])
        return checksum(*parts)

    def _layout_digest(self, scopes: _Scopes) -> int:
        listed, text = (*scopes.ordered, *scopes.classes), self.lines.text
        bounds = self.index.positions(self.unit.name, self.lines, [at for one in listed for at in one[:2]])
        return checksum(*bounds, *(f"{one.name} {one.owner} {text[one.start : one.body]}" for one in listed))

    @cached_property
    def _scopes(self) -> _Scopes:
        ordered, classes = ([*self._python_scopes()], []) if self.is_python else _c_scopes(cast("CUnit", self.unit))
        found = _Scopes(ordered, {}, classes)
        for scope in ordered:
            found.named.setdefault(scope.name, []).append(scope)
        if not self.is_python:
            self.index.digests_of(self.unit.name).words[LAYOUT, ""] = self._layout_digest(found)
        return found

    def _python_scopes(self) -> Iterator[Scope]:
        owner, code = "", self.lines.masked
        for match in _DEF.finditer(code):
            if match[2] == "class":
                owner = match[3]
            else:
                end = self.outdent(closing(code, match.end()), len(match[1]) + 1, len(code))
                yield Scope(match.end(), end, owner if match[3] == "__init__" else match[3], owner * bool(match[1]))

    def outdent(self, start: int, indent: int, end: int) -> int:
        pattern = re.compile(rf"\n[ \t]{{0,{max(0, indent - 1)}}}[\w@]")
        match = pattern.search(self.lines.masked, start, end) if indent else None
        return match.start() if match else end

    def defined(self, name: str) -> Sequence[Scope]:
        return self._scopes.named.get(name, ())

    def scope_at(self, offset: int) -> Scope | None:
        ordered = self._scopes.ordered
        last = bisect_left(ordered, (offset + 1,))
        for one in reversed(ordered[max(0, last - _MAX_NESTED) : last]):
            if offset < one.end:
                return one
        return None

    def owner_at(self, offset: int) -> str:
        if scope := self.scope_at(offset):
            return scope.owner
        return next((one.name for one in reversed(self._scopes.classes) if one.start < offset < one.end), "")
