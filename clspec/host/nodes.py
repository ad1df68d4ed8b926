"""The expressions and statements that C, C++ and Python are all read into."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from clspec.host.symbols import Field, Lowered, Unit, Variable

At = tuple[str, int]  # a file's name and a line
Scalar = int | float | str | None


class Character(int):
    """A character literal, which a string can be joined with."""

    def __str__(self) -> str:
        return chr(self)


class Type(NamedTuple):
    name: str = ""  # with no namespace or template arguments
    arguments: "tuple[Expression, ...]" = ()
    form: str = ""  # "*", "&" or "[]"; empty for a plain value
    const: bool = False
    length: "Expression | None" = None
    library: bool = False  # it is written with the namespace of a library, so no class of the project is meant
    scope: str = ""  # the namespace that it is written with
    is_double: bool = False  # a pointer to a pointer, or a reference to one


class Literal(NamedTuple):
    value: Scalar
    at: At | None = None


class Local(NamedTuple):
    slot: str


class Name(NamedTuple):
    """A name that is no local variable."""

    text: str
    at: At
    scope: "TypeName | Local | ModuleName | None" = None
    arguments: "Sequence[Expression]" = ()  # of a template


class TypeName(NamedTuple):
    type: Type
    constant: Name | None = None  # what a template argument means if it turns out to be no type


class ModuleName(NamedTuple):
    unit: "Unit"
    at: At


class Flag(NamedTuple):
    """A condition of the preprocessor that the build decides."""

    condition: str


class This(NamedTuple):
    pass


class Member(NamedTuple):
    base: "Expression"
    name: "Field"
    at: At
    is_arrow: bool = False
    arguments: "Sequence[Expression]" = ()  # of a template


class Index(NamedTuple):
    base: "Expression"
    key: "Expression"
    at: At


class Dereference(NamedTuple):
    pointer: "Expression"
    at: At


class Address(NamedTuple):
    place: "Expression"


class Operation(NamedTuple):
    symbol: str
    operands: "Sequence[Expression]"
    at: At | None = None


class Logical(NamedTuple):
    is_and: bool
    left: "Expression"
    right: "Expression"


class Conditional(NamedTuple):
    test: "Expression"
    yes: "Expression"
    no: "Expression"


class Compound(NamedTuple):
    """Statements, and then a value."""

    body: "Block"
    value: "Expression"


class Opaque(NamedTuple):
    """An expression that is not understood."""

    what: str
    at: At | None = None
    operands: "Sequence[Expression]" = ()
    called: frozenset[str] = frozenset()  # the names that its text seems to call


class Assign(NamedTuple):
    target: "Expression"
    value: "Expression"
    at: At


class Update(NamedTuple):
    target: "Expression"
    symbol: str
    value: "Expression"
    at: At
    yields_old: bool = False


class Items(NamedTuple):
    """A braced list, or a list, tuple, set or dictionary of Python."""

    items: "Sequence[tuple[Expression | Field | None, Expression]]"  # each with its key or designator
    at: At
    is_map: bool = False


class Spread(NamedTuple):
    items: "Expression"


class Call(NamedTuple):
    callee: "Expression"
    arguments: "Sequence[Expression]"
    at: At
    text: str
    keywords: "Sequence[tuple[str, Expression]]" = ()
    is_dropped: bool = False  # nothing uses its result
    looks_like_launch: bool = False


class Make(NamedTuple):
    type: Type
    arguments: "Sequence[Expression] | None"
    at: At
    on_heap: bool = False


class Cast(NamedTuple):
    type: Type
    value: "Expression"
    at: At


class Capture(NamedTuple):
    slot: str
    type: Type
    value: "Expression"


class Lambda(NamedTuple):
    function: "Lowered"
    captures: Sequence[Capture]  # what it takes when it is made; it shares all other variables


class SizeOf(NamedTuple):
    operand: "Expression | None"
    size: int | None


Expression = (
    (Literal | Local | Name | TypeName | ModuleName | Flag | This | Member | Index | Dereference | Address)
    | (Operation | Logical | Conditional | Compound | Opaque | Assign | Update | Items | Spread | Call)
    | (Make | Cast | Lambda | SizeOf)
)


class Declare(NamedTuple):
    slot: str
    at: At
    value: Expression | None = None
    type: Type = Type()
    arguments: Sequence[Expression] | None = None  # of its constructor


class Static(NamedTuple):
    """A local variable that keeps its value between calls."""

    declaration: Declare
    variable: "Variable"


class If(NamedTuple):
    test: Expression
    then: "Block"
    otherwise: "Block" = ()


class Loop(NamedTuple):
    """`break` and `continue` are jumps to labels after the loop and at the end of its body."""

    test: Expression | None
    body: "Block"
    at: At
    assigned: Sequence[str] = ()  # slots that it is known to change


class Try(NamedTuple):
    body: "Block"
    handlers: "Sequence[Block]"


class Return(NamedTuple):
    value: Expression | None
    at: At


class Jump(NamedTuple):
    """Goes forwards to a label in this block or in one around it."""

    label: str


class Label(NamedTuple):
    label: str


class Throw(NamedTuple):
    pass


class Construct(NamedTuple):
    """The start of a constructor: the bases and members that it initializes."""

    given: Sequence[tuple[str, Sequence[Expression]]]
    at: At


class Initialize(NamedTuple):
    """Gives a global or a member its first value."""

    variable: "Variable"
    returns: bool = False  # the value is returned and not stored


Statement = Expression | Declare | Static | If | Loop | Try | Return | Jump | Label | Throw | Construct | Initialize
Block = Sequence[Statement]

LIBRARY = TypeName(Type(library=True))
TRUE: Expression = Literal(1)
FALSE: Expression = Literal(0)


def library_call(name: str, arguments: Sequence[Expression], at: At, text: str = "") -> Call:
    return Call(Name(name, at, LIBRARY), arguments, at, text or name)


def for_each(items: Expression, body: Block, at: At, assigned: Iterable[str], serial: int) -> list[Statement]:
    """A loop over a collection. The body takes its value from `current_item(serial)`."""
    collection, counter = Local(f"#items{serial}"), Local(f"#counter{serial}")
    test = Operation("<", (counter, library_call("#count", [collection], at)))
    return [
        Declare(collection.slot, at, library_call("#items", [items], at), Type(form="&")),
        Declare(counter.slot, at, FALSE),
        Loop(test, [*body, Update(counter, "+", TRUE, at)], at, (counter.slot, *assigned)),
    ]


def current_item(serial: int, at: At) -> Expression:
    return Index(Local(f"#items{serial}"), Local(f"#counter{serial}"), at)


def walk(block: Iterable[object]) -> list[object]:
    """Every node in a block, those of its lambdas too, among the lists and pairs that hold them."""
    found = list(block)
    for node in found:
        if type(node) is Lambda:
            found += node.function.body
        if isinstance(node, tuple | list) and type(node) not in (Literal, Local, Name, TypeName, Type):
            found += [part for part in node if isinstance(part, tuple | list) and part]
    return found


def any_of(choices: Sequence[Expression], at: At) -> Expression:
    return reduce(lambda rest, one: Conditional(Opaque("the definition that counts", at), one, rest), choices[::-1])
