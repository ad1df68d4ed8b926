"""Reads one expression of C, C++ or Python as a Python syntax tree, dropping what has no bearing on its value."""

import ast
import keyword
import re
import warnings
from functools import lru_cache

from clspec.host.c.text import cleaned

NOTHING = ast.Constant(...)  # what cannot be read
_CONDITIONAL = re.compile(r"#[ \t]*(?:if|el|endif).*")
_STRING = re.compile(r'"(\w*+)((?:\\.|[^"\\])*+)"')
# Python reads a keyword whose first letter is in full width as a name, and gives it the plain spelling.
_RESERVED = re.compile(rf'(?<![\w"])(?=(?:{"|".join(filter(str.islower, keyword.kwlist))})\b)(?!and|or|not)[a-z]')
_FULL_WIDTH = 0xFEE0
_REWRITES = [
    (re.compile(pattern), new)
    for pattern, new in (
        # Template arguments, `new`, namespaces, the `#` of a macro, and designators.
        (r"(?<=\w)\s*<[\w\s:,*&<>]*>(?=\s*[({:])|\bnew\b|\b\w*\s*::|::|#(?=\w)|(?<=[{,])\s*\.\w+\s*=", " "),
        (r"(?<![\w)\]])\s*\([A-Za-z_][\w\s]*\**\s*(?:\[\w*\])?\)(?=\s*[\w({&])", " "),  # casts
        (r"(^|[(,\[?:{])\s*[&*]+|!(?!=)", r"\1"),  # unary operators
        (r"(?<=\d)(?:[uUlL]+|(?<=\.\d)f)\b", ""),  # suffixes of numbers
        (r"\{\s*\}", "()"),  # Braces become tuples.
        (r",?\s*\}", ",)"),
        (r"\{", "("),
        (r"->", "."),
        (r"##", "+"),
        (r"\?|&&|\|\|", " and "),  # `a ? b : c` becomes `a and b or c`.
        (r":", " or "),
    )
]


@lru_cache(maxsize=4096)
def parsed(text: str, is_python: bool) -> ast.expr:
    """A string of C keeps the name that it starts with, and `%` in place of any rest."""
    if not is_python:
        text = _STRING.sub(lambda string: f'"{string[1]}{"%" * bool(string[2])}"', _CONDITIONAL.sub("", cleaned(text)))
        text = _RESERVED.sub(lambda letter: chr(ord(letter[0]) + _FULL_WIDTH), text)
        for pattern, new in _REWRITES:
            text = pattern.sub(new, text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(f"({text}\n)".replace("\\", " "), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return NOTHING
