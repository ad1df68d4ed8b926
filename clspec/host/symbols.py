"""The files, classes, functions and variables of a project, as every language offers them.

The abstract classes do without `ABC`, whose `isinstance` is several times slower.
"""

import zlib
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from clspec.host.nodes import At, Block, Expression, Initialize, Type
from clspec.model import Diagnostic

CONVERSION = "operator type"  # the name of every method that converts its object
SIZE_LIMITS = (400, 600, 3000)  # All that a function's size means to its callers is where it lies among these.


class Parameter(NamedTuple):
    name: str
    type: Type = Type()
    default: Expression | None = None
    gathers: str = ""  # "*" for the other positional arguments, "**" for the other keywords
    is_changed: bool = False  # a Python function changes the collection that it is given


class Function:
    """Its text is parsed when it is first asked for."""

    name: str
    unit: "Unit"
    at: At
    is_setup = False  # it gives a variable its first value
    scope = ""  # its namespace
    last_line = 0
    size: int = 0  # of its text
    cost = 0  # the steps that its body took to read, once it has been read
    is_constructor = False
    is_static = False  # it takes no object, or other files cannot call it
    is_property = False
    is_const = False
    is_virtual = False
    converts = False  # a constructor that a call need not name
    is_wrapped = False  # a call of its name may reach other code, which calls it with other arguments
    is_damaged = False  # some of its text did not parse
    template: Sequence[Parameter] = ()

    @cached_property
    def kinds(self) -> dict[int, Any]:
        """For `Kind.written_in`."""
        return {}

    @cached_property
    def owner(self) -> "Class | None":
        return None

    @property
    def is_internal(self) -> bool:
        """Whether code outside the scanned files surely cannot call it."""
        return False

    @property
    def result(self) -> Type:
        return Type()

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        return ()

    @cached_property
    def body(self) -> Block:
        return ()

    def may_assign(self, name: str, is_array: bool = False) -> bool:
        """False if its text shows that it leaves a parameter or a static variable alone."""
        return True

    def takes_copy(self, name: str) -> bool:
        """Whether a parameter is a value of the named class, or a constant reference to one."""
        return False

    def default(self, index: int) -> Expression | None:
        return self.parameters[index].default


class Lowered(Function):
    """A function whose form is at hand: a lambda, or the code that gives a variable its first value."""

    def __init__(
        self, name: str, unit: "Unit", at: At, parameters: Sequence[Parameter], body: Block, owner: "Class | None"
    ) -> None:
        self.name, self.unit, self.at = name, unit, at
        self.parameters, self.body, self.owner = parameters, body, owner

    def adopt(self, maker: Function) -> None:
        """A lambda sees the class and the namespace of the function that it stands in."""
        self.owner, self.scope = maker.owner, maker.scope


class Variable:
    """A global, a static local, a member, an enumerator or a macro that stands for a value."""

    def __init__(
        self,
        name: str,
        unit: "Unit",
        at: At,
        type: Type,
        initial: Expression | None = None,
        owner: "Class | None" = None,
        is_member: bool = False,
    ) -> None:
        self.name, self.unit, self.at, self.type = name, unit, at, type
        self.initial, self.owner, self.is_member = initial, owner, is_member
        self.home: Function | None = None  # the only function that sees it
        self.scope = ""  # its namespace or enumeration
        self.is_private = False  # other files cannot see it
        self.cost = 0  # the steps that its declaration took to read
        self.kinds: dict[int, Any] = {}  # for `Kind.written_in`

    @cached_property
    def field(self) -> "Field":
        return Field(self.name, self.unit, self)

    @cached_property
    def initializer(self) -> Function:
        """The code that computes its first value."""
        function = Lowered(self.name, self.unit, self.at, (), [Initialize(self, True)], self.owner)
        function.scope, function.cost = self.scope, self.cost
        return function

    @cached_property
    def setup(self) -> Function:
        """The code that initializes it."""
        function = Lowered(self.name, self.unit, self.at, (), [Initialize(self)], self.owner)
        function.is_setup, function.is_constructor, function.is_static = True, self.is_member, not self.is_member
        function.cost = self.cost
        return function


