"""Who writes a variable, who calls a function, and who derives from a class."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from itertools import islice
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from clspec.host.budget import file_steps, search_steps, uses_steps
from clspec.host.c.objects import ObjectUses
from clspec.host.c.skim import UNNAMED
from clspec.host.effects import BYTE_READERS
from clspec.host.symbols import Class, Field, Function, Unit, Use, Variable
from clspec.host.words import BINDING_WORD, FEW_USERS, MIXIN_WORD

if TYPE_CHECKING:
    from clspec.host.index import Index

T = TypeVar("T")
_MAX_ANCESTORS = 200
_MAX_FILES = 400  # that are searched for the uses of a member or a class
_MAX_ALIASING_FILES = 100
_MAX_USES = 20_000  # of a name in one file
_SPECIAL_METHOD = re.compile(r"__(?!init_|post_init_|call_)\w+__")  # An operator calls it.
_BINDERS, _SPEAK_CXX = ("ctypes", "cffi"), {".mm", ".pyx"}
_CUT = Use(None, is_cut=True)


class _Found(NamedTuple, Generic[T]):
    items: list[T]
    is_whole: bool  # The search ended before it had too many files to ask.


class References:
    """The methods whose names end in `_in` ask one file. Only they may look into the bodies of its functions."""

    def __init__(self, index: "Index") -> None:
        self.index, pure = index, index.memo.pure
        self.callers, self._family = pure(self._callers), pure(self._find_family)
        self.makers, self.is_filled = pure(self._makers), pure(self._is_filled)
        self._writers, self._copiers_of = pure(self._find_writers), pure(self._find_copiers)
        self._writes, self._derives = self._search(self._writes_in), self._search(self._heirs_in)
        self._makes, self._fills = self._search(self._makes_in), self._search(self._fills_in)
        self._spellings, self.has_unseen_override = pure(self._find_spellings), pure(self._has_unseen_override)
        self._calls, of, paid, search = self._search(self._calls_in), self._of_objects, self._search, index.memo.search
        self._copies, self._reads = paid(of(ObjectUses.copiers)), paid(of(ObjectUses.byte_readers))
        self._binds, self._renames = paid(of(ObjectUses.binders)), paid(of(ObjectUses.aliases))
        self._mix_in, self._assigns = paid(of(ObjectUses.mixin_overrides)), paid(of(ObjectUses.assigners))
        self._give_braces = search(of(ObjectUses.brace_givers))
        self._overrides = paid(of(ObjectUses.local_overrides))
        self.alias_copiers, self.alias_fillers = search(of(ObjectUses.plain_copiers)), search(of(ObjectUses.fillers))
        self._lacking = pure(index.lacking)
        self.uses, self.own_uses = search(self._uses_in), search(self._own_uses_in)

    def _of_objects(self, method: Callable[..., Iterable[T]]) -> Callable[..., Iterable[T]]:
        """The same method, of a file's name."""
        return wraps(method)(lambda file, *given: dict.fromkeys(method(self.index.c_unit(file).objects, *given)))

    def _search(self, method: Callable[..., Iterable[T]]) -> Callable[..., list[T]]:
        index, search = self.index, self.index.memo.search(method)

        def charged(files: Sequence[str], *arguments: object) -> list[T]:
            steps = sum(search_steps(index.file(name)) for name in files)
            index.memo.charge(index.memo.name((method.__name__, arguments, len(files))), steps)
            for name in files:
                index.charge(name, is_run=False)
            return search(files, *arguments)

        return charged

    def _limited(self, file: str, name: str, uses: Iterable[Use]) -> list[Use]:
        found = list(islice(uses, _MAX_USES))
        if steps := uses_steps(len(found)):
            self.index.memo.charge((file, name), steps)
        return found + [_CUT] * (len(found) == _MAX_USES)

    def _is_everywhere(self, word: str, homes: Sequence[str]) -> bool:
        is_common = len(self.index.files_with(word)) > _MAX_FILES
        return is_common and len(self.index.holders_in_sight(word, homes)) > _MAX_FILES

    def _is_called_everywhere(self, function: Function) -> bool:
        return self._is_everywhere(function.name, self.homes(function))

    def writers(self, field: Field, variables: Sequence[Variable]) -> list[Use]:
        """The places that may write a global, or a member that one of the `variables` declares."""
        return self._writers(str(field), tuple(variables), field.unit)

    def writing_files(self, field: Field, variables: Sequence[Variable]) -> list[str]:
        """Those that `writers` searches."""
        return self.index.mentioning(field, field.unit.language, _homes(variables))[:_MAX_FILES]

    def affords(self, files: Sequence[str]) -> bool:
        """A search cannot stop halfway."""
        memo, listed = self.index.memo, map(self.index.file, files if len(files) > FEW_USERS else ())
        steps = (search_steps(one) + (0 if memo.get(("read", one.name)) else file_steps(one)) for one in listed)
        return memo.budget.affords(sum(steps))

    def affords_callers(self, function: Function) -> bool:
        files = self.index.mentioning(function.name, function.unit.language, self.homes(function))
        return self.index.memo.budget.allows_first_runs() and self.affords(files)

    def _find_writers(self, name: str, variables: Sequence[Variable], asker: Unit) -> list[Use]:
        only = variables[0] if len(variables) == 1 else None
        if only and only.home:
            is_lent = only.home.result.form and not only.home.result.const and _is_plain(only)
            return [Use(only.home), *map(Use, self.callers(only.home) if is_lent else ())]
        homes = _homes(variables)
        if homes and self._is_everywhere(name, homes):
            return [_CUT]
        files = self.index.mentioning(name, asker.language, homes)
        found = self._writes(files, name, variables, None if variables else asker, False)
        if only and asker.language == "python" and not only.owner:  # `setattr` may be given its module.
            found += [Use(None)] * bool(self.index.files_with(f".*{PurePosixPath(only.unit.name).stem}"))
        if variables and asker.name in files and not self._sees(asker, name, variables):
            found += self._writes([asker.name], name, variables, None, True)
        for owner in dict.fromkeys(v.owner for v in variables if v.is_member):
            found += self._writes(self._blind_users(owner, name), name, variables, None, True)
        lenders = (
            [use.function for use in found if use.is_lent and use.function] if any(map(_is_plain, variables)) else []
        )
        if any(map(self._is_called_everywhere, lenders)):
            return [*found, _CUT]
        found += [Use(caller) for lender in lenders for caller in self.callers(lender)]
        for owner in dict.fromkeys(v.owner for v in variables if v.is_member and v.owner and v.unit.language == "c"):
            found += self._copiers_of(owner)
            if files := self.index.mentioning(BINDING_WORD, "c", [owner.unit.name]):
                found += self._binds(files, len(owner.fields))
        return list(dict.fromkeys(found))

    def _writes_in(
        self, file: str, name: str, variables: Sequence[Variable], asker: Unit | None, is_seen: bool
    ) -> Iterable[Use]:
        """With no `variables`, the name is one that `asker` uses."""
        unit = self.index.named(file)
        if not (unit.may_import(asker) if asker else is_seen or self._sees(unit, name, variables)):
            is_public = variables and not variables[0].owner and not variables[0].is_private and unit.language == "c"
            return [Use(None)] if is_public and self.index.c_unit(file).mentions.writes_undeclared(name) else ()
        is_array = any(variable.type.form == "[]" for variable in variables)
        uses = self._limited(file, name, unit.uses(name, is_array, variables))
        return dict.fromkeys(use for use in uses if use.may_write)

    def _blind_users(self, owner: Class | None, member: str) -> list[str]:
        """The files that may use a member though they include no definition of its class."""
        files = self._lacking(owner.name) if owner and owner.unit.language == "c" and owner.unit.is_header else ()
        return [file for file in files if file in self.index.files_with(member)]

    def _find_copiers(self, owner: Class) -> list[Use]:
        """The places that may assign a whole struct of this class, or fill it with bytes."""
        if owner.constructors:  # A copy holds only what a constructor or a named write has stored.
            readers = {file for reader in sorted(BYTE_READERS) for file in self.index.files_with(reader)}
            files = [file for file in self._naming(owner) if file in readers]
            return self._reads(files, owner.name) if len(files) <= _MAX_FILES else [_CUT]
        if self._is_everywhere(owner.name, [owner.unit.name]):
            return [_CUT]
        return self._copies(self.index.mentioning(owner.name, "c", [owner.unit.name]), owner.name)

    def assigners(self, variables: Sequence[Variable]) -> Iterator[Use]:
        """Those that `writers` leaves out. They give an object of a class with constructors another's values."""
        for owner in dict.fromkeys(v.owner for v in variables if v.is_member and v.unit.language == "c"):
            if owner and owner.constructors and len(files := self._naming(owner)) <= _MAX_FILES:
                yield from self._assigns(files, owner.name)

    def _uses_in(self, file: str, name: str) -> Iterable[Use]:
        return self.index.named(file).uses(name)

    def _own_uses_in(self, file: str, macro: str, is_array: bool) -> Iterable[Use]:
        return dict.fromkeys(self.index.c_unit(file).mentions.own_uses(macro, is_array))

    def _sees(self, unit: Unit, name: str, variables: Sequence[Variable]) -> bool:
        if unit is variables[0].unit:
            return True
        if unit.language == "python" and (owner := variables[0].owner):
            kinds = (*owner.lineage, *self.heirs(owner))  # A function of their modules may return such an object.
            is_known = (unit.name in self.index.files_with(kind.name) or unit.imports(kind.unit) for kind in kinds)
            return unit.name in self.index.files_with(f".{name}") or any(is_known)
        if variables[0].is_private and not variables[0].unit.is_header:
            return unit.name in self.index.fragments and variables[0] in unit.find(name)
        if unit.language == "python":
            return unit.may_import(variables[0].unit)
        seen = unit.members(name) if variables[0].owner else unit.find(name)
        declared = [item for item in seen if isinstance(item, Variable)]
        if declared and not (variables[0].is_member and self._is_generic(unit, variables[0].owner)):
            return related(variables, declared)
        is_global = not seen and not variables[0].owner
        return unit.is_header or (is_global and name in self.index.c_unit(unit.name).externs)

    def is_constant(self, variable: Variable) -> bool:
        return (variable.type.const and variable.type.form != "*") or not self.writers(variable.field, [variable])

    def _kinds(self, function: Function) -> list[Class]:
        """The classes that stand for a function in the code that calls it."""
        owner = function.owner
        is_implicit = function.is_constructor or function.name in ("operator()", "operator[]", "__call__")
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
        found: list[Function | None] = [None] * self._has_unseen_callers(function)
        for kind in self._kinds(function):
            found += [None] * (kind is function.owner and not self._family(kind).is_whole)
            found += kind.constructors if kind is not function.owner else ()
            makers = [use.function for use in self.makers(kind) if use.function is not function]
            found += makers
            for maker in filter(None, makers):
                found += self._converters(maker, function) if function.is_constructor else self._users_of_object(maker)
        if not self._kinds(function):
            found += self._calls(
                self.index.mentioning(function.name, function.unit.language, self.homes(function)), function
            )
            found += [
                use.function for use in self.uses(self._blind_users(function.owner, function.name), function.name)
            ]
        return list(dict.fromkeys(found))

    def _has_unseen_callers(self, function: Function) -> bool:
        """An operator, a library's base class, or code in another language."""
        index, name, owner = self.index, function.name, function.owner
        if function.unit.language == "python":
            is_public = not name.startswith("_") and not function.is_constructor
            return bool(owner and (_SPECIAL_METHOD.fullmatch(name) or (is_public and owner.has_library_base)))
        if name.startswith("operator") and not name.isidentifier() and name not in ("operator()", "operator[]"):
            return True
        if (function.is_static and not owner) or name == "main":
            return False
        binders = (
            file for file in index.mentioning(name, "python") for word in _BINDERS if file in index.files_with(word)
        )
        return not _SPEAK_CXX.isdisjoint(index.abroad(name)) if owner else bool(index.abroad(name) or any(binders))

    def _converters(self, taker: Function, constructor: Function) -> Iterable[Function | None]:
        """A function's callers may make its argument from a value or from braces, and not name the class."""
        if not constructor.converts or taker.is_constructor or not taker.takes_copy(constructor.name):
            return ()
        files = self.index.mentioning(taker.name, "c", self.homes(taker))
        is_from_braces = len(constructor.parameters) > 1 and not constructor.default(1)
        return self._calls(self._give_braces(files, taker.name) if is_from_braces else files, taker)

    def is_given_braces(self, taker: Function, kind: Class) -> bool:
        """Whether a caller may make the function's argument of that class from braces."""
        is_taker = taker.unit.has_references and taker.takes_copy(kind.name)
        return is_taker and bool(
            self._give_braces(self.index.mentioning(taker.name, "c", self.homes(taker)), taker.name)
        )

    def _users_of_object(self, maker: Function) -> Iterable[Function | None]:
        """A call operator is also called through the member or global that keeps its object."""
        if maker.unit.language == "python":
            return [None] * bool(maker.owner or maker.is_setup)
        files = self.index.mentioning(maker.name, "c", [maker.unit.name]) if maker.is_setup else []
        return [use.function for use in self.uses(files, maker.name)]

    def _calls_in(self, file: str, function: Function) -> Iterable[Function | None]:
        unit = self.index.named(file)
        may_call = file == function.unit.name or self._may_call(unit, function)
        uses = self._limited(file, function.name, unit.uses(function.name) if may_call else ())
        return dict.fromkeys(use.function for use in uses)

    def _makers(self, kind: Class) -> list[Use]:
        """The places that may make objects of a class."""
        if self._is_everywhere(kind.name, [kind.unit.name]):
            return [_CUT]
        return list(dict.fromkeys(self._makes(self._naming(kind), kind)))

    def _makes_in(self, file: str, kind: Class) -> Iterable[Use]:
        uses = (use for unit in self._user(file, kind) for use in unit.makers(kind.name))
        return dict.fromkeys(self._limited(file, kind.name, uses))

    def _is_filled(self, kind: Class) -> bool:
        """Whether some code may set the members of a class by position."""
        return self._is_everywhere(kind.name, [kind.unit.name]) or any(self._fills(self._naming(kind), kind))

    def _fills_in(self, file: str, kind: Class) -> Iterable[bool]:
        return [True for unit in self._user(file, kind) if unit.fills(kind.name)]

    def _naming(self, kind: Class) -> list[str]:
        if kind.name.startswith(UNNAMED):
            return [kind.unit.name]
        return self.index.mentioning(kind.name, kind.unit.language, [kind.unit.name])

    def _user(self, file: str, kind: Class) -> Iterator[Unit]:
        """The file, if the name of the class may mean that class there. Python can reach it through its module."""
        unit = self.index.named(file)
        if unit is kind.unit or (
            unit.may_import(kind.unit) and (unit.language == "python" or kind in unit.find(kind.name))
        ):
            yield unit

    def _is_generic(self, unit: Unit, owner: Class | None) -> bool:
        """A header need not include a class that it names, or that its templates are given."""
        words = ("template", owner.name) if owner else ("template",)
        return unit.is_header and any(unit.name in self.index.files_with(word) for word in words)

    def _may_call(self, unit: Unit, function: Function) -> bool:
        owner = function.owner
        if self._is_generic(unit, owner) and (owner or not function.is_static):
            return True
        if owner is None:
            return unit.may_import(function.unit) and (
                unit.language == "python"
                or function in (unit.find(function.name) or [function] * (not function.is_static))
            )
        kinds = {*owner.lineage, *self.heirs(owner)} if function.is_virtual else {owner}
        if unit.language == "python":
            return any(unit.may_import(kind.unit) for kind in kinds)
        if not (members := unit.members(function.name)) and unit.is_header:
            return True
        return any(isinstance(found, Function) and found.owner in kinds for found in members) or (
            function.is_virtual and any(unit.name in self.index.files_with(kind.name) for kind in kinds)
        )

    def ancestors(self, writers: Iterable[Function], variables: Sequence[Variable]) -> tuple[frozenset[Function], bool]:
        """The writers of a variable and the functions that name them at any depth, and whether those are all."""
        found = list(writers)
        for function in found:
            if len(found) > _MAX_ANCESTORS or not self.affords_callers(function):
                return frozenset(found), False
            is_own = function.is_constructor and any(v.is_member and v.owner is function.owner for v in variables)
            callers = [] if is_own else self.callers(function)  # A constructor writes only the object that it makes.
            found += [caller for caller in callers if caller and caller not in found]
        return frozenset(found), True

    def heirs(self, base: Class) -> list[Class]:
        return self._family(base).items

    def _find_family(self, base: Class) -> _Found[Class]:
        found, asked, is_whole = [base], set[str](), True
        for known in found:
            spellings = self._spellings(known)
            is_whole &= spellings.is_whole
            for name in spellings.items:
                files = self.index.mentioning(f":{name}", known.unit.language)
                if len(asked.union(files)) > _MAX_FILES:
                    is_whole = False
                    continue
                asked.update(files)
                found += [heir for heir in self._derives(files, known, name) if heir not in found]
        return _Found(found[1:], is_whole)

    def _heirs_in(self, file: str, base: Class, name: str) -> Iterable[Class]:
        return self.index.named(file).heirs(base, name)

    def _find_spellings(self, kind: Class) -> _Found[str]:
        """The name of a class, and its aliases. An alias as common as `type` leads to those of every other class."""
        found, asked = [kind.name], set[str]()
        for name in found if kind.unit.language == "c" else ():
            asked.update(files := self.index.mentioning(f":={name}", "c"))
            if len(asked) > _MAX_ALIASING_FILES:
                return _Found(found, False)
            found += [alias for alias in dict.fromkeys(self._renames(files, name)) if alias not in found]
        return _Found(found, True)

    def _has_unseen_override(self, method: Function) -> bool:
        """Whether a class that is not among the heirs may override it: one inside a function, or one of too many."""
        owner = method.owner
        if not owner or not self._family(owner).is_whole:
            return bool(owner)
        kinds = (*owner.lineage, *self.heirs(owner)) if owner.unit.language == "c" else ()
        mixins = (file for file in self.index.files_with(MIXIN_WORD) if file in self.index.files_with(method.name))
        if kinds and any(self._mix_in(list(mixins), method.name)):
            return True
        names = (name for kind in kinds for name in self._spellings(kind).items)
        return any(any(self._overrides(self.index.mentioning(f":{name}", "c"), name, method.name)) for name in names)


def _homes(variables: Sequence[Variable]) -> list[str]:
    """Code that uses one of them includes one of these files. Empty if any file may use it."""
    is_scoped = all(variable.is_member or variable.is_private for variable in variables)
    return [variable.unit.name for variable in variables if is_scoped]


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
