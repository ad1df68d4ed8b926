"""Cuts unpreprocessed text into pieces that compare equal whatever their layout and comments."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from clspec.ctext import lex

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\r\n]+)[">]', re.M)

_STATEMENT = re.compile(r"#[^\n]*|[;{}]|[^\s;{}#][^;{}#]*[;{}]?")
_ATTRIBUTE = re.compile(r"__attribute__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_MACRO = re.compile(r"#\s*define\s+(\w+)")
_FUNCTION = re.compile(r"[^=;{#]*?(\w+)\s*\([^;{]*\{")
_VARIABLE = re.compile(r"[^=;{#(]*?(\w+)\s*(?:\[[^=;]*)?=")
_TYPE = re.compile(r"\s*(?:typedef|struct|union|enum)\b.*?(\w+)\s*;", re.S)
_TAG = re.compile(r"(?:struct|union|enum)\s+(\w+)\s*\{|enum\s*\{\s*(\w+)")
_CONTINUATION = re.compile(lex.CONTINUATION)
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_FUNCTION_MACRO = re.compile(r"#\s*define\s+\w+\(")


def checksum(text: str) -> int:
    """Of all of a text, with either line ending. It is far quicker than a fingerprint of its code."""
    return lex.fingerprint(text.removeprefix(lex.BOM).replace("\r", "").encode("latin-1"))


def _tokens(statement: str) -> bytes:
    """Two statements with the same result mean the same to a compiler."""
    if not statement.isascii():  # The lexer passes over such bytes, and a name may hold them.
        statement = _NOT_ASCII.sub(lambda match: f"_{ord(match[0]):x}_", statement)
    if "/" in statement or "\\" in statement:
        statement = lex.uncommented(_CONTINUATION.sub("", lex.unix_lines(statement)))
    tokens = [token for token in lex.tokenize(statement) if token != "\n"]
    if _FUNCTION_MACRO.match(statement):
        tokens[2:4] = ["".join(tokens[2:4])]
    return " ".join(tokens).replace("\r", "").encode()


class Statement(NamedTuple):
    """A directive, or code up to the next `;`, `{` or `}`."""

    code: bytes  # its tokens, with a space between them
    start: int
    end: int


class Declaration(NamedTuple):
    """A directive or a declaration at file scope, as a range of statements."""

    name: str  # of a function, variable or type; `#NAME` for a macro; else empty
    key: bytes  # what two versions of it have in common
    first: int
    last: int


class Code:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _blanked(self) -> str:
        return lex.blank(self.text)

    @cached_property
    def statements(self) -> list[Statement]:
        spans = (match.span() for match in _STATEMENT.finditer(self._blanked))
        return [Statement(_tokens(self.text[start:end]), start, end) for start, end in spans]

    @cached_property
    def joined(self) -> bytes:
        return b"".join(b"\n" + each.code for each in self.statements) + b"\n"

    @cached_property
    def fingerprint(self) -> int:
        return lex.fingerprint(self.joined)

    @cached_property
    def names(self) -> set[str]:
        return {each.name for each in self.declarations() if each.name}

    @cached_property
    def includes(self) -> tuple[str, ...]:
        """The names that are written in its `#include` lines."""
        return tuple(INCLUDE.findall(lex.blank_comments(self.text))) if "include" in self.text else ()

    @cached_property
    def without_includes(self) -> "Code":
        return Code(INCLUDE.sub("", self.text))

    def within(self, start: int, end: int) -> list[int]:
        """The numbers of the statements that start between two offsets."""
        return [number for number, each in enumerate(self.statements) if start <= each.start < end]

    def is_function(self, declaration: Declaration) -> bool:
        return self.statements[declaration.first].code.endswith(b") {")

    def places(self, part: "Code") -> Iterator[range]:
        """The statements of each occurrence of `part`."""
        at = self.joined.find(part.joined) if part.statements else -1
        while at >= 0:
            first = self.joined.count(b"\n", 0, at)
            yield range(first, first + len(part.statements))
            at = self.joined.find(part.joined, at + len(part.joined) - 1)

    def _declaration(self, first: int, last: int) -> Declaration:
        text = _ATTRIBUTE.sub(" ", self._blanked[self.statements[first].start : self.statements[last].end])
        if macro := _MACRO.match(text):
            name = f"#{macro[1]}"
        else:
            found = _TYPE.fullmatch(text) or _TAG.match(text) or _FUNCTION.match(text) or _VARIABLE.match(text)
            name = found[found.lastindex or 1] if found else ""
        key = name.encode() or b"".join(each.code for each in self.statements[first : last + 1])
        return Declaration(name, key, first, last)

    def declarations(self, within: Sequence[int] | None = None) -> list[Declaration]:
        """Of all the text, or of a range of its statements."""
        numbers = range(len(self.statements)) if within is None else within
        found: list[Declaration] = []
        first, depth = None, 0
        for number in numbers:
            first, code = number if first is None else first, self.statements[number].code
            if not code.startswith(b"#"):
                depth = max(0, depth + code.endswith(b"{") - code.endswith(b"}"))
            head = self.statements[first].code
            awaits_semicolon = code.endswith(b"}") and not head.endswith(b") {")
            if (not depth and not awaits_semicolon) or number == numbers[-1]:
                found.append(self._declaration(first, number))
                first = None
        return found
