"""The likely kernels of a launch that the interpreter could not name. It looks only at words, and ignores order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from clspec.host.index import Index
from clspec.host.solve.launches import Outcome
from clspec.host.symbols import Function

_QUOTED = re.compile(r"""["'](\w+)["']""")
_HOLDER = re.compile(
    r"""(\w+)\s*(?:\[[^\]\n]*\]\s*)*=(?!=)[^=;\n]*?["'](\w+)["']|^\W*(\w+)\s*[({][^;\n]*?"(\w+)\"""", re.M
)
_MAX_KERNELS_A_HOLDER = 4
_COMMON = re.compile(r"(?i)_?(?:cl|ocl|ck|m)?_?(?:k|kernel|name|kernel_?name)s?\d*_?|.{1,3}")
_MAX_FUNCTIONS = 1500
_MAX_SEARCHES = 64  # for callers, in the whole tree
_MAX_LEVELS = 4
_MAX_LINES = 5000
_MAX_SIZES = 2  # with more at a site, there is no telling which kernel has which


class Floor:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._searches_left = _MAX_SEARCHES
        self._named_in = cache(self._find_named_in)
        self._reaching = cache(self._find_reaching)

    @cached_property
    def _holders(self) -> dict[str, set[tuple[str, str]]]:
        """For each variable or member, the kernels whose names a line gives it, with their files."""
        index, found = self.index, defaultdict(set)
        for file in sorted({file for kernel in index.kernels for file in index.files_with(kernel)}):
            lines = (line for line in index.read(file).split("\n") if ('"' in line or "'" in line) and len(line) < 400)
            for assigned, name, made, other in _HOLDER.findall("\n".join(lines)):
                if (name or other) in index.kernels:
                    found[assigned or made].add((file, name or other))
        return {holder: names for holder, names in found.items() if len(names) <= _MAX_KERNELS_A_HOLDER}

    def _find_named_in(self, function: Function) -> set[str]:
        first = function.at[1]
        text = "\n".join(
            map(function.unit.line, range(first, min(max(first, function.last_line), first + _MAX_LINES) + 1))
        )
        self.index.texts_searched.add(function.unit.name)
        named = {name for name in _QUOTED.findall(text) if name in self.index.kernels}
        held = ((word, *given) for word in set(re.findall(r"\w+", text)) for given in self._holders.get(word, ()))
        return named or {name for word, file, name in held if file == function.unit.name or not _COMMON.fullmatch(word)}

    def _find_reaching(self, function: Function, is_given: bool) -> list[str]:
        """Those that the function names, or else its nearest callers."""
        found: set[str] = set()
        level, seen = [function], {function}
        for depth in range(_MAX_LEVELS + 1):
            named = {one: set() if is_given and not depth else self._named_in(one) for one in level}
            found = found.union(*named.values())
            asked = [one for one in level if not named[one]][: self._searches_left]
            self._searches_left -= len(asked)
            callers = (caller for one in asked for caller in self.index.references.callers(one))
            level = [one for one in dict.fromkeys(callers) if one and one not in seen][: _MAX_FUNCTIONS - len(seen)]
            seen.update(level)
        return sorted(found)

    def completed(self, outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
        """An outcome with no kernel gives way to the likely kernels that its site lacks."""
        named, sizes = defaultdict(set), defaultdict(set)
        for one in outcomes:
            named[one.chain[0]].add(one.kernel)
            sizes[one.chain[0]].update([one.size] * (not one.kernel))
        for one in outcomes:
            site, gap, is_wanted = one.chain[0], one.kernel_gap, not one.kernel and not one.is_uncalled
            reaching = self._reaching(one.function, gap.is_given) if one.function and gap and is_wanted else []
            likely = [name for name in reaching if name not in named[site]]
            vague = one if len(sizes[site]) <= _MAX_SIZES else one._replace(size=None, size_gap=one.size_gap or gap)
            yield from (vague._replace(kernel=name) for name in likely)
            if not likely or vague is not one:
                yield one
