"""What the unpreprocessed text of one file says about a name: where it is given a value, and where it is called."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from clspec.host.floor.expressions import NOTHING, parsed
from clspec.host.floor.layout import BRACES, MAX_EXPRESSION, SCALED, Layout, Scope
from clspec.host.index import Index

_GROUP = r"[(\[{](?:[^()\[\]{}]++|GROUP)*+[)\]}]"
_GROUP = _GROUP.replace("GROUP", _GROUP).replace("GROUP", _GROUP.replace("GROUP", _GROUP)).replace("|GROUP", "")
_ITEM = re.compile(rf"(?:[^()\[\]{{}},;<]++|<[\w\s:,*]*>(?=\s*[\w(:{{&*.])|<|{_GROUP})*+")
_LINE = re.compile(rf"(?:[^()\[\]{{}};\n]++|{_GROUP})*+")
_DEFINES, _LINE_END = re.compile(r"define\s+(\w+)[ \t]+[\w:]*\Z"), re.compile(r"[ \t\r]*\n")
_ARM = re.compile(r"#[ \t]*(if|el).*\s*(?:\w+[\s*&]+)*\Z")
_COPIES = re.compile(r"(?:cpy|printf)\w*\s*\(\Z")
_ARGUMENT = re.compile(r"[(,]\s*&?\s*\Z")
_NAMED_CALL = re.compile(r"\b(\w+)\s*\(")
_INDEXED = re.compile(rf"\s*(?:(?=\[){_GROUP}\s*)*[,)]")
_BESIDE_STRING = re.compile(r'\s*,[^;"]*"')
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
_KEYWORD = re.compile(r"\s*(\w+)\s*=(?!=)")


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
            keyword = _KEYWORD.match(text.lines.masked, start) if text.is_python else None
            if keyword[1] == name if keyword else number == taken[name][0]:
                return text.expression(keyword.end() if keyword else start, end)
        return taken[name][1]

    @property
    def receiver(self) -> ast.expr:
        match = _RECEIVER.match(self.text.before(self.at, 200)[::-1])
        return self.text.expression(self.at - match.end(), self.at - match.start(1)) if match else NOTHING


class Text(Layout):
    def __init__(self, index: Index, name: str) -> None:
        super().__init__(index, name)
        self._assignments: dict[int, list[Assignment]] = {}  # by the identity of a list of places
        self._calls: dict[int, list[Call]] = {}
        self.items, self.parameters, self._is_own = cache(self._items), cache(self._parameters), cache(self._declares)

    def before(self, at: int, length: int) -> str:
        """The code that leads up to an offset in its statement."""
        return self.lines.masked[max(at - length, self.statement_start(at)) : at]

    def _match(self, pattern: re.Pattern[str], at: int) -> re.Match[str] | None:
        return pattern.match(self.lines.masked, at, self.statement_end(at))

    def expression(self, start: int, end: int) -> ast.expr:
        return parsed(self.lines.text[start:end].strip(), self.is_python) if end - start < MAX_EXPRESSION else NOTHING

    def value_at(self, start: int, is_line: bool = False) -> ast.expr:
        match = self._match(_LINE if is_line else _ITEM, start)
        return self.expression(start, match.end()) if match else NOTHING

    def _items(self, opening: int) -> list[tuple[int, int]]:
        """The spans of the arguments or parameters after a bracket."""
        code, spans, end, last = self.lines.masked, list[tuple[int, int]](), opening, self.statement_end(opening)
        while (not spans or code.startswith(",", end, last)) and (match := _ITEM.match(code, end + 1, last)):
            spans.append(match.span())
            end = match.end()
        return [span for span in spans if code[slice(*span)].strip()]

    def _parameters(self, scope: Scope) -> dict[str, tuple[int, ast.expr]]:
        """The position and the default of each."""
        found: dict[str, tuple[int, ast.expr]] = {}
        for start, end in self.items(scope.start):
            head, equals, _ = self.lines.masked[start:end].partition("=")
            names = re.findall(r"\w+", head.partition("[")[0]) if "..." not in head else ["..."]
            if (name := (names or [str(len(found))])[0 if self.is_python else -1]) not in ("self", "cls"):
                found[name] = len(found), self.expression(start + len(head) + 1, end) if equals else NOTHING
        return found

    def declares(self, name: str, scope: Scope) -> bool:
        """Whether the name is a function's own."""
        return bool(self.places(name, scope)) and (self._is_own(name, scope) or name in self.parameters(scope))

    def _declares(self, name: str, scope: Scope) -> bool:
        if self.is_python:
            return any(one.scope is scope and not one.is_member for one in self.assignments(name))
        return any(_DECLARES.match(self.before(at, 60)[::-1]) for at in self.within(name, scope))

    def assignments(self, name: str, around: Scope | None = None) -> list[Assignment]:
        places = self.places(name, around)
        if id(places) not in self._assignments:
            found = self._assignments[id(places)] = []
            for at in places:
                before = self.before(at, 60)
                is_declared = not self.is_python and bool(_DECLARES.match(before[::-1]))
                before = before[-40:].rstrip()
                is_keyword = self.is_python and before.endswith(("(", ","))
                key, value = self._assignment(
                    at, at + len(name), before, is_declared, self.is_python and not is_keyword
                )
                scope = self.scope_at(at) if value else None
                if value and not (scope and any(start <= at < end for start, end in self.items(scope.start))):
                    found.append(Assignment(at, scope, key, value, is_keyword or before.endswith((".", "->"))))
        return self._assignments[id(places)]

    def _assignment(
        self, at: int, end: int, before: str, is_declared: bool, is_line: bool
    ) -> tuple[str, ast.expr | None]:
        """The indexes and the value, if the name is given one here."""
        code, match = self.lines.masked, self._match(_TARGET, end)
        key = "".join(self.lines.text[slice(*match.span("keys"))].split()) if match and not is_declared else ""
        if before.endswith("define"):
            return "", None if code.startswith("(", end) else self.value_at(end, True)
        if match and match["assigns"]:
            if not self.is_python and (loop := SCALED.match(code, at)):
                first, last = (self.expression(*loop.span(part)) for part in ("first", "last"))
                return "", ast.Slice(first, last, ast.Constant(loop["test"]))
            chained = _CHAINED.match(code, match.end())
            return key, self.value_at((chained or match).end(), is_line)
        if match and match["loops"] and re.search(r"\bfor\b[^;\n]*\Z", before):
            return "", ast.Subscript(self.value_at(match.end(), True), NOTHING)
        if match and (match["adds"] or (match["makes"] == "" and self._is_made(at, match.end(), before, is_declared))):
            return "[]" if match["adds"] else "", ast.Call(NOTHING, Call(self, at, match.end()).arguments, [])
        is_lent = (before.endswith("&") and self._match(_INDEXED, end)) or _COPIES.search(before)
        if is_lent or (before.endswith("(") and self._match(_BESIDE_STRING, end)):
            for name, call, _ in self._around(at):  # A query, a copy of a name, or a call that makes a kernel.
                names = [one for one in call.arguments if isinstance(getattr(one, "value", 0), str)]
                names = [one for one in names if is_lent or getattr(one, "value", 0) in self.index.kernels]
                if names or (is_lent and ("cpy" in name or "Info" in name)):
                    return "", ast.Call(NOTHING, call.arguments[1:2] if "cpy" in name else names, [])
        return "", None

    def _around(self, at: int) -> Iterator[tuple[str, Call, int]]:
        """The innermost call that has the offset in an argument: its name, itself and the argument's position."""
        for match in reversed(list(_NAMED_CALL.finditer(self.lines.masked, self.statement_start(at), at))):
            for position, (first, last) in enumerate(self.items(match.end() - 1)):
                if first <= at < last:
                    yield match[1], Call(self, match.start(), match.end() - 1), position
                    return

    def lent(self, name: str, scope: Scope, limit: int) -> Iterator[tuple[str, Call, int]]:
        """The calls in a function before an offset that are given the variable, the last one first."""
        for at in reversed(self.within(name, scope)):
            if at < limit and self._match(_INDEXED, at + len(name)) and _ARGUMENT.search(self.before(at, 40)):
                yield from self._around(at)

    def _is_made(self, at: int, opening: int, before: str, is_declared: bool) -> bool:
        """Whether brackets after a name hold the arguments of its constructor."""
        if self.is_python:
            return False
        scope = self.scope_at(at)
        if scope and not is_declared:
            return before.endswith((":", ",")) and at < scope.body
        return is_declared and self.scope_at(opening) is scope

    def is_always_before(self, earlier: int, later: int) -> bool:
        """Whether the statement at one offset runs whenever the other is reached."""
        code = self.lines.masked
        if self.is_python:
            line = code[code.rfind("\n", 0, earlier) + 1 : earlier]
            return ":" not in line and self.outdent(earlier, len(line) - len(line.lstrip()), later + 1) > later
        before = self.before(earlier, 200)
        if before[-80:].rstrip().endswith((")", "else", ":")):
            return False
        if (arm := _ARM.search(before)) and (arm[1] == "el" or not _DECLARES.match(before[-60:][::-1])):
            return False
        braces, depth = self.places(BRACES, self.scope_at(later)), 0
        for at in braces[bisect_left(braces, earlier) : bisect_left(braces, later)]:
            if (depth := depth + (1 if code[at] == "{" else -1)) < 0:
                return False
        return True

    def calls(self, name: str, around: Scope | None = None) -> list[Call]:
        """Also the declarations that make an object of a class of that name."""
        places = self.places(name, around)
        if id(places) not in self._calls:
            matches = ((at, self._match(_CALL, at + len(name))) for at in places)
            self._calls[id(places)] = [
                Call(self, at, match.end())
                for at, match in matches
                if match and (scope := self.scope_at(match.end())) is self.scope_at(at) and (scope or self.is_python)
            ]
        return self._calls[id(places)]

    def aliases(self, name: str) -> Iterator[str]:
        """The macros that stand for the name alone."""
        ends = (at for at in self.places(name) if _LINE_END.match(self.lines.masked, at + len(name)))
        return (match[1] for at in ends if (match := _DEFINES.search(self.before(at, 200))))
