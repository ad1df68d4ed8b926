"""The names of kernels, the files that define them, and names that pass through code that is not known."""

import re
from collections.abc import Sequence

from clspec.host.index import Index
from clspec.host.kinds import FLOAT, INTEGER
from clspec.host.solve.solver import Solver
from clspec.host.solve.worlds import DOUBT, PARTLY_KNOWN, Named, Option, Role, World, culprit, distinct
from clspec.host.symbols import Variable
from clspec.host.values import (
    CALLERS,
    COUNT,
    LIBRARY_BASE,
    Const,
    External,
    Handle,
    Marker,
    Object,
    Op,
    Outside,
    Ref,
    Unknown,
    Value,
    arms,
    kind_of,
    string,
    unchanged,
)
from clspec.kernels.includes import nearest

_CARRIERS = {
    "kernel": re.compile(r"(?i)kernel|string|char|name|knl"),
    "source": re.compile(r"(?i)pro?g|string|char|source|src|path|file|code|stream|vector"),
}
_MAX_DEPTH = {"kernel": 4, "source": 10}
_PLACEHOLDER = re.compile(r"%[-+ #0-9.]*(?:hh?|ll?|[zjt])?[a-zA-Z]|\{[^{}]*\}")
# To find a program's text: while other launches may lack any answer, and afterwards.
_SOURCE_STEPS, _SOURCE_FUEL = (3000, 12_000), (400, 2000)
_MAX_INPUTS = 24
_MIN_SOURCE = 30  # the length of a text that may be kernel source
_MIN_PATTERN = 3  # letters that a name with unknown parts must have


def _base(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].lower()


def _common_tail(text: str, file: str) -> int:
    pairs = zip(text.replace("\\", "/").lower().split("/")[::-1], file.lower().split("/")[::-1], strict=False)
    return next((count for count, (one, other) in enumerate([*pairs, ("", "/")]) if one != other), 0)


def _pattern(leaf: Value) -> str:
    """A regular expression for a string with unknown parts."""
    if type(leaf) is Const:
        return re.escape(str(leaf.value))
    if type(leaf) is not Op:
        return ".*"
    if leaf.symbol in ("join", "+", "text"):
        return re.sub(r"(?:\.\*)+", ".*", "".join(map(_pattern, leaf.operands)))
    if leaf.symbol not in ("percent", "modulo", "braces") or (template := string(leaf.operands[0])) is None:
        return ".*"
    parts, given = _PLACEHOLDER.split(template), [*map(_pattern, leaf.operands[1:])]
    filled = zip(parts, [*[*given, *([".*"] * len(parts))][: len(parts) - 1], ""], strict=True)
    return re.sub(r"(?:\.\*)+", ".*", "".join(re.escape(text) + part for text, part in filled))


