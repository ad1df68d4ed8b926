"""Finds where the functions, classes and declarations of a file are, without parsing them."""

import re
import sys
from typing import NamedTuple

from clspec.ctext.brackets import closing
from clspec.host.symbols import CONVERSION

CALL = re.compile(r"\s*(\w+)\s*\(")
_BOUNDARY, _STOP = re.compile(r"[;{}(]"), re.compile(r"[;{]")
_KEYWORD = re.compile("namespace|extern|enum|class|struct|union")
_NAMESPACE = re.compile(r'\bnamespace(?:\s+(?:\w+\s*::\s*)*(\w+))?\s*$|\bextern\s*"\s*$')
_CLASS = re.compile(r"\b(?:class|struct|union)\b((?:\s+\w+(?:\s*\([^()]*\))?)*?)(?:\s+(?:\w+::)*(\w+))?")
_CLASS_HEAD = re.compile(_CLASS.pattern + r"\s*(?:<[^{]*>\s*)?(?:final\s*)?(:[^:{][^{]*)?$")
_ENUM = re.compile(r"\benum\b(?:\s+(?:class|struct)\b)?\s*(\w*)\s*(?::[\w\s:]+)?$")
_ANGLES = r"(?:<[^()<>]*(?:<[^()<>]*>[^()<>]*)*>\s*)?"
_CALLED = re.compile(rf"(?:(\w+)\s*{_ANGLES}::\s*)?(~?\b\w+|operator\s*(?:\(\s*\)|[^\w\s(]+))\s*{_ANGLES}$")
_PLAIN_NAME = re.compile(r"\s*+\w++~?+(?:\s*+::\s*+\w++|(?!\s*+:))")  # matches reversed text
_CONVERTS = re.compile(r"()\b(operator)\s+(?!new|delete)\w[\w\s:]*[*&]?\s*$")
_ASSIGNED = re.compile(r"(?<![=!<>+\-*/|&^%])(?<!operator)(?<!operator )=(?!=)")
_INITIALIZERS = re.compile(r"\s*(?:noexcept\s*|try\s*)*:(?!:)")
_LABEL = re.compile(r"(?:\s*(?:public|private|protected|signals|slots|Q_OBJECT)\b\s*:?)*\s*")
_TEMPLATE = re.compile(r"\s*template\s*<")
_HANDLER = re.compile(r"\s*catch\s*\([^{]*\{")
_ALIAS = re.compile(r"\s*(\w+)\s*[;,]")
UNNAMED = "__unnamed"
_NOT_NAMES = {"noexcept", "throw", "__attribute__", "__declspec", "decltype", "alignas", "requires", "operator"}
_MAX_HEAD = 4000
_MAX_NESTING = 64
_MAX_UNCLOSED = 16


class Item(NamedTuple):
    kind: str  # "function", "declaration", "enum" or "class"
    start: int
    end: int
    name: str = ""
    owner: "Item | None" = None  # the class that it stands in
    scope: str = ""  # a function's qualifier, or else the namespace
    named_at: int = 0
    opening: int = 0  # of a function's parameters
    body: int = 0
    text: str = ""  # the type that stands for the body before a declaration, or a class's bases


def template_end(code: str, start: int, end: int) -> int:
    """The offset after any `template <...>` at the start."""
    while match := _TEMPLATE.match(code, start, end):
        start = closing(code, match.end() - 1, end)
    return start


