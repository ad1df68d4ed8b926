"""Who writes a variable, who calls a function, and who derives from a class."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from clspec.host.budget import BYTES_A_STEP, total_steps
from clspec.host.symbols import Class, Field, Function, Unit, Use, Variable

if TYPE_CHECKING:
    from clspec.host.index import Index

_MAX_ANCESTORS = 96
_MAX_FILES = 400  # that are searched for the uses of a member or a class
_SEARCH_SHARE = 2  # one search may take this part of the tree's budget
_CUT = Use(None, is_cut=True)


class References:
    def __init__(self, index: "Index") -> None:
        self.index = index
        self._allowance = total_steps(index.finder.tree) * BYTES_A_STEP // _SEARCH_SHARE
        self.callers = cache(self._callers)
        self.makers, self.is_filled = cache(self._makers), cache(self._is_filled)
        self.heirs = cache(self._heirs)
        self._writers = cache(self._find_writers)
        self._copiers_of = cache(self._find_copiers)

    def _limited(self, uses: Iterable[Use]) -> Iterator[Use]:
        """Ends with `_CUT` once the search has read more than its share."""
        last = self.index.parsed + self._allowance
        for use in uses:
            yield use
            if self.index.parsed > last:
                yield _CUT
                return

    def _is_everywhere(self, word: str, homes: Sequence[str]) -> bool:
        is_common = len(self.index.files_with(word)) > _MAX_FILES
        return is_common and len(self.index.holders_in_sight(word, homes)) > _MAX_FILES

    def writers(self, field: Field, variables: Sequence[Variable]) -> list[Use]:
        """The places that may write a global, or a member that one of the `variables` declares."""
        return self._writers(field, tuple(variables), None if variables else field.unit)

    def _find_writers(self, field: Field, variables: Sequence[Variable], _: Unit | None) -> list[Use]:
        only = variables[0] if len(variables) == 1 else None
        if only and only.home:
            return [Use(only.home)]
        is_array = any(variable.type.form == "[]" for variable in variables)
        is_scoped = all(variable.is_member or variable.is_private for variable in variables)
        homes = [variable.unit.name for variable in variables if is_scoped]
        if homes and self._is_everywhere(field, homes):
            return [_CUT]
        units = self.index.mentioning(field, field.unit.language, homes)
        seeing = (unit for unit in units if unit is field.unit or self._sees(unit, field, variables))
        uses = self._limited(use for unit in seeing for use in unit.uses(field, is_array, variables))
        found = [use for use in uses if use.may_write]
        lenders = (
            [use.function for use in found if use.is_lent and use.function] if any(map(_is_plain, variables)) else []
        )
        found += [Use(caller) for lender in lenders for caller in self.callers(lender)]
        for owner in dict.fromkeys(v.owner for v in variables if v.is_member and v.owner and v.unit.language == "c"):
            found += () if owner.constructors else self._copiers_of(owner)
        return list(dict.fromkeys(found))

    def _find_copiers(self, owner: Class) -> list[Use]:
        """The places that may assign a whole struct of this class."""
        if self._is_everywhere(owner.name, [owner.unit.name]):
            return [_CUT]
        units = self.index.mentioning(owner.name, "c", [owner.unit.name])
        return [use for unit in units for use in unit.copiers(owner.name)]

    def _sees(self, unit: Unit, name: Field, variables: Sequence[Variable]) -> bool:
        if not variables:
            return unit.may_import(name.unit)
        if unit is variables[0].unit:
            return True
        if unit.language == "python" and (owner := variables[0].owner):
            return any(unit.name in self.index.files_with(kind.name) for kind in (*owner.lineage, *self.heirs(owner)))
        if variables[0].is_private and not variables[0].unit.is_header:
            return False
        if unit.language == "python":
            return unit.may_import(variables[0].unit)
        seen = unit.members(name) if variables[0].owner else unit.find(name)
        declared = [item for item in seen if isinstance(item, Variable)]
        if declared:
            return related(variables, declared)
        return unit.is_header or (not seen and not variables[0].owner and unit.declares_extern(name))

    def is_constant(self, variable: Variable) -> bool:
        return (variable.type.const and variable.type.form != "*") or not self.writers(variable.field, [variable])

    def _kinds(self, function: Function) -> list[Class]:
        """The classes that stand for a function in the code that calls it."""
        owner = function.owner
        is_implicit = function.is_constructor or function.name in ("operator()", "__call__")
        return [owner, *self.heirs(owner)] if owner and is_implicit and not function.is_setup else []

    def homes(self, function: Function) -> tuple[str, ...]:
        """A caller includes one of these files. Empty if any file may call it."""
        owner = function.owner
        if function.unit.language == "python" or not (owner or function.is_static or function.name == "main"):
            return ()
        return tuple(known.unit.name for known in owner.lineage) if owner else (function.unit.name,)

    def _callers(self, function: Function) -> list[Function | None]:
        """None stands for code that is not understood."""
        if function.is_setup:
            return list(function.owner.constructors) if function.owner and function.is_constructor else []

        def units(word: str) -> list[Unit]:
            return self.index.mentioning(word, function.unit.language, self.homes(function))

        found: list[Function | None] = []
        for kind in self._kinds(function):
            found += kind.constructors if kind is not function.owner else ()
            found += [use.function for use in self.makers(kind) if use.function is not function]
        near = () if self._kinds(function) else units(function.name)
        calling = (unit for unit in near if unit.name == function.unit.name or self._may_call(unit, function))
        found += [use.function for unit in calling for use in unit.uses(function.name)]
        return list(dict.fromkeys(found))

    def _makers(self, kind: Class) -> list[Use]:
        """The places that may make objects of a class."""
        if self._is_everywhere(kind.name, [kind.unit.name]):
            return [_CUT]
        return list(dict.fromkeys(self._limited(use for unit in self._users(kind) for use in unit.makers(kind.name))))

    def _is_filled(self, kind: Class) -> bool:
        """Whether some code may set the members of a class by position."""
        if self._is_everywhere(kind.name, [kind.unit.name]):
            return True
        return any(unit.fills(kind.name) for unit in self._users(kind))

    def _users(self, kind: Class) -> list[Unit]:
        units = self.index.mentioning(kind.name, kind.unit.language, [kind.unit.name])
        return [u for u in units if u is kind.unit or (u.may_import(kind.unit) and kind in u.find(kind.name))]

    def _may_call(self, unit: Unit, function: Function) -> bool:
        owner = function.owner
        if owner is None:
            return unit.may_import(function.unit) and (
                unit.language == "python" or function in unit.find(function.name)
            )
        kinds = {*owner.lineage, *self.heirs(owner)} if function.is_virtual else {owner}
        if unit.language == "python":
            return any(unit.may_import(kind.unit) for kind in kinds)
        return any(isinstance(found, Function) and found.owner in kinds for found in unit.members(function.name)) or (
            function.is_virtual and any(unit.name in self.index.files_with(kind.name) for kind in kinds)
        )

    def ancestors(self, writers: Iterable[Function], variables: Sequence[Variable]) -> tuple[frozenset[Function], bool]:
        """The writers of a variable and the functions that lead to them, and whether those are all."""
        found = list(writers)
        for function in found:
            if len(found) > _MAX_ANCESTORS:
                return frozenset(found), False
            is_own = function.is_constructor and any(v.is_member and v.owner is function.owner for v in variables)
            callers = [] if is_own else self.callers(function)  # A constructor writes only the object that it makes.
            found += [caller for caller in callers if caller and caller not in found]
        return frozenset(found), True

    def _heirs(self, base: Class) -> list[Class]:
        found = [base]
        for known in found:
            units = self.index.mentioning(f":{known.name}", known.unit.language)
            found += [heir for unit in units for heir in unit.heirs(known) if heir not in found]
        return found[1:]


def _is_plain(variable: Variable) -> bool:
    """No struct, whose members would be written under their own names."""
    return variable.type.form == "[]" or not variable.unit.resolve(variable.type)[1]


def related(ones: Sequence[Variable], others: Sequence[Variable]) -> bool:
    """Whether two lists of declarations may mean the same storage. An empty list may mean any."""
    if not ones or not others:
        return True
    return any(
        one is other
        or bool(one.owner and other.owner and (one.owner in other.owner.lineage or other.owner in one.owner.lineage))
        for one in ones
        for other in others
    )
