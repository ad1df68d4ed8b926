"""Who writes a variable, who calls a function, and who derives from a class."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from clspec.host.form import Class, Field, Function, Unit, Use, Variable
from clspec.host.ledger import Entry

if TYPE_CHECKING:
    from clspec.host.index import Index

_MAX_ANCESTORS = 48


class References:
    def __init__(self, index: "Index") -> None:
        self.index, self.ledger = index, index.ledger
        self._writers: dict[tuple[str, tuple[Variable, ...]], Entry[list[Use]]] = {}
        self._callers: dict[tuple[Function, Unit | None], Entry[list[Function | None]]] = {}
        self._ancestors: dict[tuple[str, Variable | None], Entry[frozenset[str] | None]] = {}
        self._copiers: dict[Class, Entry[list[Use]]] = {}
        self._heirs: dict[Class, Entry[list[Class]]] = {}

    def writers(self, field: Field, variables: Sequence[Variable]) -> list[Use]:
        """The places that may write a global, or a member that one of the `variables` declares."""
        return self.ledger.cached(
            self._writers, (field, tuple(variables)), lambda: self._find_writers(field, variables)
        )

    def _find_writers(self, field: Field, variables: Sequence[Variable]) -> list[Use]:
        only = variables[0] if len(variables) == 1 else None
        if only and only.home:
            return [Use(only.home)]
        is_array = any(variable.type.form == "[]" for variable in variables)
        found = []
        is_scoped = all(variable.is_member or variable.is_private for variable in variables)
        homes = [variable.unit.name for variable in variables if is_scoped]
        for unit in self.index.mentioning(field, field.unit.is_python, homes):
            if unit is field.unit or (
                unit.may_import(field.unit)
                if not variables
                else unit is variables[0].unit or self._sees(unit, field, variables)
            ):
                found += [use for use in unit.uses(field, is_array, variables) if use.may_write]
        lenders = (
            [use.function for use in found if use.is_lent and use.function] if any(map(_is_plain, variables)) else []
        )
        found += [Use(caller) for lender in lenders for caller in self.callers(lender)]
        for owner in dict.fromkeys(v.owner for v in variables if v.is_member and v.owner and not v.unit.is_python):
            found += () if owner.constructors else self._copiers_of(owner)
        return list(dict.fromkeys(found))

    def _copiers_of(self, owner: Class) -> list[Use]:
        return self.ledger.cached(self._copiers, owner, partial(self._find_copiers, owner))

    def _find_copiers(self, owner: Class) -> list[Use]:
        """The places that may assign a whole struct of this class."""
        units = self.index.mentioning(owner.name, False, [owner.unit.name])
        return [use for unit in units for use in unit.copiers(owner.name)]

    def _sees(self, unit: Unit, name: str, variables: Sequence[Variable]) -> bool:
        if unit.is_python and (owner := variables[0].owner):
            return any(unit.name in self.index.files_with(kind.name) for kind in (*owner.lineage, *self.heirs(owner)))
        if variables[0].is_private and not variables[0].unit.is_header:
            return False
        if unit.is_python:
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

    def call_words(self, function: Function) -> tuple[str, ...]:
        return () if function.is_setup else tuple(kind.name for kind in self._kinds(function)) or (function.name,)

    def homes(self, function: Function) -> tuple[str, ...]:
        """A caller includes one of these files. Empty if any file may call it."""
        owner = function.owner
        if function.unit.is_python or not (owner or function.is_static):
            return ()
        return tuple(known.unit.name for known in owner.lineage) if owner else (function.unit.name,)

    def callers(self, function: Function, home: Unit | None = None) -> list[Function | None]:
        """Those in one file, or in all. None stands for code that is not understood."""
        return self.ledger.cached(self._callers, (function, home), lambda: self._find_callers(function, home))

    def _find_callers(self, function: Function, home: Unit | None) -> list[Function | None]:
        if function.is_setup:
            return list(function.owner.constructors) if function.owner and function.is_constructor else []

        def units(word: str) -> list[Unit]:
            return [home] if home else self.index.mentioning(word, function.unit.is_python, self.homes(function))

        found: list[Function | None] = []
        for kind in self._kinds(function):
            found += kind.constructors if kind is not function.owner and home in (None, kind.unit) else ()
            for unit in units(kind.name):
                if unit is kind.unit or (unit.may_import(kind.unit) and kind in unit.find(kind.name)):
                    found += [use.function for use in unit.makers(kind.name) if use.function is not function]
        for unit in () if self._kinds(function) else units(function.name):
            if unit.name == function.unit.name or self._may_call(unit, function):
                found += [use.function for use in unit.uses(function.name)]
        return list(dict.fromkeys(found))

    def _may_call(self, unit: Unit, function: Function) -> bool:
        owner = function.owner
        if owner is None:
            return unit.may_import(function.unit) and (unit.is_python or function in unit.find(function.name))
        kinds = {*owner.lineage, *self.heirs(owner)} if function.is_virtual else {owner}
        if unit.is_python:
            return any(unit.may_import(kind.unit) for kind in kinds)
        return any(isinstance(found, Function) and found.owner in kinds for found in unit.members(function.name)) or (
            function.is_virtual and any(unit.name in self.index.files_with(kind.name) for kind in kinds)
        )

    def ancestors(self, field: Field, variables: Sequence[Variable] = ()) -> frozenset[str] | None:
        """The names of the functions that may write it, themselves or through calls. None for too many."""
        key = (str(field), variables[0] if variables else None)
        return self.ledger.cached(self._ancestors, key, lambda: self._find_ancestors(field, variables))

    def _find_ancestors(self, field: Field, variables: Sequence[Variable]) -> frozenset[str] | None:
        found = list(dict.fromkeys(use.function for use in self.writers(field, variables) if use.function))
        for function in found:
            if len(found) > _MAX_ANCESTORS:
                return None
            callers = self.callers(function)
            if function.is_constructor and function.owner and self._is_only_made(function.owner, variables):
                callers = [caller for caller in callers if caller and caller.is_constructor]
            found += [caller for caller in callers if caller and caller not in found]
        return frozenset(function.name for function in found)

    def _is_only_made(self, owner: Class, variables: Sequence[Variable]) -> bool:
        """Whether making an object leaves this member of all others alone, since none is assigned as a whole."""
        is_own = any(variable.is_member and variable.owner is owner for variable in variables)
        return is_own and not self._copiers_of(owner)

    def suspects(self, calls: frozenset[str], field: Field) -> frozenset[str]:
        """Those of the calls that may write the field. `*` is a call through a pointer, `=name` a write."""
        if f"={field}" in calls:
            return frozenset({f"={field}"})
        calls = frozenset(name for name in calls if name[0] != "=")
        if not calls:
            return calls
        variables = [field.variable] if field.variable else field.unit.members(field)
        writing = self.ancestors(field, [item for item in variables if isinstance(item, Variable)])
        return calls if writing is None or (writing and "*" in calls) else calls & writing

    def heirs(self, base: Class) -> list[Class]:
        return self.ledger.cached(self._heirs, base, lambda: self._find_heirs(base))

    def _find_heirs(self, base: Class) -> list[Class]:
        found = [base]
        for known in found:
            units = self.index.mentioning(f":{known.name}", known.unit.is_python)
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