class Field(str):
    """The name of a member or a global, as a step of an access path."""

    unit: "Unit"
    variable: Variable | None

    def __new__(cls, name: str, unit: "Unit", variable: Variable | None = None) -> "Field":
        self = super().__new__(cls, name)
        self.unit, self.variable = unit, variable
        return self


class Class:
    name: str
    unit: "Unit"
    at: At
    template: Sequence[Parameter] = ()
    scope = ""  # its namespace
    enclosing = ""  # the class that it stands in
    is_dynamic = False  # it sets attributes whose names it is given
    has_library_base = False  # in Python, which may call its methods
    has_rival_bases = False  # the build chooses among them

    @property
    @abstractmethod
    def bases(self) -> Sequence["Class"]: ...

    @property
    @abstractmethod
    def fields(self) -> Sequence[Variable]:
        """Its own data members, in order."""

    @property
    def initialized(self) -> Sequence[Variable]:
        """Those of its fields whose declaration gives a value."""
        return [field for field in self.fields if field.initial]

    @property
    @abstractmethod
    def constructors(self) -> Sequence[Function]: ...

    @abstractmethod
    def own(self, name: str) -> Sequence["Definition"]: ...

    def declares(self, name: str) -> bool:
        """Also true for a method with no definition."""
        return bool(self.own(name))

    @cached_property
    def lineage(self) -> list["Class"]:
        found: list[Class] = [self]
        for known in found:
            found += [base for base in known.bases if base not in found]
        return found

    def find(self, name: str) -> Sequence["Definition"]:
        """A member hides those of the bases, unless the build may leave it out."""
        found, pending = list[Definition](), [self]
        for known in pending:
            found += (own := known.own(name))
            if not own or (len(own) == 1 and known.is_optional(name) and name != known.name):
                pending += [base for base in known.bases if base not in pending]
        return found

    def is_optional(self, name: str) -> bool:
        """Whether an `#if` inside the class decides on the member."""
        return False


Definition = Function | Variable | Class | Type
D = TypeVar("D", bound=Definition)
Meaning = tuple[Type, Class | None]  # the type behind any aliases, and its class if the project defines it


def functions_among(found: Iterable[Definition]) -> list[Function]:
    return [item for item in found if isinstance(item, Function)]


def replacing(chosen: Sequence[Definition], rivals: Sequence[D]) -> list[D]:
    """The rivals that count in a build whose `#if` leaves out the one that was chosen."""
    if len(chosen) != 1 or not isinstance(only := chosen[0], Function | Variable):
        return []
    return [one for one in rivals if isinstance(one, Function | Variable) and only.unit.may_lack(only.at[1], one.at)]


class Use(NamedTuple):
    """A place that mentions a name."""

    function: Function | None  # None: the place is not understood
    may_write: bool = True
    is_lent: bool = False  # the function returns a pointer or a reference to it
    is_cut: bool = False  # it stands for all the places that a search left out


class Site(NamedTuple):
    """A launch as it is written, found without running anything."""

    at: At | None  # None: the functions only may launch
    holders: Sequence[Function]
    is_call: bool = True  # otherwise a macro, a functor's ranges, or a call in Python that only a run can judge


class Depth(IntEnum):
    """How much of a file an analysis may have looked at."""

    WORDS = 0
    DIRECTIVES = 1  # or imports
    CODE = 2
    VERSIONS = 3  # also as other files configure it, with other arms of its `#if` lines


PieceKind = Literal["function", "declaration", "macro", "ifdef", "if", "frame"]


class Piece(NamedTuple):
    """A part of a file that an edit changes as a whole. A change of a `frame` may change the meaning of any other."""

    kind: PieceKind
    head: int  # a checksum of what other code sees of it
    first: int  # its lines
    last: int
    names: tuple[str, ...] = ()  # that it declares. Any but an identifier stands for names that cannot be told.
    function: str = ""
    body: int = 0  # a checksum of a function's text
    head_end: int = 0  # the last line of its parameters
    leaks: tuple[str, ...] = ()  # other names whose meaning changes with its text
    sets: tuple[tuple[str, ...], ...] = ()  # each attribute that Python code sets, with what that declares about it


def checksum(*parts: object) -> int:
    return zlib.crc32("\0".join(map(str, parts)).encode("latin-1", "replace"))