class Skim:
    def __init__(self, code: str) -> None:
        self.code = code
        self.items: list[Item] = []  # in order, and none inside another
        self.classes: list[Item] = []
        self.strays: list[tuple[int, int]] = []  # blocks with no head, such as those of old-style definitions
        self._unclosed = 0
        self._block(0, len(code), None, "", 0)
        del self.code

    def _block(self, start: int, end: int, owner: Item | None, scope: str, depth: int) -> None:
        code, position = self.code, start
        groups: list[tuple[int, int]] = []  # the parentheses so far
        type_text = ""
        while match := _BOUNDARY.search(code, position, end):
            at, position = match.start(), match.end()
            if match[0] == "(":
                position = self._closing(at, end)
                groups.append((at, position))
                continue
            label = _LABEL.match(code, start, at)
            start = label.end() if label else start
            if match[0] == "{":
                position = closing(code, at, end)
                while handler := _HANDLER.match(code, position, end):
                    position = closing(code, handler.end() - 1, end)
                made = self._braces(start, at, position, groups, owner, scope, depth)
                if made is None:
                    continue
                type_text = made
            else:
                if start < at:
                    self.items.append(Item("declaration", start, position, "", owner, scope, text=type_text))
                type_text = ""
            start, groups = position, []
        if groups:  # Macros that define code need no semicolon.
            self.items.append(
                Item("declaration", groups[0][0] - len(code[start : groups[0][0]].lstrip()), end, "", owner, scope)
            )

    def _closing(self, at: int, end: int) -> int:
        """A parenthesis that is never closed ends before the next block, so that the rest of the file is still read."""
        found = closing(self.code, at, end)
        if found < end or self.code[found - 1] == ")" or self._unclosed == _MAX_UNCLOSED:
            return found
        self._unclosed += 1
        return match.start() if (match := _STOP.search(self.code, at, end)) else end

    def _braces(
        self, start: int, at: int, end: int, groups: list[tuple[int, int]], owner: Item | None, scope: str, depth: int
    ) -> str | None:
        """None if the declaration goes on. Otherwise the type that declarators after the braces have."""
        code = self.code
        begin = template_end(code, max(start, at - _MAX_HEAD), at)
        head = code[begin:at]
        bare = "".join(
            code[a:b] for a, b in zip([begin, *(g[1] for g in groups)], [*(g[0] for g in groups), at], strict=True)
        )
        if "=" in bare and "operator" not in bare and _ASSIGNED.search(bare):
            return None
        if not _KEYWORD.search(head):
            return self._function(start, at, end, groups, owner, scope)
        if depth < _MAX_NESTING and (match := _NAMESPACE.search(head)):
            self._block(at + 1, end - 1, owner, match[1] or scope, depth + 1)
            return ""
        if match := _ENUM.search(head):
            self.items.append(Item("enum", at, end, match[1], owner, match[1] or scope))
            return head[: match.start()] + " int "
        match = _CLASS_HEAD.search(head) if depth < _MAX_NESTING and not head.rstrip().endswith(")") else None
        if match and (not groups or groups[-1][1] <= begin + match.end(1)):
            alias = _ALIAS.match(code, end) if "typedef" in head else None
            name = match[2] or (alias[1] if alias else f"{UNNAMED}{at}")
            item = Item("class", start, end, name, owner, scope, body=at, text=match[3] or "")
            self.classes.append(item)
            self._block(at + 1, end - 1, item, scope, depth + 1)
            return f"{' '.join(re.findall('typedef|static|const|extern', head[: match.start()]))} {name} "
        return self._function(start, at, end, groups, owner, scope)

    def _function(
        self, start: int, at: int, end: int, groups: list[tuple[int, int]], owner: Item | None, scope: str
    ) -> str | None:
        code, found = self.code, None
        for opening, after in groups:
            before = code[max(start, opening - 200) : opening]
            is_operator = "operator" in before
            plain = None if is_operator else _PLAIN_NAME.match(before[::-1])
            first = opening - (plain.end() if plain else len(before))
            match = _CONVERTS.search(code, first, opening) if owner and is_operator else None
            match = match or _CALLED.search(code, first, opening)
            if match and match[2] not in _NOT_NAMES:
                found = match, opening
                if _INITIALIZERS.match(code, after):
                    if not code[after:at].rstrip().endswith((")", "}")):
                        return None  # These braces initialize a member.
                    break
        if found is None:
            if code[start:at].strip():
                return None
            self.strays.append((at, end))
            return ""
        match, opening = found
        name = CONVERSION if match.re is _CONVERTS else sys.intern("".join(match[2].split()))
        self.items.append(Item("function", start, end, name, owner, match[1] or scope, match.start(2), opening, at))
        return ""
