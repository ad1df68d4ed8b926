"""Finds kernel source in the strings of host languages that clspec does not analyse, such as Rust, Go, Java and C#."""

import re
from collections.abc import Iterator

from clspec.kernels.literals import Lines, Parts, Piece, by_line, joined, unescaped

_LEXEME = re.compile(
    r"//[^\n]*|/\*.*?(?:\*/|\Z)|'(?:\\[^\n']*|[^\n'\\])'"
    r'|\b[bc]?r(?P<hashes>#*)"(?P<rust>.*?)"(?P=hashes)|`(?P<ticks>[^`]*)`|@"(?P<verbatim>(?:[^"]|"")*+)"'
    r'|"""(?P<block>.*?)"""|"(?P<plain>(?:[^"\\]|\\.)*+)"',
    re.S,
)
_SUM = re.compile(r"\s*[+,]?\s*")


def _parts(match: re.Match[str], line: int) -> Parts:
    form = match.lastgroup or ""
    body = match[form].replace('""', '"') if form == "verbatim" else match[form]
    return unescaped(body, line) if form in ("block", "plain") else by_line(body, line)


def foreign_pieces(text: str, name: str, signs: re.Pattern[str]) -> Iterator[Piece]:
    runs: list[list[re.Match[str]]] = []
    gap, at = "", 0
    for match in _LEXEME.finditer(text):
        gap, at = gap + text[at : match.start()], match.end()
        if match.lastgroup:
            if not (runs and _SUM.fullmatch(gap)):
                runs.append([])
            runs[-1].append(match)
            gap = ""
    lines = Lines(text)
    for run in runs:
        if signs.search(text, run[0].start(), run[-1].end()):
            yield joined([part for match in run for part in _parts(match, lines.at(match.start()))], name)
