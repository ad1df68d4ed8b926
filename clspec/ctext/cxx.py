"""Tells code from comments and literals in host code, which may hold C++'s raw strings and digit separators."""

import re

from clspec.ctext.lex import CHARACTER, COMMENT, CONTINUATION, STRING

# A raw string is met at its quote, and a quote between digits is a separator.
_RAW = r'"(?<=R")(?P<tag>[^\s()\\"]{0,16})\((?P<raw>.*?)(?:\)(?P=tag)"|\Z)'
_SEPARATOR = r"'(?<=[0-9a-fA-F]')(?=[0-9a-fA-F]{2})"
LEXEME = re.compile(rf"{COMMENT}|{_RAW}|{STRING}|{_SEPARATOR}|{CHARACTER}|{CONTINUATION}", re.S)


def _masked(match: re.Match[str]) -> str:
    return ('"' if match[0][0] in "\"'" else "").ljust(len(match[0]))


def masked(text: str) -> str:
    """Text of the same length with spaces for comments and line continuations. A literal leaves one quote."""
    return LEXEME.sub(_masked, text)
