"""What the unpreprocessed text of one file says about a name: where it is given a value, and where it is called."""

import ast
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, cast

from clspec.ctext.brackets import closing
from clspec.ctext.lex import unix_lines
from clspec.host.c.skim import Skim
from clspec.host.c.text import blanked, occurrences
from clspec.host.floor.expressions import NOTHING, parsed
from clspec.host.symbols import Unit

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

_MAX_EXPRESSION = 6000
_PYTHON_LEXEME = re.compile(r"""#.*|\\\n|(?s:(\"\"\"|''').*?\1)|(["'])(?:\\.|(?!\2).)*+\2""")
_DEF = re.compile(r"(?m)^([ \t]*)(def|class) +(\w+) *(?=[(:])")
_GROUP = r"[(\[{](?:[^()\[\]{}]++|GROUP)*+[)\]}]"
_GROUP = _GROUP.replace("GROUP", _GROUP).replace("GROUP", _GROUP.replace("GROUP", _GROUP)).replace("|GROUP", "")
_ITEM = re.compile(rf"(?:[^()\[\]{{}},;<]++|<[\w\s:,*]*>(?=\s*[\w(:{{&*.])|<|{_GROUP})*+")
_LINE = re.compile(rf"(?:[^()\[\]{{}};\n]++|{_GROUP})*+")
_BLOCK_END = re.compile(r"[{}]")
_ARM = re.compile(r"#[ \t]*(if|el).*\s*(?:\w+[\s*&]+)*\Z")
_COPIES = re.compile(r"(?:cpy|printf)\w*\s*\(\Z")
_ARGUMENT = re.compile(r"[(,]\s*&?\s*\Z")
_NAMED_CALL = re.compile(r"\b(\w+)\s*\(")
_INDEXED = re.compile(rf"\s*(?:(?=\[){_GROUP}\s*)*[,)]")
_TARGET = re.compile(
    rf"\s*(?P<keys>(?:(?=\[){_GROUP}\s*)*)(?:(?P<assigns>=(?!=)|:[\w .\[\]]+=)"
    r"|(?P<makes>(?=[({]))|(?P<loops>in\b|:(?!:))"
    r"|(?:\.|->)\s*(?P<adds>push_back|emplace\w*|append|insert\w*|create|reset|assign|add|update)\s*(?=\())"
)
# It matches the reversed text before a name: a type, and what may stand before one.
_DECLARES = re.compile(r"([*&\s]++)(?:>(?!-)|(?!nruter\b|esle\b)\w++\s*+(?:[\w;{}<:]|\(\s*rof|\Z))")
_CALL = re.compile(r"\s*(?:<[^;()]*>)?\s*(?:\w+\s*|>\s*)?(?=[({])")
_RECEIVER = re.compile(r"\s*(?:\.|>-)\s*((?:\w+|\.|>-|\][^\[\]]*\[|\)[^()]*\()+)")  # matches reversed text
_CHAINED = re.compile(r"(?:\s*[\w.\[\]>-]+ *=(?!=)(?<![>-]=))+")
# The head of a loop that doubles or halves its variable.
_SCALED = re.compile(
    r"(\w+)\s*=(?P<first>[^;]+);\s*\1\s*(?P<test>[<>]=?)(?P<last>[^;]+);\s*\1\s*(?:[*/]=\s*2|(?:<<|>>)=\s*1)\s*\)"
)
_KEYWORD = re.compile(r"\s*(\w+)\s*=(?!=)")


class Scope(NamedTuple):
    """A function, or a macro with parameters."""

    start: int  # of its parameters
    end: int
    name: str
    owner: str = ""  # its class
    is_macro: bool = False


class Assignment(NamedTuple):
    at: int
    scope: Scope | None
    key: str  # the text of its indexes
    value: ast.expr
    is_member: bool  # it follows `.` or `->`


class Call(NamedTuple):
    text: "Text"
    at: int
    opening: int

    @property
    def arguments(self) -> list[ast.expr]:
        return [self.text.expression(*span) for span in self.text.items(self.opening)]

    def passed(self, name: str, home: "Text", scope: Scope) -> ast.expr | None:
        """What a parameter of the callee gets. None if the call is of another function of that name."""
        text, taken = self.text, home.parameters(scope)
        spans = text.items(self.opening)
        if len(spans) > len(taken) and not text.is_python and "..." not in taken:
            return None
        for number, (start, end) in enumerate(spans):
            keyword = _KEYWORD.match(text.code, start) if text.is_python else None
            if keyword[1] == name if keyword else number == taken[name][0]:
                return text.expression(keyword.end() if keyword else start, end)
        return taken[name][1]

    @property
    def receiver(self) -> ast.expr:
        match = _RECEIVER.match(self.text.code[max(0, self.at - 200) : self.at][::-1])
        return self.text.expression(self.at - match.end(), self.at - match.start(1)) if match else NOTHING


class _Forms(NamedTuple):
    text: str
    masked: str


