"""A piece of kernel source, and how one is put together from string literals."""

import re
from bisect import bisect_right
from typing import Literal, NamedTuple

from clspec.ctext import lex
from clspec.kernels.outline import Outline, outline
from clspec.model import Span

Parts = list[tuple[str, int]]  # text, each with its line in the file

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", re.S)
_CONTINUATION = re.compile(lex.CONTINUATION)
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


class Piece(NamedTuple):
    """Text that reaches the OpenCL compiler."""

    form: Literal["file", "raw", "string", "template", "unread"]  # a template is completed at run time
    span: Span  # in the file, for the first two forms
    literal: str  # the text, unless it is to be read from the file
    lines: tuple[tuple[int, int], ...]  # (offset, the file's line there), where the text's own lines differ
    first_line: int
    outline: Outline

    def file_line(self, offset: int, line: int) -> int:
        if self.lines:
            return self.lines[bisect_right(self.lines, (offset, 1 << 62)) - 1][1]
        return self.first_line + line - 1


class Lines:
    """Line numbers of offsets that are asked for in rising order."""

    def __init__(self, text: str) -> None:
        self.text, self.offset, self.line = text, 0, 1

    def at(self, offset: int) -> int:
        self.line += self.text.count("\n", self.offset, offset)
        self.offset = offset
        return self.line


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] == "x" and len(code) > 1:
        return chr(int(code[1:], 16))
    return chr(int(code, 8) & 255) if code[0] in "01234567" else _SIMPLE_ESCAPES.get(code, code)


def joined(parts: Parts, name: str, template: bool = False) -> Piece:
    """A piece from (text, the file's line) parts."""
    lines, offset = [], 0
    for text, line in parts:
        lines.append((offset, line))
        offset += len(text)
    literal = "".join(text for text, _ in parts)
    return Piece("template" if template else "string", (0, 0), literal, tuple(lines), 1, outline(literal, name))


def by_line(text: str, line: int) -> Parts:
    return [(part, line + index) for index, part in enumerate(re.findall(r"[^\n]*\n|[^\n]+", text))]


def unescaped(body: str, line: int) -> Parts:
    """What stands between the quotes of a literal with C's escapes."""
    return [(_ESCAPE.sub(_unescape, _CONTINUATION.sub("", part)), number) for part, number in by_line(body, line)]
