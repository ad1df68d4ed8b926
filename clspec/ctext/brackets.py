"""Matches brackets in code whose comments and literals are blanked."""

import sys

_CLOSERS = {"(": ")", "{": "}", "<": ">"}


def closing(code: str, start: int, limit: int = sys.maxsize) -> int:
    """The offset after the bracket that closes the one at `start`, or else the limit."""
    opener = code[start] if code[start] in _CLOSERS else "("
    closer = _CLOSERS[opener]
    end = code.find(closer, start, limit)
    while end >= 0 and (start := code.find(opener, start + 1, end)) >= 0:  # Each inner one takes a closer.
        end = code.find(closer, end + 1, limit)
    return end + 1 or min(limit, len(code))
