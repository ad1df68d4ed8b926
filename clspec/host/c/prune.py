"""Drops the statements of a function that no size or kernel can depend on, before it is parsed.

Launch code is mostly kernel arguments and the arithmetic behind them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from clspec.ctext.cxx import masked
from clspec.ctext.macros import Macro
from clspec.host.c.text import blanked, names_in

_PURE_CALL = r"(?:f?(?:min|max|abs)f?|(?:sqrt|a?sin|a?cos|a?tan|exp|log|log2|log10|pow|floor|ceil)f?|sizeof|strlen)"
_ARGUMENTS = (  # They call and change nothing, but for a counter of arguments.
    rf"(?:[^\w;{{}}=+>]++|(?:{_PURE_CALL}|c_str|size|strerror|setw|setprecision|Local)\b|\w+_cast\s*<[^();]*>"
    r"|\w++(?!\s*\()|>(?!\s*\()|\+(?!\+)|\+\+\s*,)*+;"
)
_IDLE_API = r"cl(?:SetKernelArg|Release\w+|Finish|WaitForEvents|Enqueue(?:Write|Copy)Buffer)|\w++\.setArg"
# Output, and OpenCL calls that change nothing that is followed, alone or inside a check.
_IDLE = re.compile(
    rf"(?<=[;{{}}])(?:\s*+(?:(?:\w++\s*+\|?=\s*+)?(?:[A-Za-z]\w*+\s*+\(\s*+)??(?:{_IDLE_API})\s*\("
    rf"|f?printf\s*\(|(?:std::)?c(?:out|err)\s*<<){_ARGUMENTS})++"
)
_STATUS = re.compile(r"(\w++)\s*+\|?=")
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
_CHECK_WORDS = re.compile(
    r"(?i)if|while|do|return|exit|abort|\w*(?:print|log|err|assert|string|flush|throw|fail|exception)\w*|(?:c_)?str"
)


def idle_statements(code: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    """Where they stand, and the text that does as much: it gives their variables a status."""
    for match in _IDLE.finditer(code, start, end):
        yield *match.span(), "".join(f"{name}=clFlush();" for name in dict.fromkeys(_STATUS.findall(match[0])))


def _without(code: str, spans: list[tuple[int, int]]) -> tuple[str, list[tuple[int, int]]]:
    """Also without the branches and loops that this leaves empty."""
    code, dropped = blanked(code, spans), list(spans)
    while spans := [match.span() for match in _EMPTY.finditer(code)]:
        code = blanked(code, spans)
        dropped += spans
    return code, dropped


def pruned(text: str) -> str:
    """The text without assignments to locals that nothing else reads. Its lines stay."""
    code = masked(text)
    statements = [match for match in _STATEMENT.finditer(code) if "," not in _GROUP.sub("", match[3])]
    idle = {match[2] for match in statements if match[1]}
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
