"""Recognises kernel files that the application fills in before it builds them."""

import re
from collections.abc import Callable

from clspec.ctext import lex

_BLANK = re.compile(
    r"^[ \t]*%[ \t]*(for|if)\b.*?^[ \t]*%[ \t]*end\1\b"  # Mako
    r"|\{%-?\s*(for|if)\b.*?\{%-?\s*end\2\s*-?%\}"  # Jinja
    r"|^[ \t]*%[ \t]*end\w+|<%.*?%>|\{%.*?%\}|\{\{\s*[A-Za-z_][^{};,\n]*\}\}"
    r"|\$\{[^}]*\}|\$\w+\$?|@\w+@|%\(\w+\)[-+#.\d]*[a-z]\b|(?<![\w)\]%])%[sdufg]\b",
    re.M | re.S,
)
_FIELD = re.compile(r"\{\{|\}\}|\{[\w:.!]*\}")  # of Python's `str.format`
_MARK = "\0"


def _unformatted(text: str) -> str:
    """With a mark for each field, if every other brace is doubled."""
    if "{{" not in text or re.search("[{}]", _FIELD.sub("", text)):
        return text
    return _FIELD.sub(lambda match: match[0][0] if match[0] in ("{{", "}}") else _MARK, text)


def fixed_parts(text: str, is_replaced: Callable[[str], bool]) -> list[bytes]:
    """The code between a template's blanks, which is one part for any other file.

    `is_replaced` tells whether a plain name is a blank.
    """
    text = _unformatted(lex.blank_comments(text))
    blanked = lex.blank(text)
    text = _BLANK.sub(lambda match: _MARK if blanked[match.start() : match.end()].strip() else match[0], text)
    text = re.sub(r"\b[A-Za-z_]\w*", lambda match: _MARK if is_replaced(match[0]) else match[0], text)
    return [lex.significant(part).replace(b"%%", b"%") for part in text.split(_MARK)]


def could_give(parts: list[bytes], text: str) -> bool:
    """Whether `text` holds the template with something in each blank."""
    code, at = lex.significant(text).replace(b"%%", b"%"), 0
    for part in parts:
        if (at := code.find(part, at)) < 0:
            return False
        at += len(part)
    return True
