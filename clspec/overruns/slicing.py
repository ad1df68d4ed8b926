"""Cuts a kernel down to its `__local` accesses and what they depend on, since parsing is most of the cost.

Whatever is left runs as it would in the whole kernel, so an overrun in it is one of the kernel.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Set

_MOST_TOKENS = 1000  # that are parsed; a longer kernel is followed that far
_MOST_PIECES = 400

_NAME = re.compile(r"[A-Za-z_]\w*")
_LOCAL = re.compile(r"\b(?:__)?local\b([^;=(){}]*)")
_DECLARED = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?=,|$)")
_PIECE = re.compile(r"[^;{}]*?\bfor\s*\([^;]*;[^;]*;[^;{}]*[;{}]|[^;{}]*[;{}]")
_SUBSCRIPTS = r"(?:\[(?:[^\[\]]|\[[^\[\]]*\])*+\]\s*+)"
_ACCESS = re.compile(rf"(?<!\. )(?<!-> )\b(\w++)\s*+{_SUBSCRIPTS}++")
# One declaration or one assignment, which changes nothing but the variable or the array that it names.
_SIMPLE = re.compile(
    r"\s*+(?!(?:return|else|goto|case|default|do|break|continue|typedef)\b)(?P<type>(?:\w++[\s*]++)*?)(?P<name>\w++)\s*+"
    rf"(?P<part>(?:{_SUBSCRIPTS}|\.\s*+\w++\s*+)*+)(?:[-+*/%&|^]?=(?!=)(?P<value>.*))?;",
    re.S,
)
_EFFECT = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)|[<>]{2}=|(?:^|[^\w\s\]&])\s*&(?!&)")
_CHOICE = re.compile(r"\?|&&|\|\||\b(?:sizeof|vec_step)\b")
_GROUP = re.compile(r"\([^()]*\)")
_IDLE = re.compile(r"\s*(?:(?:work_group_barrier|barrier|mem_fence)\s*\([\w\s|]*\)\s*)?;")
_CONTINUED = re.compile(r"\s*(?:else\b|while\b|[;,)])")


def _has_comma(value: str) -> bool:
    count = 1
    while "," in value and count:
        value, count = _GROUP.subn("", value)
    return "," in value


def _arrays(text: str, body: int) -> set[str]:
    """The names that are declared as `__local` arrays or pointers."""
    declarations = [match[1].partition(",")[0] if match.start() < body else match[1] for match in _LOCAL.finditer(text)]
    return {name for each in declarations if "[" in each or "*" in each for name in _DECLARED.findall(each.strip())}


def _reduced(piece: str, arrays: Set[str]) -> tuple[str, str] | None:
    """The one name that a simple statement sets, and its accesses as statements, on their own lines."""
    match = _SIMPLE.fullmatch(piece)
    if not match or _EFFECT.search(match["part"]) or _EFFECT.search(value := match["value"] or "") or _has_comma(value):
        return None
    mentions = sum(word in arrays for word in _NAME.findall(piece))
    accesses = [each for each in _ACCESS.finditer(piece) if each[1] in arrays] if mentions else []
    if mentions and (len(accesses) != mentions or _CHOICE.search(piece) or (match["type"] and match["name"] in arrays)):
        return None
    parts, at = list[str](), 0
    for each in accesses:
        parts += ("\n" * piece.count("\n", at, each.start()), each[0], " ; ")
        at = each.end()
    return "" if match["name"] in arrays else match["name"], "".join(parts) + "\n" * piece.count("\n", at)


def _needed(pieces: list[str], arrays: Set[str]) -> list[str]:
    kept = list(pieces)
    writers: dict[str, list[int]] = defaultdict(list)
    for number, piece in enumerate(pieces):
        if reduced := _reduced(piece, arrays):
            writers[reduced[0]].append(number)
            kept[number] = reduced[1]
        elif _IDLE.fullmatch(piece) and piece.strip() != ";":
            kept[number] = "\n" * piece.count("\n")
    pending = list(range(len(pieces)))
    for number in pending:
        for word in _NAME.findall(kept[number]):
            for writer in writers.pop(word, ()):
                kept[writer] = pieces[writer]
                pending.append(writer)
    return kept


def _opening(pieces: list[str], kept: list[str], arrays: Set[str]) -> Iterator[str]:
    """As far as the last mention of an array, or the limit. Then each open block returns."""
    last = max((n for n, piece in enumerate(kept) if not arrays.isdisjoint(_NAME.findall(piece))), default=0)
    closers, spent = ["return ; }"], 0
    for number, piece in enumerate(kept):
        yield piece
        spent += len(piece.split())
        if piece.endswith("{"):
            closers.append("return ; } while ( 0 ) ;" if piece.split()[-2:] == ["do", "{"] else "return ; }")
        elif piece.endswith("}"):
            del closers[-1:]
        is_over = spent > _MOST_TOKENS or number + 2 > _MOST_PIECES or (number >= last and len(closers) == 1)
        following = "".join(pieces[number + 1 : number + 2])
        if is_over and not piece.endswith("{") and not _CONTINUED.match(following):
            break
    yield from reversed(closers)


def sliced(text: str) -> str:
    """A preprocessed kernel with the same lines, or nothing if it has no `__local` array or pointer."""
    body = text.find("{") + 1
    if not (arrays := _arrays(text, body)):
        return ""
    pieces = _PIECE.findall(text, body)[:_MOST_PIECES]
    return text[:body] + "".join(_opening(pieces, _needed(pieces, arrays), arrays))
