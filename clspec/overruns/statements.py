"""Splits a preprocessed kernel into statements, and tells what each may change, many times quicker than a parser."""

import re
from collections.abc import Iterator
from itertools import accumulate

_TOKEN = re.compile(r"\n|\S+")
_ASSIGNS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})
_CHANGES = _ASSIGNS | {"++", "--", "&"}
_ANNOTATIONS = ("__attribute__", "_Pragma")
_NOT_TYPES = frozenset({"return", "goto", "case", "else", "do", "sizeof"})


class Statement:
    """`first` to `end` are its own tokens: all of a simple one, and the head of an `if` or a loop."""

    def __init__(self, kind: str, first: int, end: int, parent: "Statement | None") -> None:
        self.kind, self.first, self.end, self.parent = kind, first, end, parent
        self.children: list[Statement] = []

    def walk(self) -> Iterator["Statement"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Tokens:
    """Raises LookupError where brackets do not match or a statement does not end."""

    def __init__(self, text: str) -> None:
        found = _TOKEN.findall(text)
        lines = accumulate(token == "\n" for token in found)
        self.lines = [line + 1 for token, line in zip(found, lines, strict=True) if token != "\n"]
        self.texts: list[str] = [token for token in found if token != "\n"]
        self.partner: dict[int, int] = {}
        opened: list[int] = []
        for at, token in enumerate(self.texts):
            if token in ("(", "[", "{"):
                opened.append(at)
            elif token in (")", "]", "}"):
                self.partner[at] = opened.pop()
                self.partner[self.partner[at]] = at

    def outermost(self, first: int, end: int) -> Iterator[int]:
        """The tokens in a range that no bracket in it encloses, with the opening brackets."""
        while first < end:
            yield first
            first = max(first, self.partner.get(first, first)) + 1

    def items(self, first: int, end: int) -> Iterator[tuple[int, int]]:
        """The ranges between its commas."""
        commas = [at for at in self.outermost(first, end) if self.texts[at] == ","]
        return zip([first, *(at + 1 for at in commas)], [*commas, end], strict=True)

    def names(self, first: int, end: int) -> set[str]:
        return set(filter(str.isidentifier, self.texts[first:end]))

    def statement(self, at: int, parent: Statement | None) -> tuple[Statement, int]:
        """The one that starts here, and the token after it. A `switch` or a `do` counts as a simple one."""
        texts = self.texts
        while texts[at] in _ANNOTATIONS:
            at = self.partner[at + 1] + 1
        word = texts[at]
        if word == "{":
            block, end, at = Statement(word, at, at, parent), self.partner[at], at + 1
            while at < end:
                child, at = self.statement(at, block)
                block.children.append(child)
            return block, end + 1
        if word in ("if", "for", "while"):
            found = Statement(word, at, self.partner[at + 1] + 1, parent)
            child, at = self.statement(found.end, found)
            found.children.append(child)
            if word == "if" and texts[at] == "else":
                child, at = self.statement(at + 1, found)
                found.children.append(child)
            return found, at
        if word == "switch":
            end = self.partner[self.partner[at + 1] + 1] + 1
        elif word == "do":
            end = self.partner[self.statement(at + 1, None)[1] + 1] + 2
        elif texts[at + 1] == ":":
            end = self.statement(at + 2, None)[1]
        else:
            end = next((n for n in self.outermost(at, len(texts)) if texts[n] == ";"), len(texts)) + 1
        return Statement(":" if texts[at + 1] == ":" else "", at, end, parent), end

    def declared(self, first: int, end: int) -> list[str]:
        """The names that a statement without its semicolon declares."""
        texts = self.texts
        if end - first < 2 or texts[first] in _NOT_TYPES or not texts[first].isidentifier():
            return []
        if not (texts[first + 1].isidentifier() or texts[first + 1] == "*"):
            return []
        found = []
        for start, stop in self.items(first, end):
            name = ""
            for at in self.outermost(start, stop):
                if texts[at] in ("=", "["):
                    break
                name = texts[at] if texts[at].isidentifier() and texts[at] not in _ANNOTATIONS else name
            found.append(name)
        return found

    def _root(self, at: int) -> str:
        """The variable in the place that ends at this token."""
        while self.texts[at] == "]" or self.texts[at - 1] in (".", "->"):
            at = self.partner[at] - 1 if self.texts[at] == "]" else at - 2
        return self.texts[at]

    def changed(self, first: int, end: int) -> set[str]:
        """The variables that a range may assign, step, or take the address of."""
        texts, found = self.texts, set[str]()
        for at in range(first, end) if not _CHANGES.isdisjoint(texts[first:end]) else ():
            if (token := texts[at]) not in _CHANGES:
                continue
            before, after = texts[at - 1], texts[at + 1]
            is_postfix = (before.isidentifier() and before not in _NOT_TYPES) or before == "]"
            if token in _ASSIGNS or (token != "&" and (is_postfix or not after.isidentifier())):
                found.add(self._root(at - 1))
            if token not in _ASSIGNS and not is_postfix and after not in (";", ")", ","):
                found.add(after)
        return self.names(first, end) if found & {"(", ")"} else found
