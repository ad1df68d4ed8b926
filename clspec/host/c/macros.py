"""What macros mean in one file, with every `#if` that cannot be decided left open."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from clspec.ctext.lex import tokenize
from clspec.ctext.macros import ExpansionLimit, Macro, expand, parse_macro
from clspec.host.arithmetic import fold
from clspec.host.c.directives import Branch, Line
from clspec.host.c.options import Options
from clspec.host.c.prune import simplified
from clspec.host.nodes import FALSE, TRUE, Conditional, Expression, Flag, Literal, Logical, Name, Opaque, Operation
from clspec.sources import HEADER_TEMPLATES

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

Position = tuple[int, ...]  # the offsets of the `#include` lines that lead to a place, and then its own
END = 1 << 62  # an offset or a line after all others

_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_NEVER = {"__OPENCL_VERSION__", "__OPENCL_C_VERSION__", "__CUDA_ARCH__", "DOXYGEN"}
_SYSTEM = re.compile(r"_\w+|CL_\w+|WIN32|linux|unix")
_VALUE = re.compile(r'-?\s*\.?\d[\w.]*|"[^"]*"|(?!__)[A-Z_][A-Z_0-9]*|true|false')
_ARITHMETIC = re.compile(r"(?:[-+*/%<>|&()\s]|\b(?:\d\w*|[A-Z_][A-Z_0-9]*)\b(?!\s*\())+")


class Fork(NamedTuple):
    test: Expression
    yes: "Meaning"
    no: "Meaning"


Meaning = Macro | Fork | None


def definitions(meaning: Meaning) -> list[Macro]:
    if isinstance(meaning, Fork):
        return list(dict.fromkeys(definitions(meaning.yes) + definitions(meaning.no)))
    return [meaning] if meaning else []


def may_lack(meaning: Meaning) -> bool:
    return may_lack(meaning.yes) or may_lack(meaning.no) if isinstance(meaning, Fork) else meaning is None


def _is_one_term(body: str) -> bool:
    return bool(_ARITHMETIC.fullmatch(body)) and (body[0] + body[-1] == "()" or not re.search("[-+<>|&]", body))


def is_value(meaning: Meaning) -> bool:
    """Whether the macro can stand as a constant of its own, which keeps its line and its alternatives."""
    found = definitions(meaning)
    return bool(found) and all(
        macro.parameters is None and (_VALUE.fullmatch(macro.body) or (len(found) > 1 and _is_one_term(macro.body)))
        for macro in found
    )


def both(one: Expression, other: Expression) -> Expression:
    if one is FALSE or other is FALSE:
        return FALSE
    return other if one is TRUE else one if other is TRUE else Logical(True, one, other)


def negated(test: Expression) -> Expression:
    return FALSE if test is TRUE else TRUE if test is FALSE else Operation("unary!", (test,))


def _fork(test: Expression, yes: Meaning, no: Meaning) -> Meaning:
    return yes if test is TRUE or yes == no else no if test is FALSE else Fork(test, yes, no)


class Inclusion(NamedTuple):
    header: "CUnit"
    includer: "CUnit"
    line: Line


class Macros:
    def __init__(self, unit: "CUnit", options: Sequence[Options]) -> None:
        self.unit, self.options = unit, options
        self._given = {name for options in self.options for name in options.macros}
        self._lines: dict[str, list[tuple[Position, CUnit, Line]]] = {}
        self._meanings: dict[tuple[str, int], Meaning] = {}
        self._tests: dict[Branch, Expression] = {}

    @cached_property
    def included(self) -> dict["CUnit", Inclusion | None]:
        """This file and every project header that it may include, each with the first line that does."""
        found: dict[CUnit, Inclusion | None] = {self.unit: None}
        self._visit(self.unit, found)
        for includer in self.unit.includers():
            found.setdefault(includer, None)
            self._visit(includer, found)
        return found

    def _visit(self, unit: "CUnit", found: dict["CUnit", Inclusion | None]) -> None:
        for one in unit.headers(self.options[0].directories):
            if one.header not in found:
                found[one.header] = one
                self._visit(one.header, found)

    def _route(self, unit: "CUnit") -> list[Inclusion]:
        """The `#include` lines that lead to a file, outermost first."""
        inclusion = self.included[unit]
        return [*self._route(inclusion.includer), inclusion] if inclusion else []

    def _position(self, unit: "CUnit", line: Line) -> Position:
        """What the includer of a fragment sees comes first."""
        inclusion = self.included[unit]
        outer = self._position(inclusion.includer, inclusion.line) if inclusion else (-1,) * (unit is not self.unit)
        return *outer, line.start

    def __contains__(self, name: str) -> bool:
        return bool(self.lines(name)) or name in self._given

    def lines(self, name: str) -> Sequence[tuple[Position, "CUnit", Line]]:
        """Each `#define` and `#undef` of a name that this file may see, in order."""
        included, homes = self.included, self.unit.index.macro_homes.get(name)
        if homes and name not in self._lines:
            listed = (
                (self._position(unit, line), unit, line)
                for unit in (homes if len(homes) < len(included) else included)
                if unit in included
                for line in unit.directives.macros.get(name, ())
            )
            self._lines[name] = sorted(listed, key=itemgetter(0))
        return self._lines[name] if homes else ()

    def meaning(self, name: str, position: Position) -> Meaning:
        return self._after(name, bisect_left(self.lines(name), position, key=itemgetter(0))) if name in self else None

    def _after(self, name: str, count: int) -> Meaning:
        if (name, count) not in self._meanings:
            if count:
                position, unit, line = self._lines[name][count - 1]
                test = self.holds(unit, line.branch)
                is_repeated = count > 1 and any(one.kind == "undef" for *_, one in self._lines[name])
                if position[0] < 0 and (is_repeated or (not unit.is_header and name in self.unit.settings.names)):
                    test = both(test, Flag(f"inclusion {count}"))  # The file may be included with other definitions.
                for inclusion in self._route(unit):
                    test = both(self._is_taken(inclusion), test)
                macro = unit.macro(line) if line.kind == "define" and test is not FALSE else None
                meaning = macro if test is TRUE else _fork(test, macro, self._after(name, count - 1))
            else:
                given = list(dict.fromkeys(options.macros.get(name) for options in self.options))
                meaning = given[0]
                for number, other in enumerate(given[1:], 1):
                    meaning = Fork(Flag(f"build {number} of {name}"), other, meaning)
            self._meanings[name, count] = meaning
        return self._meanings[name, count]

    def _is_taken(self, inclusion: Inclusion) -> Expression:
        """Where an `#include` may mean several files, the build's search path decides."""
        includer, line = inclusion.includer, inclusion.line
        meant = sum(one.line is line for one in includer.headers(self.options[0].directories))
        return both(self.holds(includer, line.branch), Flag(f"path of {inclusion.header.name}") if meant > 1 else TRUE)

    def holds(self, unit: "CUnit", branch: Branch | None) -> Expression:
        """The condition for an arm and all arms around it."""
        if branch is None:
            return TRUE
        outer = self.holds(unit, branch.outer)
        for earlier in branch.group[: branch.group.index(branch)]:
            outer = outer if outer is FALSE else both(outer, negated(self.test(unit, earlier)))
        return outer if outer is FALSE else both(outer, self.test(unit, branch))

    def test(self, unit: "CUnit", branch: Branch) -> Expression:
        """An arm's own condition."""
        if branch not in self._tests:
            line = branch.line
            text = unit.directives.rest(line)
            if line.kind == "else" or (unit is self.unit and self._is_guard(branch, text)):
                test = TRUE
            elif line.kind.endswith("def"):
                test = self._defined((text.split() or [""])[0], unit, branch)
                test = negated(test) if line.kind.endswith("ndef") else test
            else:
                test = self._expression(text, unit, branch)
            self._tests[branch] = test
        return self._tests[branch]

    def _is_guard(self, branch: Branch, name: str) -> bool:
        """Against a second inclusion. Knowing that saves reading the headers of this file."""
        unit = self.unit
        is_first = branch.line is unit.directives.lines[0] and unit.name not in unit.index.fragments
        return (
            is_first and branch.line.kind == "ifndef" and name not in self._given and _has_default(name, unit, branch)
        )

    def _meaning_at(self, name: str, unit: "CUnit", branch: Branch) -> Meaning:
        return self.meaning(name, self._position(unit, branch.line))

    def _defined(self, name: str, unit: "CUnit", branch: Branch) -> Expression:
        def test(meaning: Meaning) -> Expression:
            if isinstance(meaning, Fork):
                yes, no = test(meaning.yes), test(meaning.no)
                return yes if yes is no else Conditional(meaning.test, yes, no)
            return TRUE if meaning else missing

        if name == "__cplusplus":
            return TRUE if self.unit.has_references else FALSE
        missing = FALSE if self._is_surely_missing(name) or self._is_hook(name, unit, branch) else Flag(name)
        return test(self._meaning_at(name, unit, branch))

    def _is_surely_missing(self, name: str) -> bool:
        return name in _NEVER or (self.options[0].is_closed and not _SYSTEM.fullmatch(name))

    def _is_hook(self, name: str, unit: "CUnit", branch: Branch) -> bool:
        """`#ifndef X` with a default for X, or `#ifdef X` that uses X's value and has an alternative."""
        if any(file.endswith(HEADER_TEMPLATES) for file in unit.index.files_with(name)):
            return False
        if _has_default(name, unit, branch):
            return True
        return len(branch.group) > 1 and not _SYSTEM.fullmatch(name) and unit.directives.uses_value(name, branch)

    def _expression(self, text: str, unit: "CUnit", branch: Branch) -> Expression:
        if text in ("0", "1"):
            return TRUE if text == "1" else FALSE

        def lookup(name: str) -> Macro | None:
            meaning = self._meaning_at(name, unit, branch)
            return meaning if isinstance(meaning, Macro) else None

        def folded(node: Expression) -> Expression:
            if type(node) is Name:
                if node.text.startswith("__defined_"):
                    return self._defined(node.text.removeprefix("__defined_"), unit, branch)
                meaning = self._meaning_at(node.text, unit, branch)
                return node if meaning else FALSE if self._is_surely_missing(node.text) else Flag(node.text)
            if type(node) is Logical:
                left, right = _truth(folded(node.left)), _truth(folded(node.right))
                return both(left, right) if node.is_and else negated(both(negated(left), negated(right)))
            if type(node) is Operation:
                operands = [folded(operand) for operand in node.operands]
                known = [operand.value for operand in operands if type(operand) is Literal]
                value = fold(node.symbol, known) if len(known) == len(operands) else None
                return Operation(node.symbol, operands) if value is None else Literal(value)
            return node if type(node) is Literal else Flag(text)

        try:
            tokens = expand(tokenize(_DEFINED.sub(lambda match: f"__defined_{match[1] or match[2]}", text)), lookup)
        except ExpansionLimit:
            return Flag(text)
        return _truth(folded(unit.expression(" ".join(tokens), unit.directives.number(branch.line.start))))

    def value(self, meaning: Meaning) -> Expression:
        """The expression that a macro stands for."""
        if isinstance(meaning, Fork):
            return Conditional(meaning.test, self.value(meaning.yes), self.value(meaning.no))
        if meaning is None:
            return Opaque("a macro that the build may define")
        home = self.unit.index.units.get(meaning.file, self.unit)
        return self.unit.expression(meaning.body, max(1, meaning.offset), home.name)

    def dead(self) -> Iterator[tuple[int, int]]:
        """The spans of this file that are never compiled."""
        for group in self.unit.directives.groups:
            for branch in group:
                if self.holds(self.unit, branch) is FALSE:
                    yield branch.line.end, branch.closer.start


def _has_default(name: str, unit: "CUnit", branch: Branch) -> bool:
    start, end = branch.group[0].line.start, branch.group[-1].closer.start
    return any(start < line.start < end and line.kind == "define" for line in unit.directives.macros.get(name, ()))


def _truth(node: Expression) -> Expression:
    return node if type(node) is not Literal else TRUE if node.value else FALSE


def read_macro(unit: "CUnit", line: Line) -> Macro | None:
    """Its `offset` is its line. Each launch in it is marked with its place."""
    number = unit.directives.number(line.start)
    text = unit.marked(unit.directives.rest(line), number)
    macro = parse_macro(text.replace("\n", " "), unit.name, number)
    return macro and simplified(macro)
