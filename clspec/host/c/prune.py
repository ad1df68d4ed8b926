"""Drops the statements of a function that no size or kernel can depend on, before it is parsed.

Launch code is mostly kernel arguments and the arithmetic behind them.
"""

import re
from collections import defaultdict

from clspec.ctext.cxx import masked
from clspec.ctext.macros import Macro
from clspec.host.c.text import blanked, names_in

# Calls that change nothing that is followed, alone or inside a check.
IDLE = re.compile(
    r"(?<=[;{}])(?:\s*+(?:\w++\s*+\|?=\s*+)?(?:\w++\s*+\(\s*+)??"
    r"(?:clSetKernelArg|f?printf|clReleaseMemObject|\w++\.setArg)\s*\((?:[^;{}=+]++|\+(?!\+)|\+\+\s*,)*+;)++"
)
_PURE_CALL = r"(?:f?(?:min|max|abs)f?|(?:sqrt|a?sin|a?cos|a?tan|exp|log|log2|log10|pow|floor|ceil)f?|sizeof|strlen)"
_PURE = (  # one piece of an expression that changes nothing
    rf"(?:[^\w;{{}}=+\-)]++|{_PURE_CALL}\b|\w++(?!\s*+[(<])|\w++\s*+<(?![^;]*>\s*\()|\)(?!\s*\(.*\)\s*\()"
    r"|[=!<>]=|(?<=[=!<>])=|\+(?!\+)|-(?!-))"
)
_STATEMENT = re.compile(
    rf"(?<=[;{{}}])\s*+(?!return|else|goto|case|default|using|static|throw|do\b)((?:\w++[\s*]++)*)(\w++)\s*+[-+*/]?=(?!=)({_PURE}*+);"
)
_CONDITION = r"\((?:[^\w;{}=()+\-]|\w++(?!\s*+\()|[=!<>]=|\+(?!\+)|-(?!-))*+\)"
_COUNTING = r"\(\s*\w+\s+(?P<counter>\w+)\s*=[\w\s]*;[\w\s<>=!]*;\s*(?:\+\+\s*(?P=counter)|(?P=counter)\s*\+\+)\s*\)"
_EMPTY = re.compile(
    rf"(?<=[;{{}}])\s*+(?:if\s*{_CONDITION}\s*\{{\s*\}}(?:\s*else\s*\{{\s*\}})?+|for\s*{_COUNTING}\s*\{{\s*\}})(?!\s*else)"
)
_GROUP = re.compile(r"\((?:[^()]++|\([^()]*+\))*+\)")
_CHECK_CALL = re.compile(r"(\w+)\s*\(")
_CHECK_WORDS = re.compile(r"(?i)if|while|do|return|exit|abort|\w*(?:print|log|err|assert|string|flush|throw|fail)\w*")
_MIN_STATEMENTS = 3


def _without(code: str, spans: list[tuple[int, int]]) -> tuple[str, list[tuple[int, int]]]:
    """Also without the branches and loops that this leaves empty."""
    dropped = list(spans)
    while spans:
        code = blanked(code, spans)
        spans = [match.span() for match in _EMPTY.finditer(code)]
        dropped += spans
    return code, dropped


def pruned(text: str) -> str:
    """The text without assignments to locals that nothing else reads. Its lines stay."""
    code = masked(text)
    statements = [match for match in _STATEMENT.finditer(code) if "," not in _GROUP.sub("", match[3])]
    idle = {match[2] for match in statements if match[1]}
    if len(statements) < _MIN_STATEMENTS or not idle:
        return text
    sources: dict[str, list[str]] = defaultdict(list)
    is_declared: set[str] = set()
    for match in statements:
        sources[match[2]].append(match[3])
        if match[1]:
            is_declared.add(match[2])
        elif match[2] not in is_declared:  # It may be a global or a member, which a later local hides.
            idle.discard(match[2])
    while True:
        rest, dropped = _without(code, [match.span() for match in statements if match[2] in idle])
        live = list(idle.intersection(names_in(rest)))
        if not live:
            break
        idle.difference_update(live)
        for name in live:
            found = idle.intersection(names_in(" ".join(sources[name])))
            idle -= found
            live += found
    return blanked(text, dropped, keeps_lines=True)


def simplified(macro: Macro) -> Macro:
    """A macro that only reports a failed call stands for the call."""
    body = masked(macro.body)
    if (
        not macro.parameters
        or len(macro.parameters) > 1
        or "CL_SUCCESS" not in body
        or not re.match(r"do\b|\{|if\b", body)
    ):
        return macro
    (parameter,) = macro.parameters
    assigned = re.findall(r"(\w*)\s*\b\w+\s*=(?!=)", body)
    calls = set(_CHECK_CALL.findall(body))
    if all(assigned) and all(map(_CHECK_WORDS.fullmatch, calls)) and not re.search(r"\+\+|--|\bbreak|\bcontinue", body):
        name = "__VA_ARGS__" if parameter == "..." else parameter.removesuffix("...")
        return macro._replace(body=f"({name})" + ";" * body.rstrip().endswith(("}", ";")))
    return macro
