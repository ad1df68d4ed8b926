"""Tells whether an edit can have changed the result of an analysis, without repeating it."""

import re
import zlib
from array import array
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from clspec.ctext.cxx import masked
from clspec.ctext.lex import unix_lines, word_set
from clspec.model import HostFacts, Location

_BRACKETS = re.compile(r"[^{}()]+")
_KEYWORDS = word_set(
    b"static inline extern const void char int long unsigned float double bool return if else for while"
)


class Outline(NamedTuple):
    """What is kept of a file that the analysis read. It holds none of the text."""

    lines: bytes  # a checksum of each
    code: int  # a checksum of the file without its comments and literals
    unread: tuple[tuple[int, int], ...]  # the lines between the braces of each function that was never parsed


class Footprint(NamedTuple):
    """What an analysis rests on."""

    outlines: dict[str, Outline]
    asked: frozenset[bytes]  # every word that it looked for
    used: frozenset[bytes]  # those whose uses it looked for, and not only their definitions
    holders: dict[str, int]  # for each other file, a checksum of the asked words in it


class Edit(NamedTuple):
    """Lines `first` up to `last` were replaced by `added` others. They are numbered from 0."""

    first: int
    last: int
    added: int


def _checksums(text: str) -> "array[int]":
    return array("I", map(zlib.crc32, text.encode("latin-1").split(b"\n")))


def _code(masked_text: str) -> int:
    return zlib.crc32(" ".join(masked_text.split()).encode("latin-1"))


def outline(text: str, masked_text: str = "", unread: Iterable[tuple[int, int]] = ()) -> Outline:
    return Outline(_checksums(text).tobytes(), _code(masked_text), tuple(unread))


def checksum(words: Iterable[bytes]) -> int:
    return zlib.crc32(b" ".join(sorted(words)))


def _is_balanced(code: str) -> bool:
    brackets = _BRACKETS.sub("", code)
    while (fewer := brackets.replace("{}", "").replace("()", "")) != brackets:
        brackets = fewer
    return not brackets and "#" not in code


def harmless_edit(old: Outline, text: str, is_python: bool, footprint: Footprint) -> tuple[Edit, Outline] | None:
    """The edit that led to the text, if it is to comments, or to code that has no part in the result."""
    text = unix_lines(text)
    before, after = array("I", old.lines), _checksums(text)
    pairs = (zip(before, after, strict=False), zip(reversed(before), reversed(after), strict=False))
    first, tail = (next((n for n, (a, b) in enumerate(one) if a != b), min(len(before), len(after))) for one in pairs)
    tail = min(tail, len(before) - first, len(after) - first)
    edit = Edit(first, len(before) - tail, len(after) - tail - first)
    code = "" if is_python else masked(text)
    added = "\n".join((text if is_python else code).split("\n")[first : first + edit.added])
    words = word_set(added.encode("latin-1")) - _KEYWORDS
    if is_python:
        is_harmless = edit.first == edit.last and all(line.lstrip()[:1] in ("#", "") for line in added.split("\n"))
    elif _code(code) == old.code:
        is_harmless = '"' not in added and "#" not in added
    elif any(start <= edit.first and edit.last <= end for start, end in old.unread):
        is_harmless = (
            _is_balanced(added) and _is_balanced(_braces(code, old, edit)) and words.isdisjoint(footprint.used)
        )
    else:
        is_appended = edit.first == edit.last >= len(before) - 1
        is_harmless = is_appended and _is_balanced(added) and words.isdisjoint(footprint.asked)
    moved = edit.first + edit.added - edit.last
    unread = [
        (a + moved * (a >= edit.last > edit.first or a > edit.last), b + moved * (b >= edit.last))
        for a, b in old.unread
    ]
    return (edit, Outline(after.tobytes(), _code(code), tuple(unread))) if is_harmless else None


def _braces(code: str, old: Outline, edit: Edit) -> str:
    """The whole body that an edit lies in, as it is now."""
    start, end = next(span for span in old.unread if span[0] <= edit.first and edit.last <= span[1])
    return "\n".join(code.split("\n")[start : end + edit.first + edit.added - edit.last]).replace("#", " ")


def _locations(value: object) -> Iterator[Location]:
    if type(value) is Location:
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _locations(part) if isinstance(part, tuple) else ()


def after_edit(facts: HostFacts, file: str, edit: Edit) -> HostFacts | None:
    """The same facts at their new lines. None if they quote a line that changed."""
    moved, place = edit.first + edit.added - edit.last, re.compile(rf"(?<={re.escape(file)}:)\d+")
    lines = {where.line for where in _locations(facts) if where.file == file}
    if any(edit.first < line <= edit.last for line in lines):
        return None

    def shifted(value: Any) -> Any:
        if type(value) is Location:
            return value._replace(line=value.line + moved) if value.file == file and value.line > edit.last else value
        if isinstance(value, tuple):
            return tuple.__new__(type(value), map(shifted, value))
        if isinstance(value, str) and file in value:
            return place.sub(lambda number: str(int(number[0]) + moved * (int(number[0]) > edit.last)), value)
        return value

    result: HostFacts = shifted(facts) if moved and max(lines, default=0) > edit.last else facts
    return result
