"""The names that `##` can make from a set of tokens. `source/names.c` applies the same rule to a build's text."""

from collections.abc import Iterable, Set
from itertools import groupby
from operator import itemgetter


def _ends(name: str, tokens: Set[str]) -> set[int]:
    """The offsets in a name up to which tokens spell it. Any number can be one, and `2d` is a number."""
    ends = {0}
    for start in range(len(name)):
        if start in ends:
            stops = range(start + 1, len(name) + 1)
            if name[start].isdigit():
                return ends.union(stops)
            ends.update([end for end in stops if end not in ends and name[start:end] in tokens])
    return ends


def can_make(name: str, tokens: Set[str]) -> bool:
    return len(name) in _ends(name, tokens)


def made_of(names: Iterable[str], tokens: Set[str]) -> set[str]:
    """Those of many identifiers that the tokens can make. Few start with one."""
    starts = {first: tuple(group) for first, group in groupby(sorted(filter(None, tokens)), itemgetter(0))}
    return {name for name in names if name.startswith(starts.get(name[0], ())) and can_make(name, tokens)}


def can_begin(start: str, tokens: Set[str]) -> bool:
    """Whether two or more tokens can make a name with this start. A blank at its end stands for the name's end."""
    ends = _ends(start.rstrip(), tokens)
    if start.endswith(" "):
        return len(start) - 1 in ends
    return any(token.startswith(start[end:]) for end in ends if end for token in tokens)
