"""Finds the loops that a tuned copy can ask the compiler to unroll."""

import re
from itertools import accumulate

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


def _is_bare(code: str, start: int) -> bool:
    """Whether the `while` before an offset has no body, as at the end of a `do`."""
    statement = code[start : _end(code, start)]
    depths = accumulate((character == "(") - (character == ")") for character in statement.lstrip())
    condition_end = next((at for at, depth in enumerate(depths) if not depth), 0)
    return statement.lstrip()[condition_end + 1 :].strip() == ";"


def unhinted_loops(definition: Definition) -> dict[int, bool]:
    """The offset of each written loop that has no hint of its own, and whether it holds no other loop."""
    code = _DIRECTIVE.sub(lambda match: " " * len(match[0]), definition.code)
    return {
        definition.span[0] + match.start(): not _LOOP.search(code, match.end(), _end(code, match.end()))
        for match in _LOOP.finditer(code)
        if not (match[0] == "while" and _is_bare(code, match.end()))
        and not _HINTED.search(definition.code[max(0, match.start() - 200) : match.start()])
    }


def innermost_loops(definition: Definition) -> list[int]:
    return [at for at, is_innermost in unhinted_loops(definition).items() if is_innermost]
