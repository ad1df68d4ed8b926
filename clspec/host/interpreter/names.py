"""What a name outside the function's own variables stands for."""

from collections.abc import Sequence

from clspec.host.interpreter.calls import enter, overrides
from clspec.host.interpreter.expressions import name_items
from clspec.host.interpreter.state import Interpreter, Invocation, handles
from clspec.host.kinds import Kind
from clspec.host.nodes import Declare, Flag, Initialize, Items, ModuleName, Name, This, Type, TypeName
from clspec.host.symbols import Class, Definition, Function, Variable, functions_among, replacing
from clspec.host.values import (
    UNSET,
    Alias,
    Closure,
    Const,
    External,
    Object,
    Ref,
    TypeValue,
    Unknown,
    Value,
    among,
)

_MAX_DEPTH = 60
_MEMORY_FLAGS = "READ_WRITE WRITE_ONLY READ_ONLY USE_HOST_PTR ALLOC_HOST_PTR COPY_HOST_PTR".split()
_CONSTANTS: dict[str, int | None] = {
    **{"CL_SUCCESS": 0, "CL_FALSE": 0, "FALSE": 0, "nullopt": None, "CL_TRUE": 1, "TRUE": 1},
    **{p + name: 1 << bit for p in ("CL_MEM_", "pyopencl.mem_flags.") for bit, name in enumerate(_MEMORY_FLAGS)},
}


def definitions(it: Interpreter, node: Name) -> Sequence[Definition]:
    scope, function = node.scope, it.frame.function
    if type(scope) is ModuleName:
        return scope.unit.find(node.text)
    if type(scope) is TypeName and scope.type.library:
        return ()
    if scope:
        if type(holder := it.evaluate(scope)) is TypeValue and holder.kind.definition:
            return holder.kind.find(node.text)
    elif function.owner and (found := function.owner.find(node.text)):
        return [function.owner] if node.text == function.owner.name else found
    elif function.owner and any(known.declares(node.text) for known in function.owner.lineage):  # It is pure virtual.
        return [item for heir in it.index.references.heirs(function.owner) for item in heir.own(node.text)]
    found = it.unit.find(node.text, node.at[1] if node.at[0] == it.unit.name else 0)
    if len(found) > 1:
        inside = (
            scope.type.name if type(scope) is TypeName else function.owner.scope if function.owner else function.scope
        )
        near = [item for item in found if item.scope == inside]
        return [*near, *([] if scope else replacing(near, found))] or found
    return found


@handles(Name)
def named(it: Interpreter, node: Name) -> Value:
    found = () if node.text in _CONSTANTS else definitions(it, node)
    bound = list(map(it.evaluate, node.arguments))
    if not found:
        if node.text in _CONSTANTS:
            return Const(_CONSTANTS[node.text])
        return it.memory.sequence([]) if node.text == "NullRange" else External(node.text, node.at, bound)
    first = found[0]
    if places := [_place(it, item) for item in found if type(item) is Variable]:  # A struct may share its name.
        return Alias(places[0] if len(places) == 1 else among(places))
    if isinstance(first, Class):
        if it.unit.language != "python":
            return TypeValue(Kind.of_class(first).meaning(*first.unit.among(Type(first.name), found)), bound)
        made = [TypeValue(Kind.of_class(item)) for item in found if isinstance(item, Class)]
        it.uncalled.update(dict.fromkeys(made))
        return among(made)
    if isinstance(first, Type):
        return type_value(it, Type(node.text, tuple(node.arguments)))
    return _function(it, node, functions_among(found), bound)


def _function(it: Interpreter, node: Name, functions: Sequence[Function], bound: list[Value]) -> Value:
    owner = it.frame.function.owner
    if type(node.scope) is TypeName and type(holder := it.evaluate(node.scope)) is TypeValue:
        bound = [*holder.bound, *bound]
    other = functions[0].owner
    this = it.frame.this if owner and other and (other in owner.lineage or owner in other.lineage) else None
    closure = Closure(overrides(it, functions, this) if this and not node.scope else functions, this, None, bound)
    it.uncalled[closure] = None
    return closure


def _place(it: Interpreter, variable: Variable) -> Value:
    if variable.is_member:
        return it.memory.member(it.frame.this or Unknown("an object"), variable.field)
    return constant(it, variable) if _is_constant(it, variable) else Ref(it.memory.globals, variable)


def _is_constant(it: Interpreter, variable: Variable) -> bool:
    """A table that nothing writes counts too, unless its members may be written under their own names."""
    if not variable.initial or variable.home:
        return False
    if variable.type.form == "&" or (variable.type.const and variable.type.form != "*"):
        return True
    is_table = type(variable.initial) is Items or variable.unit.language == "python"
    return is_table and not Kind.of_variable(variable).definition and it.index.references.is_constant(variable)


def constant(it: Interpreter, variable: Variable) -> Value:
    """A place that holds the first value of a variable."""
    if variable not in it.constants:
        it.constants[variable] = it.memory.cell(
            Unknown(f"`{variable.name}`, which is defined through itself", variable.at)
        )
        if len(it.stack) < _MAX_DEPTH:
            value = enter(it, variable.initializer, None, Invocation(variable.name, (), variable.at), None)
            if type(value) is Const and variable.at not in value.trail:
                value = Const(value.value, (*value.trail, variable.at))
            it.constants[variable] = it.memory.cell(value)
    return it.constants[variable]


@handles(Initialize)
def _initialize(it: Interpreter, node: Initialize) -> None:
    variable = node.variable
    value = it.language.first_value(it, Declare(variable.name, variable.at, variable.initial, variable.type))
    if node.returns and it.frame.result:
        it.memory.put(it.frame.result.holder, 0, value)
    elif type(value) is Alias:
        it.keep(value.place, variable.at)
    elif value is not UNSET:
        this = it.frame.this
        place = (
            it.memory.member(this, variable.field) if variable.is_member and this else Ref(it.memory.globals, variable)
        )
        it.store(place, it.loaded(value), variable.at)
        if it.unit.language == "python":
            name_items(value)


def type_value(it: Interpreter, written: Type) -> TypeValue:
    """The type with any template parameter put in."""
    home = it.frame.home(written.name)
    if written.name in home.types and type(given := it.memory.read(home.variables, written.name)) is TypeValue:
        if not written.form:
            return given
        return TypeValue(Kind(given.kind.declared._replace(form=written.form), given.kind.unit), given.bound)
    return instantiated(it, it.kind(written))


def instantiated(it: Interpreter, kind: Kind) -> TypeValue:
    is_template = kind.type.arguments and kind.definition
    return TypeValue(kind, [it.evaluate(argument) for argument in kind.type.arguments] if is_template else ())


@handles(TypeName)
def _type(it: Interpreter, node: TypeName) -> Value:
    """A template argument or a qualifier, which the grammar cannot tell from a constant."""
    found = type_value(it, node.type)
    if node.constant and not found.kind.definition and any(type(d) is Variable for d in definitions(it, node.constant)):
        return it.evaluate(node.constant)
    return found


@handles(ModuleName)
def _module(_: Interpreter, node: ModuleName) -> Value:
    return Unknown(f"the module {node.unit.name}", node.at)


@handles(This)
def _this(it: Interpreter, _: This) -> Value:
    this = it.frame.this or Unknown("an object")
    return it.memory.cell(this) if type(this) is Object and it.unit.language == "c" else this


@handles(Flag)
def _flag(it: Interpreter, node: Flag) -> Value:
    return it.index.flags.setdefault(node.condition, Unknown(f"`{node.condition}`, which the build decides"))
