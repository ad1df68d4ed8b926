"""Finds the loops that a tuned copy can ask the compiler to unroll."""

import re

from clspec.kernels.definitions import Definition

_LOOP = re.compile(r"\b(?:for|while|do)\b")
_DIRECTIVE = re.compile(r"^[ \t]*#[^\n]*", re.M)
_HINTED = re.compile(r"unroll[^;{}]*\Z", re.I)
_BRACKET = re.compile(r"[(){};]")


def _end(code: str, start: int) -> int:
    """Where the statement at an offset ends, or its first branch."""
    depth = 0
    for match in _BRACKET.finditer(code, start):
        depth += (match[0] in "({") - (match[0] in ")}")
        if depth <= 0 and match[0] in ";}":
            return match.end()
    return len(code)


def innermost_loops(definition: Definition) -> list[int]:
    """The offset of each written `for` that holds no other loop and has no hint of its own."""
    code = _DIRECTIVE.sub(lambda match: " " * len(match[0]), definition.code)
    return [
        definition.span[0] + match.start()
        for match in _LOOP.finditer(code)
        if match[0] == "for"
        and not _LOOP.search(code, match.end(), _end(code, match.end()))
        and not _HINTED.search(definition.code[max(0, match.start() - 200) : match.start()])
    ]