class Kernels:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._files = {kernel.where.file for found in index.kernels.values() for kernel in found}
        self._bases = {name for file in self._files for name in (_base(file), _base(file).partition(".")[0])}
        self._fitting: dict[str, list[str]] = {}

    def handle(self, solver: Solver, value: Handle, world: World, role: Role) -> list[Option]:
        if role != "kernel":
            return solver.options(value.program, world, role) if role == "source" else [(value, world)]
        found: list[Option] = []
        for leaf, known in solver.options(value.name, world, role):
            name = (string(leaf) or "").partition(":{")[0]  # Xilinx lets a compute unit follow.
            if name and (name in self.index.kernels or DOUBT not in known):
                found.append((Named(name, self._defining(solver, value, name, known)), known))
            elif type(leaf) not in (Const, Marker):
                cause = culprit(leaf)
                if self._fits(leaf):
                    cause = Unknown(f"{PARTLY_KNOWN} {cause.what}", cause.at, cause.wants)
                found.append((leaf if type(leaf) is Named else cause, known))
                doubtful = {**known, DOUBT: known.get(DOUBT, cause)}
                found += [(Named(fit, self._defining(solver, value, fit, known)), doubtful) for fit in self._fits(leaf)]
        return found

    def _fits(self, leaf: Value) -> list[str]:
        pattern = _pattern(leaf)
        if pattern not in self._fitting:
            is_telling = len(pattern.replace(".*", "")) >= _MIN_PATTERN
            self._fitting[pattern] = (
                list(filter(re.compile(pattern).fullmatch, self.index.kernels)) if is_telling else []
            )
        return self._fitting[pattern]

    def passed_through(self, solver: Solver, value: Value, world: World, role: Role) -> list[Option]:
        """The kernels and names that went into an unknown call, or that an object holds."""
        memory, is_unknown = solver.run.memory, isinstance(value, Unknown)
        if type(value) is Ref:
            held = (
                value.holder
                if value.holder.shape == "array" and value.holder.slots.keys() != {0}
                else memory.load(value)
            )
            return solver.options(held, world, role) if type(held) is not Ref and self._may_carry(held, role) else []
        parts = list(value.inputs) if isinstance(value, Unknown) else []
        if type(value) is Object:
            parts = [memory.read(value, key) for key in list(value.slots)[:_MAX_INPUTS] if key != COUNT]
            parts += [value.base.source] if value.base and value.base.source else []
        found: list[Option] = []
        if solver.depth < _MAX_DEPTH[role]:
            solver.depth += 1
            try:
                for part in parts[:_MAX_INPUTS]:
                    found += solver.options(part, world, role) if self._may_carry(part, role) else ()
            finally:
                solver.depth -= 1
        found = distinct((option for option in found if self._is_wanted(option[0], role)), world)
        if any(type(leaf) is Named for leaf, _ in found):
            found = [option for option in found if type(option[0]) is Named]
        if is_unknown or (found and type(value) is Object and LIBRARY_BASE in value.slots):
            return found
        cause = Unknown("an object that is no kernel")
        return [(cause, world), *((leaf, {**known, DOUBT: cause}) for leaf, known in found)]

    def _may_carry(self, value: Value, role: Role) -> bool:
        """Following a member or a parameter costs a search, so its type or its name must suggest it."""
        for one in map(unchanged, arms(value)):
            kind = kind_of(one) if isinstance(one, Outside | Unknown) else None
            if kind and not kind.is_indirect and (INTEGER.fullmatch(kind.type.name) or FLOAT.fullmatch(kind.type.name)):
                continue
            if type(one) is Outside or (isinstance(one, Unknown) and CALLERS in one.wants):
                label = one.label(None) if type(one) is Outside else None
                words = [
                    label.name if isinstance(label, Variable) else label or "",
                    one.what if isinstance(one, Unknown) else "",
                ]
                words += [known.type.name for known in (kind, kind and kind.element) if known]
                if _CARRIERS[role].search(" ".join(words)):
                    return True
            elif type(one) is not External:
                return True
        return False

    def _is_wanted(self, leaf: Value, role: Role) -> bool:
        text = string(leaf)
        if role == "kernel":
            return type(leaf) is Named or bool(text and text.isidentifier())
        is_embedded = (
            type(leaf) is Const and len(text or "") >= _MIN_SOURCE and any(f in self._files for f, _ in leaf.trail[:1])
        )
        return is_embedded or _base(text or "") in self._bases

    def _defining(self, solver: Solver, handle: Handle, name: str, world: World) -> tuple[str, ...]:
        """The files whose definition the kernel's program can hold. Empty where there is no choice to make."""
        files = sorted({kernel.where.file for kernel in self.index.kernels.get(name, ())})
        if len(files) < 2:
            return ()
        home, budget, finder = handle.at[0], solver.run.budget, Solver(solver.run, solver.around, ())
        named = [file for file in files if file == home or self.index.has_text(home, file.rpartition("/")[2])]
        if copy := self._nearest_copy(home, named or files):
            return (copy,)
        options, fuel = None, _SOURCE_FUEL[budget.is_sharpening]
        if solver.searches:
            with budget.share(min(budget.left, _SOURCE_STEPS[budget.is_sharpening])):
                options = finder.attempt(lambda: finder.options(handle.program, world, "source"), most=fuel)
        budget.denials += options is None and not budget.is_sharpening
        found = {
            file
            for text, _ in options or ()
            if type(text) is Const and self._is_wanted(text, "source")
            for file in self._meant(text, files)
        }
        if not found:
            found = set(nearest(home, named or files))
            solver.hints |= finder.needs if len(found) > 1 else set()
        return tuple(sorted(found))

    def _nearest_copy(self, home: str, files: Sequence[str]) -> str:
        """Among files of one name only a path could choose. Empty if the host file may give one."""
        near = nearest(home, files)
        if near[1:] or len(set(map(_base, files))) > 1:
            return ""
        folders = {f"./{file}".split("/")[-2] for file in files} - {f"./{near[0]}".split("/")[-2]}
        return "" if any(self.index.has_text(home, folder + end) for folder in folders for end in '/\\"') else near[0]

    def _meant(self, text: Const, files: Sequence[str]) -> list[str]:
        value, home = str(text.value), text.trail[0][0] if text.trail else ""
        if home in files and len(value) >= _MIN_SOURCE and _base(value) not in self._bases:
            return [home]
        tails = {file: _common_tail(value, file) or _base(file).partition(".")[0] == _base(value) for file in files}
        best = max(tails.values())
        close = nearest(home, [file for file in files if best and tails[file] == best])
        return [file for file in close if file.count("/") == min(other.count("/") for other in close)]
