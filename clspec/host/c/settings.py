"""The macros that a header gives a default, and the values that other files give them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from clspec.host.c.directives import Line
from clspec.host.symbols import Definition
from clspec.host.words import MAX_SEARCHED, include_word

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit


class Settings:
    def __init__(self, unit: "CUnit") -> None:
        self.unit = unit
        self.twins: dict[object, CUnit] = {}  # of a header, one for each way in which sources override its settings

    @cached_property
    def names(self) -> set[str]:
        """The macros that it gives a default, with `#ifndef`."""
        unit, directives = self.unit, self.unit.directives
        return {
            name
            for name, lines in directives.macros.items()
            for line in lines
            if line.branch and name in directives.rest(line.branch.line) and (macro := unit.macro(line)) and macro.body
        }

    def configured(self, header: "CUnit", at: Line) -> "CUnit":
        """The header as this file sees it, if this file overrides its settings."""
        unit, macros, twins = self.unit, self.unit.directives.macros, header.settings.twins
        shared = () if unit.is_header else macros.keys() & header.directives.macros.keys()
        own = ((name, line) for name in sorted(shared) if name in header.settings.names for line in macros[name])
        given = {name: macro for name, line in own if line.start < at.start and (macro := unit.macro(line))}
        key = tuple((name, macro.body) for name, macro in given.items())
        if given and key not in twins:
            options = [one._replace(macros=one.macros | given) for one in header.options]
            twins[key] = type(header)(header.file, unit.index, options)
            twins[key].variant = key
        return twins.get(key, header)

    def versions(self) -> Sequence["CUnit"]:
        index = self.unit.index
        for name in index.files_with(include_word(self.unit.name)) if self.unit.is_header and self.names else ():
            if index.files[name].kind != "python" and any(name in index.files_with(macro) for macro in self.names):
                includer = index.c_unit(name)
                includer.headers(includer.options[0].directories)
        return [self.unit, *self.twins.values()]

    @cached_property
    def overrides(self) -> Callable[[str], list[Definition]]:
        return self.unit.index.memo.pure(self._overrides)

    def _overrides(self, name: str) -> list[Definition]:
        """The values that another file gives to a setting which this header sees, where both are included."""
        header, index = self.unit, self.unit.index
        homes = [unit for _, unit, _ in header.macros.lines(name)]
        is_fixed = any(unit.is_header and name not in unit.settings.names for unit in homes)
        if is_fixed or len(index.files_with(name)) > MAX_SEARCHED:
            return []
        others = (unit for group in index.definers(name, header.name) for unit in group if unit not in homes)
        setters = [unit for unit in others if name in unit.directives.macros and name not in unit.settings.names]
        users = set(index.including([header.name]) if setters else ())
        direct = index.files_with(include_word(header.name))  # A source among these has its own twin of the header.
        return [
            value
            for unit in setters
            if (unit.is_header or unit.name not in direct or name not in self.names)
            and not users.isdisjoint(index.including([unit.name]))
            for value in unit.macro_value(name, 0)
        ]
