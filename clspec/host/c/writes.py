"""Judges from the text around a name whether the code may write it."""

import re
from collections.abc import Callable
from typing import Literal

from clspec.host.c.text import enclosing_call
from clspec.host.effects import MUTATORS

# Which of its arguments a call may write: a macro any, and a function those that it gets by address or reference.
Effect = Literal["any", "lent", "pointed", "none"]

_ITEM = r"(?:at|back|front|top|value)\s*\([^;()]*\)|first\b|second\b"
_PATH = rf"(?:\s*(?:\[(?:[^\[\]]|\[[^\]]*\])*\]|\)|(?:\.|->)(?:{_ITEM})))*\s*"
_STORE = re.compile(
    rf"{_PATH}(?:(?:[-+*/%|&^]|<<|>>)?=(?!=)|\+\+|--"
    rf"|(?:\.|->)\s*(?:{'|'.join(sorted(MUTATORS))}|data|r?begin|get|find)\s*\()"
)
_WHOLE_ARGUMENT = re.compile(r"(?:\s*\[[^\]]*\])*\s*[,)]")
_CHOSEN = re.compile(r"\s*:[^;()]*\)\s*=(?!=)")
_OFFSET = re.compile(r"\s*\+")
_INITIALIZED = re.compile(r"\s*[({]")
_HOLDER = re.compile(r"(?:\s*(?:\.|>-|::)\s*(?:\][^\[]*\[|\)\()*\w+)+")  # matches reversed text
_BOUND = re.compile(r"&\s*(?:\w+|\[[^\]]*\])\s*(?::|=(?:[^;]*[?:])?)$")
_MEMBER = re.compile(r"(?:\.|->)\s*$")
_REACH = 200


def is_member_access(code: str, offset: int) -> bool:
    return bool(_MEMBER.search(code, max(0, offset - 8), offset))


def may_write(
    code: str, start: int, end: int, is_array: bool, has_references: bool, effect_of: Callable[[str], Effect]
) -> bool:
    if _STORE.match(code, end):
        return True
    before = code[max(0, start - _REACH) : start].rstrip()
    if before.endswith((".", "->", "::")) and (holder := _HOLDER.match(before[::-1])):
        before = before[: len(before) - holder.end()].rstrip()
    is_address = before.rstrip("( ").endswith("&") and not before.rstrip("( ").endswith("&&")
    if before.endswith(("++", "--", ">>")) or (before.endswith(("=", ":", "?")) and _BOUND.search(before)):
        return True
    if before.endswith((":", ",")) and _INITIALIZED.match(code, end):
        return True
    if (is_array and _OFFSET.match(code, end)) or (before.endswith("?") and _CHOSEN.match(code, end)):
        return True
    is_argument = before.endswith(("(", ",", ")", "{")) and _WHOLE_ARGUMENT.match(code, end)
    if is_address or is_argument:
        effect = effect_of(enclosing_call(code, start))
        is_lent = is_address or is_array or (has_references and effect == "lent")
        return effect == "any" or (effect != "none" and is_lent)
    return is_array and before.endswith(("=", "return", "?", ":")) and not code[end : end + 8].lstrip().startswith("[")
