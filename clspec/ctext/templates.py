"""Recognises kernel files that the application fills in before it builds them."""

import re
from collections.abc import Callable
from functools import lru_cache

from clspec.ctext import lex, scalars

_BLANK = re.compile(
    r"^[ \t]*%[ \t]*(for|if)\b.*?^[ \t]*%[ \t]*end\1\b"  # Mako
    r"|\{%-?\s*(for|if)\b.*?\{%-?\s*end\2\s*-?%\}"  # Jinja
    r"|^[ \t]*%[ \t]*end\w+|<%.*?%>|\{%.*?%\}|\{\{\s*[A-Za-z_][^{};,\n]*\}\}"
    r"|\$\{[^}]*\}|\$\w+\$?|@\w+@|%\(\w+\)[-+#.\d]*[a-z]\b|(?<![\w)\]%])%(?P<letter>[sdufg])\b",
    re.M | re.S,
)
_FIELD = re.compile(r"\{\{|\}\}|\{[\w:.!]*\}")  # of Python's `str.format`
_OPERAND = re.compile(r"(?:(\bdefine\s+)?\b(\w+)|[)\]])\s+\Z")
_LAYOUT = re.compile(rf"{lex.CONTINUATION}|{lex.BOM}|\s", re.A)
_SIGN = re.compile(r"[$@]|\{[{%]|<%|%[(sdufg]|%[ \t]*end")  # Every template has one.
_MARK = "\0"


def _unformatted(text: str) -> str:
    """With a mark for each field, if every other brace is doubled."""
    if "{{" not in text or re.search("[{}]", _FIELD.sub("", text)):
        return text
    return _FIELD.sub(lambda match: match[0][0] if match[0] in ("{{", "}}") else _MARK, text)


def _is_remainder(code: str, at: int, letter: str) -> bool:
    """Whether the `%` at this offset stands between an operand and a variable, as in `i %d`."""
    before = _OPERAND.search(code, code.rfind("\n", 0, at) + 1, at)
    if not before or before[1] or before[2] in ("return", "case", "void") or scalars.numeric(before[2] or ""):
        return False
    return bool(re.search(rf"(?<![%.])\b{letter}\b", code))


def _bare(text: str) -> str:
    return _LAYOUT.sub("", text).replace("%%", "%")


@lru_cache(maxsize=8)  # Many files are tried against one source.
def _bare_code(text: str) -> str:
    return _bare(lex.blank_comments(text))


def fixed_parts(text: str, is_replaced: Callable[[str], bool] = lambda _: False) -> list[str]:
    """The code between a template's blanks, which is one part for any other file.

    `is_replaced` tells whether a plain name is a blank.
    """
    text = _unformatted(lex.blank_comments(text))
    blanked = lex.blank(text)

    def marked(match: re.Match[str]) -> str:
        is_code = blanked[match.start() : match.end()].strip()
        is_operator = match["letter"] and _is_remainder(blanked, match.start(), match["letter"])
        return _MARK if is_code and not is_operator else match[0]

    text = _BLANK.sub(marked, text)
    text = re.sub(r"\b[A-Za-z_]\w*", lambda match: _MARK if is_replaced(match[0]) else match[0], text)
    return list(map(_bare, text.split(_MARK)))


def could_give(parts: list[str], text: str, is_whole: bool = False) -> bool:
    """Whether `text` holds the template with something in each blank, and if it `is_whole`, nothing else."""
    code, at = _bare_code(text), 0
    if is_whole and not (code.startswith(parts[0]) and code.endswith(parts[-1])):
        return False
    for part in parts:
        if (at := code.find(part, at)) < 0:
            return False
        at += len(part)
    return True


def is_filled_in(template: str, text: str, is_whole: bool = False) -> bool:
    """Whether it has blanks, and could give the text."""
    parts = fixed_parts(template) if _SIGN.search(lex.blank(template)) else []
    return len(parts) > 1 and could_give(parts, text, is_whole)