class Text:
    def __init__(self, unit: Unit) -> None:
        self.unit, self.is_python = unit, unit.language == "python"
        if self.is_python:
            text = unix_lines(unit.text)  # type: ignore[attr-defined]
            self._forms = _Forms(text, _PYTHON_LEXEME.sub(lambda m: '"'[: bool(m.lastindex)].ljust(len(m[0])), text))
        else:
            self._forms = self._directives = cast("CUnit", unit).directives
        self.places, self.assignments = cache(self._places), cache(self._assignments)
        self.calls, self.items, self.scope_at = cache(self._calls), cache(self._items), cache(self._scope_at)
        self.parameters, self.declares = cache(self._parameters), cache(self._declares)

    @property
    def text(self) -> str:
        return self._forms.text

    @property
    def code(self) -> str:
        return self._forms.masked

    @cached_property
    def _starts(self) -> Sequence[int]:
        return array("I", accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

    def line(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def offset(self, line: int) -> int:
        return self._starts[min(line, len(self._starts)) - 1]

    def _places(self, name: str) -> list[int]:
        return occurrences(self.code, name)

    def expression(self, start: int, end: int) -> ast.expr:
        return parsed(self.text[start:end].strip(), self.is_python) if end - start < _MAX_EXPRESSION else NOTHING

    def value_at(self, start: int, is_line: bool = False) -> ast.expr:
        match = (_LINE if is_line else _ITEM).match(self.code, start, start + _MAX_EXPRESSION)
        return self.expression(start, match.end()) if match else NOTHING

    def _items(self, opening: int) -> list[tuple[int, int]]:
        """The spans of the arguments or parameters after a bracket."""
        spans, end = list[tuple[int, int]](), opening
        while (not spans or self.code.startswith(",", end)) and (match := _ITEM.match(self.code, end + 1)):
            spans.append(match.span())
            end = match.end()
        return [span for span in spans if self.code[slice(*span)].strip()]

    @cached_property
    def _skim(self) -> Skim:
        """With every arm of an `#if`, but only one of those that open or close a block."""
        later = ((arm.line.end, arm.closer.start) for group in self._directives.groups for arm in group[1:])
        uneven = (span for span in later if self.code.count("{", *span) != self.code.count("}", *span))
        return Skim(blanked(self.code, [*((line.start, line.end) for line in self._directives.lines), *uneven]))

    @cached_property
    def scopes(self) -> list[Scope]:
        """In order. In Python, one may lie in another."""
        if self.is_python:
            return list(self._python_scopes())
        functions = (item for item in self._skim.items if item.kind == "function")
        found = [Scope(one.opening, one.end, one.name, one.owner.name if one.owner else one.scope) for one in functions]
        for name, lines in self._directives.macros.items():
            heads = ((self.code.find(name, line.rest) + len(name), line.end) for line in lines)
            found += [Scope(start, end, name, "", True) for start, end in heads if self.code.startswith("(", start)]
        return sorted(found)

    def _python_scopes(self) -> Iterator[Scope]:
        owner = ""
        for match in _DEF.finditer(self.code):
            if match[2] == "class":
                owner = match[3]
            else:
                end = self._outdent(closing(self.code, match.end()), len(match[1]) + 1, len(self.code))
                yield Scope(match.end(), end, owner if match[3] == "__init__" else match[3], owner * bool(match[1]))

    def _outdent(self, start: int, indent: int, end: int) -> int:
        match = re.compile(rf"\n[ \t]{{0,{max(0, indent - 1)}}}[\w@]").search(self.code, start, end) if indent else None
        return match.start() if match else end

    def _scope_at(self, offset: int) -> Scope | None:
        last = bisect_right(self.scopes, offset, key=lambda scope: scope.start)
        return next((one for one in reversed(self.scopes[max(0, last - 12) : last]) if offset < one.end), None)

    def owner_at(self, offset: int) -> str:
        if scope := self.scope_at(offset):
            return scope.owner
        classes = () if self.is_python else self._skim.classes
        return next((one.name for one in reversed(classes) if one.start < offset < one.end), "")

    @cached_property
    def defined(self) -> dict[str, list[Scope]]:
        found: dict[str, list[Scope]] = {}
        for scope in self.scopes:
            found.setdefault(scope.name, []).append(scope)
        return found

    def _parameters(self, scope: Scope) -> dict[str, tuple[int, ast.expr]]:
        """The position and the default of each."""
        found: dict[str, tuple[int, ast.expr]] = {}
        for start, end in self.items(scope.start):
            head, equals, _ = self.code[start:end].partition("=")
            names = re.findall(r"\w+", head.partition("[")[0]) if "..." not in head else ["..."]
            if (name := (names or [str(start)])[0 if self.is_python else -1]) not in ("self", "cls"):
                found[name] = len(found), self.expression(start + len(head) + 1, end) if equals else NOTHING
        return found

    def _declares(self, name: str, scope: Scope) -> bool:
        """Whether the name is a function's own."""
        if self.is_python:
            is_own = any(one.scope is scope and not one.is_member for one in self.assignments(name))
        else:
            is_own = any(self._is_declared(at) for at in self.within(name, scope.start, scope.end))
        return is_own or name in self.parameters(scope)

    def within(self, name: str, start: int, end: int) -> list[int]:
        places = self.places(name)
        return places[bisect_left(places, start) : bisect_left(places, end)]

    def _is_declared(self, at: int) -> bool:
        return not self.is_python and bool(_DECLARES.match(self.code[max(0, at - 60) : at][::-1]))

    def _assignments(self, name: str) -> list[Assignment]:
        found = []
        for at in self.places(name):
            before = self.code[max(0, at - 40) : at].rstrip()
            is_keyword = self.is_python and before.endswith(("(", ","))
            key, value = self._assignment(at, at + len(name), before, self.is_python and not is_keyword)
            scope = self.scope_at(at) if value else None
            if value and not (scope and any(start <= at < end for start, end in self.items(scope.start))):
                found.append(Assignment(at, scope, key, value, is_keyword or before.endswith((".", "->"))))
        return found

    def _assignment(self, at: int, end: int, before: str, is_line: bool) -> tuple[str, ast.expr | None]:
        """The indexes and the value, if the name is given one here."""
        code, match, is_declared = self.code, _TARGET.match(self.code, end), self._is_declared(at)
        key = "".join(self.text[slice(*match.span("keys"))].split()) if match and not is_declared else ""
        if before.endswith("define"):
            return "", None if code.startswith("(", end) else self.value_at(end, True)
        if match and match["assigns"]:
            if loop := _SCALED.match(code, at):
                first, last = (self.expression(*loop.span(part)) for part in ("first", "last"))
                return "", ast.Slice(first, last, ast.Constant(loop["test"]))
            chained = _CHAINED.match(code, match.end())
            return key, self.value_at((chained or match).end(), is_line)
        if match and match["loops"] and re.search(r"\bfor\b[^;\n]*\Z", before):
            return "", ast.Subscript(self.value_at(match.end(), True), NOTHING)
        if match and (match["adds"] or (match["makes"] == "" and self._is_made(at, match.end(), is_declared))):
            return "[]" if match["adds"] else "", ast.Call(NOTHING, Call(self, at, match.end()).arguments, [])
        if (before.endswith("&") and _INDEXED.match(code, end)) or _COPIES.search(before):
            for name, call, _ in self._around(at):  # A query, a copy of a name, or a call that makes a kernel.
                names = [one for one in call.arguments if isinstance(getattr(one, "value", 0), str)]
                if names or "cpy" in name or "Info" in name:
                    return "", ast.Call(NOTHING, call.arguments[1:2] if "cpy" in name else names, [])
        return "", None

    def _around(self, at: int) -> Iterator[tuple[str, Call, int]]:
        """The innermost call that has the offset in an argument: its name, itself and the argument's position."""
        start = max(at - 400, self.code.rfind(";", 0, at), 0)
        for match in reversed(list(_NAMED_CALL.finditer(self.code, start, at))):
            for position, (first, last) in enumerate(self.items(match.end() - 1)):
                if first <= at < last:
                    yield match[1], Call(self, match.start(), match.end() - 1), position
                    return

    def lent(self, name: str, before: int) -> Iterator[tuple[str, Call, int]]:
        """The earlier calls in a function that are given the variable, the last one first."""
        scope = self.scope_at(before)
        for at in reversed(self.within(name, scope.start if scope else before, before)):
            if _ARGUMENT.search(self.code, max(0, at - 40), at) and _INDEXED.match(self.code, at + len(name)):
                yield from self._around(at)

    def _is_made(self, at: int, opening: int, is_declared: bool) -> bool:
        """Whether brackets after a name hold the arguments of its constructor."""
        if self.is_python:
            return False
        scope = self.scope_at(at)
        if scope and not is_declared:
            return bool(re.search(r"[:,]\s*\Z", self.code[at - 40 : at])) and ";" not in self.code[scope.start : at]
        return is_declared and self.scope_at(opening) is scope

    def is_always_before(self, earlier: int, later: int) -> bool:
        """Whether the statement at one offset runs whenever the other is reached."""
        code = self.code
        if self.is_python:
            line = code[code.rfind("\n", 0, earlier) + 1 : earlier]
            return ":" not in line and self._outdent(earlier, len(line) - len(line.lstrip()), later + 1) > later
        if code[max(0, earlier - 80) : earlier].rstrip().endswith((")", "else", ":")):
            return False
        if (arm := _ARM.search(code, max(0, earlier - 200), earlier)) and (
            arm[1] == "el" or not self._is_declared(earlier)
        ):
            return False
        while (match := _BLOCK_END.search(code, earlier, later)) and match[0] == "{":
            earlier = closing(code, match.start())
        return not match

    def _calls(self, name: str) -> list[Call]:
        """Also the declarations that make an object of a class of that name."""
        matches = ((at, _CALL.match(self.code, at + len(name))) for at in self.places(name))
        found = [Call(self, at, match.end()) for at, match in matches if match]
        return [
            call
            for call in found
            if (scope := self.scope_at(call.opening)) is self.scope_at(call.at) and (scope or self.is_python)
        ]
