"""Parses Python, also version 2 as far as its usual statements go."""

import ast
import re
import warnings

_PYTHON_2 = re.compile(r"(?m)(?:^|(?<=[:;]))([ \t]*)(?:print (?=[ \t]*[\w\"'])|(except [\w.]+),(?= *\w+:))")


def _modernized(match: re.Match[str]) -> str:
    """A `print` statement becomes an assignment of the same length, and `except A, e` gets its `as`."""
    return match[1] + (f"{match[2]} as " if match[2] else "_____=")


def parse_python(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text.encode("latin-1"))
        except SyntaxError:
            return ast.parse(_PYTHON_2.sub(_modernized, text).encode("latin-1"))
