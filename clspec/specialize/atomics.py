"""Tells whether code uses the result of an atomic operation, as a lock does."""

import re

from clspec.specialize.builtins import ATOMIC, is_built_in

_LOOKED_BACK = 4000
_CALL = re.compile(rf"\b{ATOMIC.pattern}")
_ANSWERS_THROUGH_POINTER = re.compile(r"\batomic_compare_exchange")
_CONDITIONAL = re.compile(r"#[ \t]*(if|el|endif)[^\n]*")
_FOR_START = re.compile(r"(\bfor\s*\([^;]*);")
_DISCARDED = re.compile(r"\(\s*void\s*\)(?=\s*atom)")
_PARENTHESIS = re.compile(r"[()]")
_STATEMENT_END = re.compile(r"\s*;(\s*\}\s*\))?")
_STATEMENT_EXPRESSION = re.compile(r"\(\s*\{")
# These match reversed text.
_STATEMENT_START = re.compile(r"\s*(?:[;{}]|esle\b|:\s*(?:\w+\s+esac|tluafed)\b)")
_CONTROL_WORD = re.compile(r"\s*(?:fi|elihw|rof)\b")


def _after_group(code: str, start: int, opener: str) -> int:
    """The offset after the parentheses that open at `start`, after any blanks; 0 if none do."""
    depth = 0
    for each in _PARENTHESIS.finditer(code, start):
        if not depth and (each[0] != opener or code[start : each.start()].strip()):
            break
        if not (depth := depth + (1 if each[0] == opener else -1)):
            return each.end()
    return 0


def _starts_statement(backwards: str, at: int) -> bool:
    condition_end = _after_group(backwards, at, ")")
    return bool(
        _CONTROL_WORD.match(backwards, condition_end) if condition_end else _STATEMENT_START.match(backwards, at)
    )


def _ends_statement(code: str, name_end: int) -> bool:
    """Whether a semicolon follows the arguments, and the call does not give `({ ... })` its value."""
    call_end = _after_group(code, name_end, "(")
    end = _STATEMENT_END.match(code, call_end) if call_end else None
    return bool(end and not (end[1] and _STATEMENT_EXPRESSION.search(code)))


def _without_conditionals(code: str) -> str:
    """Each becomes `;` if a statement starts there in every build, and else `=`."""
    first, *rest = _CONDITIONAL.split(code)
    groups: list[tuple[bool, list[bool]]] = []  # whether one starts before each open #if, and after its branches
    for keyword, following in zip(rest[::2], rest[1::2], strict=True):
        starts = _starts_statement(first[:-_LOOKED_BACK:-1], 0)
        if keyword == "if":
            groups.append((starts, []))
        elif keyword == "endif" and groups:
            before, ends = groups.pop()
            starts = starts and before and all(ends)
        elif groups:
            groups[-1][1].append(starts)
            starts = groups[-1][0]
        first += "=;"[starts] + following
    return first


def uses_atomic_result(code: str) -> bool:
    """False only if each operation is plainly a statement by itself. One that is not known leaves no proof anyway."""
    if _ANSWERS_THROUGH_POINTER.search(code):
        return True
    code = _without_conditionals(_FOR_START.sub(r"\1=", _DISCARDED.sub("", code)))
    backwards = code[::-1]
    return not all(
        _starts_statement(backwards, len(code) - call.start()) and _ends_statement(code, call.end())
        for call in _CALL.finditer(code)
        if is_built_in(call[0])
    )
