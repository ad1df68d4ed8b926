"""Static types, resolved when they are first asked about."""

import re
from collections.abc import Sequence
from functools import cached_property

from clspec.host.nodes import Type, TypeName
from clspec.host.symbols import Class, Definition, Field, Function, Meaning, Unit, Variable

INTEGER = re.compile(
    r"(cl_)?u?(int|long|short|char)(\d+_t)?|[gs]?size(_t)?|size_type|unsigned.*|long .*|ptrdiff_t|DWORD"
)
FLOAT = re.compile(r"(cl_)?(float|double)")
SMART_POINTER = re.compile(r"\w*(?:_ptr|Ptr|Pointer)|optional|reference_wrapper|\w*iterator")
MAP = re.compile(r"\w*(?:map|Map|Hash)")
SEQUENCE = re.compile(r"vector|list|deque|array|set|initializer_list|valarray|VECTOR_CLASS|Q(?:Vector|List)|span")


class Kind:
    """A type as one file sees it."""

    def __init__(self, declared: Type, unit: Unit, owner: Class | None = None, scope: str = "") -> None:
        """`owner` and `scope` are the class and the namespace that it is written in."""
        self.declared, self.unit, self._owner, self._scope = declared, unit, owner, scope

    @cached_property
    def type(self) -> Type:
        """With aliases followed."""
        found, self.definition = self.meanings[0]
        return found

    @cached_property
    def definition(self) -> Class | None:
        """The project's class that it is, or that it points to."""
        self.type, found = self.meanings[0]
        return found

    @property
    def classes(self) -> list[Class]:
        """`definition`, and the others that the build may choose."""
        return [known for _, known in self.meanings if known]

    def find(self, name: str) -> list[Definition]:
        """The members of that name in any of `classes`."""
        return list(dict.fromkeys(one for known in self.classes for one in known.find(name)))

    def meaning(self, *meanings: Meaning) -> "Kind":
        """One that is written at the same place."""
        kind = Kind(meanings[0][0], self.unit, self._owner, self._scope)
        kind.meanings, (kind.type, kind.definition) = meanings, meanings[0]
        return kind

    @classmethod
    def of_class(cls, definition: Class, written: Type | None = None) -> "Kind":
        kind = cls(written or Type(definition.name), definition.unit)
        kind.type, kind.definition, kind.meanings = kind.declared, definition, [(kind.declared, definition)]
        return kind

    @classmethod
    def written_in(cls, home: Function | Variable, declared: Type) -> "Kind":
        """One is kept for each type in the text."""
        kind: Kind | None = home.kinds.get(id(declared))
        if kind is None:
            kind = home.kinds[id(declared)] = cls(declared, home.unit, home.owner, home.scope)
        return kind

    @classmethod
    def of_variable(cls, variable: Variable) -> "Kind":
        return cls.written_in(variable, variable.type)

    @cached_property
    def meanings(self) -> Sequence[Meaning]:
        type, owner = self.declared, self._owner
        if not type.name or INTEGER.fullmatch(type.name):
            return [(type, None)]
        nested = owner.find(type.name) if owner and not type.library and type.name != owner.name else ()
        type = type if type.scope else type._replace(scope=owner.scope if owner else self._scope)
        is_nested = nested and isinstance(nested[0], Class | Type)
        return self.unit.among(type, nested) if is_nested else self.unit.meanings(type)

    @cached_property
    def is_integer(self) -> bool:
        return not self.type.form and bool(INTEGER.fullmatch(self.type.name))

    @cached_property
    def is_indirect(self) -> bool:
        return self.type.form in ("*", "[]")

    @property
    def value_class(self) -> Class | None:
        """The project's class that it is."""
        return None if self.is_indirect else self.definition

    def is_library(self, names: re.Pattern[str]) -> bool:
        return not self.is_indirect and not self.definition and bool(names.fullmatch(self.type.name))

    @cached_property
    def is_container(self) -> bool:
        return self.is_library(SEQUENCE) or self.is_library(MAP)

    @property
    def is_foreign(self) -> bool:
        """Whether it is surely a library's type, and no template parameter."""
        return not self.definition and self.unit.is_foreign(self.type)

    def argument(self, position: int) -> "Kind | None":
        """A template argument, if it is a type."""
        given = self.type.arguments[position : position + 1]
        return (
            Kind(given[0].type, self.unit, self._owner, self._scope) if given and type(given[0]) is TypeName else None
        )

    @cached_property
    def element(self) -> "Kind | None":
        """What it points to, or holds."""
        if not self.is_indirect:
            return None if self.definition else self.argument(int(self.is_library(MAP)))
        if self.type.is_double:
            return Kind(self.type._replace(form="*", length=None, is_double=False), self.unit, self._owner, self._scope)
        if self.declared.form and self.declared.name != self.type.name:  # The alias may be a pointer itself.
            return Kind(self.declared._replace(form="", length=None), self.unit, self._owner, self._scope)
        return self.meaning(*((type._replace(form="", length=None), known) for type, known in self.meanings))

    @property
    def receiver(self) -> "Kind | None":
        """What `->` leads to."""
        return self.element if self.is_indirect or self.is_library(SMART_POINTER) else self


def declarations(field: Field, holder: Kind | None) -> Sequence[Variable]:
    """The members that a name may mean in an object of that kind."""
    if variable := field.variable:  # Each arm of an `#if` may declare it, or give a base that does.
        twins = variable.owner.own(field) if variable.owner and variable.is_member else ()
        if holder and holder.definition and variable in (seen := holder.definition.find(field)):
            twins = seen if variable.unit.language == "c" else twins
        return [variable, *(one for one in twins if isinstance(one, Variable) and one is not variable)]
    while holder and not holder.definition and (inner := holder.element):
        holder = inner
    if holder and holder.definition:
        found = [item for item in holder.find(field) if isinstance(item, Variable)]
        if found:
            return found
    elif holder and holder.is_foreign and holder.type.library:
        return []
    return [item for item in field.unit.members(field) if isinstance(item, Variable)]


def member_kind(variables: Sequence[Variable], holder: Kind | None) -> Kind | None:
    """The type that all the declarations agree on, with the holder's template arguments put in."""
    if len({(variable.type.name, variable.type.form) for variable in variables}) != 1:
        return None
    variable = variables[0]
    for position, parameter in enumerate(variable.owner.template if variable.owner else ()):
        if parameter.name == variable.type.name:
            given = holder.argument(position) if holder else None
            form = variable.type.form
            return given and Kind(given.declared._replace(form=form or given.declared.form), given.unit)
    return Kind.of_variable(variable) if variable.type.name not in ("", "auto") else None