def module_name(file: str) -> str:
    """Of the function that holds a Python file's own statements."""
    return f"the module {file}"


class Unit:
    """One source file."""

    name: str
    language: Literal["c", "python"]
    variant: tuple[object, ...] = ()  # tells a twin of a file, or the code that its macros generate, from the file
    is_header = False
    has_references = False

    @abstractmethod
    def find(self, name: str, line: int = 0) -> Sequence[Definition]:
        """What a name means here, outside any function or class."""

    @abstractmethod
    def members(self, name: str) -> Sequence[Function | Variable]:
        """The members of that name in any class that this file may handle."""

    @abstractmethod
    def uses(self, name: str, is_array: bool = False, variables: Sequence[Variable] = ()) -> Iterable[Use]:
        """The places that mention a name, outside its declarations."""

    def shrink(self) -> None:
        """Drops the forms of its text that are quickly made again."""

    def versions(self) -> Sequence["Unit"]:
        """Itself, and a twin for each way in which the files that include it override its settings."""
        return [self]

    def problems(self) -> Iterable[Diagnostic]:
        """Why it, or a file that it rests on, cannot be read."""
        return ()

    @abstractmethod
    def symbols(self, name: str) -> Sequence[Definition]:
        """All that this file defines by that name outside its functions, in an order that only the text decides."""

    def makers(self, name: str) -> Iterable[Use]:
        """The places that may make or hold objects of the named class."""
        return self.uses(name)

    def sets(self, name: str) -> bool:
        """Whether the project assigns an attribute of that name, as far as this file can tell."""
        return False

    def is_foreign(self, type: Type) -> bool:
        """Whether a type that the project does not define is surely a library's, and no template parameter."""
        return False

    def imports(self, other: "Unit") -> bool:
        """Whether an import statement names the other file."""
        return False

    def may_import(self, other: "Unit") -> bool:
        """False if the text shows that this file cannot reach the other's definitions."""
        return True

    def may_lack(self, line: int, beside: At) -> bool:
        """Whether an `#if` may leave out a line and keep another place of this file."""
        return False

    def takes_references(self, name: str) -> bool:
        return False

    @abstractmethod
    def depth(self) -> Depth: ...

    @abstractmethod
    def pieces(self, depth: Depth) -> Iterable[Piece]: ...

    @abstractmethod
    def heirs(self, base: Class, name: str) -> Iterable[Class]:
        """The classes of this file that derive straight from `base`, under that name."""

    @cached_property
    def sites(self) -> Sequence[Site]:
        return list(self.find_sites())

    @abstractmethod
    def find_sites(self) -> Iterable[Site]: ...

    @abstractmethod
    def functions(self, name: str) -> Iterable[Function]:
        """Those that this file defines, methods too."""

    @abstractmethod
    def fills(self, name: str) -> bool:
        """Whether it may set members of the named class by position."""

    def meanings(self, type: Type, seen: tuple[str, ...] = ()) -> list[Meaning]:
        """What a type may be. There are several where the build or a `using` chooses, and one is a class."""
        if type.library or type.name in seen or (type.name.startswith("cl_") and not seen):
            return [(type, None)]
        return self.among(type, self.find(type.name), (*seen, type.name))

    def among(self, type: Type, named: Sequence[Definition], seen: tuple[str, ...] = ()) -> list[Meaning]:
        """`named` holds the definitions of its name."""
        classes = [one for one in named if isinstance(one, Class)]
        inside = [one for one in classes if (one.enclosing or one.scope) == type.scope]
        classes = inside or [one for one in classes if one.scope == type.scope] or classes
        found: list[Meaning] = [(type, one) for one in classes[: 1 if classes and classes[0].template else None]]
        for alias in (one for one in named if isinstance(one, Type)):
            more = self.meanings(alias._replace(form=type.form or alias.form, const=type.const or alias.const), seen)
            found += [one for one in more if not found or (one[1] and not any(_is_same(one, old) for old in found))]
        return found or [(type, None)]

    def resolve(self, type: Type) -> Meaning:
        return self.meanings(type)[0]


def _is_same(one: Meaning, other: Meaning) -> bool:
    return one[1] is other[1] and one[0].arguments == other[0].arguments
