"""Searches and trims the text of C and C++."""

import re
import zlib
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from clspec.ctext.brackets import closing
from clspec.ctext.cxx import LEXEME, masked
from clspec.ctext.lex import CONTINUATION

_ANY_BRACKET = re.compile(r"[(){}]")
_CALLEE = re.compile(r"\s*(?:>[^()]*<\s*)?(\w+)")  # matches reversed text
_OPERAND = re.compile(r"(?:[(,=.!?+\-]|->|\breturn)[ \t]*\Z|[;{}]\s*\n[ \t]+\Z")
_DEFINE = re.compile(rf"#[ \t]*define[ \t]+(\w+)((?:.*{CONTINUATION})*+.*)")
_WORDS_ONLY = "".join(c if c.isalnum() or c == "_" else " " for c in map(chr, range(256)))
_LETTERS = set(_WORDS_ONLY) - {" "}
_LARGE = 300_000
_MAX_SCANS = 24  # of a large text for one word each, which take as long as indexing its long words
_SHORT, _LONG = 4, 10
_LONG_WORD = re.compile(rf"\w{{{_LONG},}}")
_MAX_RAW = 200
_MAX_CALL = 4000


def _nested(opening: str, closer: str, depth: int) -> str:
    inner = f"|{_nested(opening, closer, depth - 1)}" if depth else ""
    return rf"\{opening}(?:[^{opening}{closer}]++{inner})*+\{closer}"


_BLOCK = re.compile(_nested("{", "}", 6))
_GROUP = re.compile(_nested("(", ")", 4))
_BRACED_VALUE = re.compile(rf"=\s*(?:{_BLOCK.pattern}|\{{.*)", re.S)
OPENS_ARGUMENTS = re.compile(r"\s*\)?\s*\(")
_INNER = re.compile(f"{_GROUP.pattern}|{_BLOCK.pattern}")
_STATEMENT = re.compile(rf"[ \t]*{_GROUP.pattern}\s*;")


class Lines:
    """A text, the same with blanks for its comments and literals, and where its lines start."""

    def __init__(self, load: Callable[[], str]) -> None:
        """`load` gives the text, and does so again after `shrink`."""
        self._load = load

    def shrink(self) -> None:
        for name in ("text", "masked", "_starts"):
            vars(self).pop(name, None)

    @cached_property
    def text(self) -> str:
        return self._load()

    @cached_property
    def masked(self) -> str:
        return masked(self.text)

    @cached_property
    def _starts(self) -> Sequence[int]:
        return array("I", accumulate(map(len, (self.text.encode("latin-1") + b"\n").splitlines(True)), initial=0))

    def number(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def offset(self, number: int) -> int:
        return self._starts[min(number, len(self._starts)) - 1]

    def sums(self) -> bytes:
        lines = map(self.masked.encode("latin-1").__getitem__, map(slice, self._starts, self._starts[1:]))
        return array("I", map(zlib.crc32, map(bytes.strip, lines))).tobytes()


def _cleaned(match: re.Match[str]) -> str:
    lexeme = match[0]
    lines = "\n" * lexeme.count("\n")
    if match["raw"] is not None:
        return '"(' + re.sub(r'["\\\s]', " ", match["raw"][:_MAX_RAW]) + ')"' + lines
    if lexeme[0] == '"':
        return re.sub(CONTINUATION, "", lexeme) + lines if lines else lexeme
    return lexeme.strip("'") if lexeme == "'" else lexeme if lexeme[0] == "'" else " " + lines


def cleaned(text: str) -> str:
    """The text with the same lines, without comments, and with each literal on one line."""
    return LEXEME.sub(_cleaned, text)


def blanked(text: str, spans: Iterable[tuple[int, int]], keeps_lines: bool = False) -> str:
    """With spaces in place of the spans, which may overlap; or with only their line ends."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if end > (start := max(start, done)):
            parts += [text[done:start], "\n" * text.count("\n", start, end) if keeps_lines else " " * (end - start)]
            done = end
    return "".join([*parts, text[done:]])


def argument_count(text: str, name_end: int) -> int:
    """Of the call of the name, or of the pointer in parentheses, that ends here; 0 if it is not called."""
    if not (opening := OPENS_ARGUMENTS.match(text, name_end)):
        return 0
    inside = text[opening.end() : closing(text, opening.end() - 1, name_end + _MAX_CALL)]
    return _INNER.sub("", cleaned(inside)).count(",") + 1


def without_braced_values(declaration: str) -> str:
    """The text may end inside one."""
    return _BRACED_VALUE.sub("= 0", declaration)


def names_in(text: str) -> list[str]:
    return text.translate(_WORDS_ONLY).split()


class _LargeText:
    """It is indexed once it has been searched often."""

    def __init__(self, code: str) -> None:
        self._code, self._scans = code, 0

    def places(self, word: str) -> list[int]:
        self._scans += 1
        return self._index.get(word, []) if self._scans > _MAX_SCANS else _scanned(self._code, word)

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for match in _LONG_WORD.finditer(self._code):
            found.setdefault(match[0], []).append(match.start())
        return found


_large_text = lru_cache(maxsize=2)(_LargeText)


def occurrences(code: str, word: str) -> list[int]:
    is_indexed = len(code) > _LARGE and len(word) >= _LONG and word.isidentifier()
    return _large_text(code).places(word) if is_indexed else _scanned(code, word)


def _scanned(code: str, word: str) -> list[int]:
    if len(word) <= _SHORT and len(code) > _MAX_CALL and word.isidentifier():  # Most finds would be parts of others.
        return [match.start() for match in re.finditer(rf"{word}\b(?<!\w{word})", code)]
    found = []
    start = code.find(word)
    while start >= 0:
        end = start + len(word)
        if code[start - 1 : start] not in _LETTERS and code[end : end + 1] not in _LETTERS:
            found.append(start)
        start = code.find(word, end)
    return found


def definitions_in(text: str) -> list[tuple[str, str]]:
    """The name of each macro in a file's raw text, and the rest of its definition."""
    return _DEFINE.findall(text)


def is_qualified(text: str, name: str) -> bool:
    """Whether a file's raw text may have the name after `::`."""
    return any(text[max(0, at - 80) : at].rstrip().endswith(("::", "/", "\\")) for at in occurrences(text, name))


def only_calls(text: str, name: str) -> bool:
    """Whether each mention of the name in a file's raw text plainly stands in an expression."""
    found = occurrences(text, name)
    return bool(found) and all(_is_call(text, at, at + len(name)) for at in found)


def _is_call(text: str, start: int, end: int) -> bool:
    if text[text.rfind("\n", 0, start) + 1 : start].isspace() and _STATEMENT.match(text, end):
        return True
    return text.startswith("(", end) and bool(_OPERAND.search(text, max(0, start - 24), start))


def enclosing_call(code: str, offset: int) -> str:
    """The name before the parenthesis that is open at the offset."""
    first = max(0, offset - 2000)
    backwards, depth = code[max(first, code.rfind(";", first, offset) + 1) : offset][::-1], 0
    for match in _ANY_BRACKET.finditer(backwards):
        depth += 1 if match[0] in ")}" else -1
        if depth < 0:
            callee = _CALLEE.match(backwards, match.end())
            return callee[1][::-1] if callee else "?"
    return ""
