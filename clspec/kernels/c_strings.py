"""Finds kernel source in the string literals of C and C++, and in the arguments of macros that stringify."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clspec.ctext import cxx, lex
from clspec.ctext.brackets import closing
from clspec.kernels.literals import Lines, Parts, Piece, by_line, joined, unescaped
from clspec.kernels.outline import outline
from clspec.model import SourceFile, Span

Run = list[re.Match[str]]

# What may stand between two literals of one source: nothing, a comma, a sum, or another append to one string.
_JOINER = re.compile(
    r"[\s\\]*+(?:,|(?:\)\s*)?\+(?:\s*(?:std::)?string\s*\()?|<<(?:\s*(?:std::)?endl\s*<<)?"
    r"|\)?\s*;\s*[\w.>-]+\s*(?:\+=|<<|\((?:\w+,)?))?[\s\\]*+(?:u8)?"
)
_SUM = re.compile(r"\s*+(?:\+|<<)?\s*+")
_CALLEE = re.compile(r"\b[A-Za-z_]\w*\s*\Z")
_OPEN_HEAD = re.compile(r"kernel\s+void\s+\w+\s*\)")
_DIRECTIVE = re.compile(r'"\s*#\s*[a-z]')


class _Item(NamedTuple):
    """A literal, or a call of a macro that stringifies."""

    span: Span
    inside: Span | None  # a call's argument
    literal: re.Match[str] | None = None


def literal_runs(text: str) -> tuple[list[Run], str]:
    """Literals that form one string each, and the code with literals and comments blanked."""
    runs: list[Run] = []
    code: list[str] = []
    gap: list[str] = []
    at = 0
    for match in cxx.LEXEME.finditer(text):
        start = match.start() - (match["raw"] is not None)
        code += (text[at:start], " " * (match.end() - start))
        gap.append(code[-2])
        at = match.end()
        if match[0][0] == '"':
            if runs and _JOINER.fullmatch("".join(gap)):
                runs[-1].append(match)
            else:
                runs.append([match])
            gap = []
    return runs, "".join(code) + text[at:]


def _literal_parts(match: re.Match[str], line: int) -> Parts:
    if match["raw"] is not None:
        return by_line(match["raw"], line)
    return unescaped(match[0][1:].removesuffix('"'), line)


def literal_pieces(text: str, runs: Sequence[Run], file: SourceFile, signs: re.Pattern[str]) -> Iterator[Piece]:
    lines = Lines(text)
    for run in runs:
        if file.kind == "kernel" and len(run) == 1 and (body := run[0]["raw"]) is not None:
            yield Piece("raw", run[0].span("raw"), body, (), lines.at(run[0].start()), outline(body, file.name))
        elif signs.search(text, run[0].start(), run[-1].end()):
            yield joined([part for match in run for part in _literal_parts(match, lines.at(match.start()))], file.name)


def _macro_arguments(code: str) -> Iterator[Span]:
    """The insides of the innermost parentheses that hold a whole body, as in `STRINGIFY(...)`."""
    stack: list[tuple[str, int]] = []
    marked: set[int] = set()
    for match in re.finditer(r"[(){}]", code):
        bracket = match[0]
        if bracket in "({":
            if bracket == "{" and stack and stack[-1][0] == "(":
                marked.add(stack[-1][1])
            stack.append((bracket, match.end()))
        elif stack:
            opener, start = stack.pop()
            if opener == "(" and start in marked:
                yield start, match.start()


def _callee(code: str, inside: int) -> re.Match[str] | None:
    return _CALLEE.search(code, max(0, inside - 100), inside - 1)


def _calls(code: str, signs: re.Pattern[str]) -> Iterator[_Item]:
    """A macro that is given a kernel's body, or a head that stops at its name, stringifies wherever it is called."""
    starts = {start for start, end in _macro_arguments(code) if signs.search(code, start, end)}
    starts.update(code.rfind("(", 0, match.start()) + 1 for match in _OPEN_HEAD.finditer(code))
    names = {callee[0].strip() for start in starts if (callee := _callee(code, start))}
    for name in filter(str.isupper, names):
        starts.update(match.end() for match in re.finditer(rf"\b{name}\s*\(", code))
    end, closed = 0, f"{code})"
    for start in sorted(starts - {0}):
        if start > end:
            end, callee = closing(closed, start - 1) - 1, _callee(code, start)
            yield _Item((callee.start() if callee else start - 1, end + 1), (start, end))


def _sums(code: str, calls: Sequence[_Item], runs: Sequence[Run]) -> Iterator[list[_Item]]:
    """Calls, with the calls and literals that are added to them."""
    literals = (_Item((m.start() - (m["raw"] is not None), m.end()), None, m) for run in runs for m in run)
    items: list[_Item] = []
    for item in sorted([*calls, *literals], key=lambda item: item.span):
        end = items[-1].span[1] if items else 0
        if item.span[0] < end:
            continue
        if items and not _SUM.fullmatch(code, end, item.span[0]):
            yield from [items] * any(each.inside for each in items)
            items = []
        items.append(item)
    yield from [items] * any(each.inside for each in items)


def _item_parts(text: str, item: _Item, lines: Lines) -> Parts:
    """Stringifying joins the lines, and only a written `\\n` starts a new one."""
    if item.literal:
        line = lines.at(item.span[0])
        parts = _literal_parts(item.literal, line)
        return [("\n", line), *parts, ("\n", parts[-1][1])] if _DIRECTIVE.match(item.literal[0]) else parts
    start, end = item.inside or item.span
    body = re.sub(lex.COMMENT, lambda match: " " + "\n" * match[0].count("\n"), text[start:end], flags=re.S)
    return [
        (re.sub(rf"{lex.CONTINUATION}|\r?\n", " ", part).replace("\\n", "\n"), line)
        for part, line in by_line(f" {body} ", lines.at(start))
    ]


def stringified(
    text: str, code: str, runs: Sequence[Run], name: str, signs: re.Pattern[str]
) -> list[tuple[Span, Piece]]:
    """`code` is as `literal_runs` gives it."""
    found, lines = [], Lines(text)
    for items in _sums(code, list(_calls(code, signs)), runs):
        span = items[0].span[0], items[-1].span[1]
        if signs.search(text, *span):
            found.append((span, joined([part for item in items for part in _item_parts(text, item, lines)], name)))
    return found
