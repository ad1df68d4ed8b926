"""Ties a kernel's name to the definitions that its program can hold."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from clspec.host.run import types
from clspec.host.values import Carried, Choice, Const, Handle, Load, Op, Pick, Record, Unknown, Value, Want, names
from clspec.kernels.includes import nearest

if TYPE_CHECKING:
    from clspec.host.solve.assumptions import World
    from clspec.host.solve.shared import Shared
    from clspec.host.solve.solver import Solver

_SOURCE_TYPE = re.compile(r"(?i)program|string|char|source|path|auto|vector|file")
_MAX_VISITED = 400
_MIN_SOURCE = 30  # the length of a text that may be kernel source


def _base(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].lower()


def _common_tail(text: str, file: str) -> int:
    pairs = zip(text.replace("\\", "/").lower().split("/")[::-1], file.lower().split("/")[::-1], strict=False)
    return next((count for count, (one, other) in enumerate([*pairs, ("", "/")]) if one != other), 0)


class Programs:
    def __init__(self, shared: "Shared") -> None:
        self.shared, self.index = shared, shared.index
        self._files = {kernel.where.file for found in self.index.kernels.values() for kernel in found}
        self._bases = {name for file in self._files for name in (_base(file), _base(file).partition(".")[0])}

    def _names_source(self, text: Const) -> bool:
        value = text.value
        if not isinstance(value, str):
            return False
        is_embedded = len(value) >= _MIN_SOURCE and any(file in self._files for file, _ in text.trail[:1])
        return is_embedded or _base(value) in self._bases

    def texts(self, value: Value, solver: "Solver", world: "World") -> list[Const]:
        """The texts that name kernel source among what a value was made from."""
        found: list[Const] = []
        wants: set[Want] = set()
        pending, seen, loads = [value], {value}, list[Load]()
        while (pending or (loads and not found)) and len(seen) < _MAX_VISITED:
            parts: Iterable[Value] = ()
            if not pending:  # What is stored elsewhere costs most, so it comes last.
                parts = [option.value for option in self.shared.summary(loads.pop(0), True).values]
            elif type(value := solver.known(pending.pop(), world, {}, 0)) is Const:
                found += [value] * self._names_source(value)
            elif type(value) is Load:
                if _may_hold_source(value):
                    loads += [value] * bool(names(value.path))
                    wants |= set() if names(value.path) else value.cell.wants
                    parts = filter(None, [value.cell.source])
            else:
                wants |= value.wants if isinstance(value, Unknown | Carried) else set()
                parts = _parts(value)
            for part in parts:
                if part not in seen:
                    seen.add(part)
                    pending.append(part)
        if not found:
            solver.wants |= wants
        return found

    def files(self, handle: Handle, name: str, solver: "Solver", world: "World") -> tuple[str, ...]:
        """Empty where there is no choice to make."""
        files = sorted({kernel.where.file for kernel in self.index.kernels.get(name, ())})
        if len(files) < 2:
            return ()
        found = {file for text in self.texts(handle.program, solver, world) for file in self._meant(text, files)}
        if not found:
            home = self.index.named(handle.at[0])
            named = [file for file in files if file == home.name or home.has_text(file.rpartition("/")[2])]
            found = set(nearest(home.name, named or files))
        return tuple(sorted(found))

    def _meant(self, text: Const, files: Sequence[str]) -> list[str]:
        value, home = str(text.value), text.trail[0][0] if text.trail else ""
        if home in files and len(value) >= _MIN_SOURCE and _base(value) not in self._bases:
            return [home]
        tails = {file: _common_tail(value, file) or _base(file).partition(".")[0] == _base(value) for file in files}
        best = max(tails.values())
        close = nearest(home, [file for file in files if best and tails[file] == best])
        return [file for file in close if file.count("/") == min(other.count("/") for other in close)]


def _may_hold_source(load: Load) -> bool:
    found = types.walk(load.cell, load.path)[1]
    return not found or not found.type.name or bool(_SOURCE_TYPE.search(found.type.name))


def _parts(value: Value) -> Iterable[Value]:
    if isinstance(value, Unknown):
        return value.inputs
    if type(value) is Op:
        return value.operands
    if type(value) is Choice:
        return (value.yes, value.no)
    if type(value) is Pick:
        return (*value.items.values(), value.other)
    if type(value) is Record:
        return (*value.fields.values(), value.base)
    return (value.entry, value.step) if type(value) is Carried else ()
