"""What a name outside the function's own variables stands for."""

from abc import abstractmethod
from collections.abc import Sequence

from clspec.host.form import At, Class, Definition, Function, Node, Type, Variable, functions_among
from clspec.host.run import types
from clspec.host.run.loops import Loops
from clspec.host.run.records import pointee
from clspec.host.run.store import Frame
from clspec.host.values import (
    ARRAY,
    GLOBALS,
    Choice,
    Closure,
    Const,
    Kind,
    Load,
    Record,
    Ref,
    Unknown,
    Value,
    among,
    leaves,
)

_MAX_CONSTANT_DEPTH = 40


class Names(Loops):
    _constant_depth = 0

    @abstractmethod
    def create(self, type: Type, value: Node | None, arguments: Sequence[Node] | None, at: At | None) -> Value:
        """The first value of a variable."""

    @abstractmethod
    def external(self, name: str, at: At | None, bound: Sequence[Value]) -> Value: ...

    def definitions(self, node: Node) -> Sequence[Definition]:
        _, name, qualifier, _, at = node
        frame = self.frame
        if qualifier and qualifier[0] == "module":
            listed: Sequence[Definition] = qualifier[1].find(name)
            return listed
        if qualifier and qualifier[0] == "type" and qualifier[1].library:
            return ()
        if qualifier:
            scope = self.evaluate(qualifier)
            if type(scope) is Kind and scope.definition:
                return scope.definition.find(name)
        elif frame.owner and not frame.unit.is_python and (found := frame.owner.find(name)):
            return found
        found = frame.unit.find(name, at[1] if at[0] == frame.unit.name else 0)
        if len(found) > 1:
            inside = qualifier[1].name if qualifier and qualifier[0] == "type" else frame.function.scope
            return [item for item in found if getattr(item, "scope", "") == inside] or found
        return found

    def _named(self, node: Node) -> Value:
        found = self.definitions(node)
        bound = [self.evaluate(argument) for argument in node[3]]
        if not found:
            return self.external(node[1], node[4], bound)
        first = next((item for item in found if isinstance(item, Variable)), found[0])  # A struct may share its name.
        if isinstance(first, Function):
            if node[2] and node[2][0] != "module" and type(scope := self.evaluate(node[2])) is Kind:
                bound = [*scope.bound, *bound]
            functions = functions_among(found)
            this = self.frame.this if self.frame.owner and first.owner in self.frame.owner.lineage else None
            return self.hand(Closure(functions, this, None, bound), first.name)
        if isinstance(first, Class):
            kind = Kind(Type(first.name), first, bound)
            return self.hand(kind, first.name) if first.unit.is_python else kind
        if isinstance(first, Type):
            return self.kind(first)
        return among(self._variable(item) for item in found if isinstance(item, Variable))

    def hand(self, callee: Value, name: str) -> Value:
        self.handed[callee] = name
        return callee

    def _variable(self, variable: Variable) -> Value:
        if variable.is_member:
            if self.frame.this is None:
                return Ref(pointee(Unknown("an object")), (variable.field,))
            return self.step(self.frame.this, variable.field)
        if variable.initial and not variable.home and self.index.references.is_constant(variable):
            return self.constant(variable)
        return Ref(GLOBALS, (variable.field,))

    def constant(self, variable: Variable) -> Value:
        """The place of a global that keeps its first value."""
        entry = self.index.constants.get(variable)
        if entry is None:
            if self._constant_depth > _MAX_CONSTANT_DEPTH:
                return Unknown(f"`{variable.name}`, which is defined through itself", variable.at)
            asked, self.asked = self.asked, {}
            entry = self.index.ledger.record(lambda: self._first_value(variable))
            if not self.asked:
                self.index.constants[variable] = entry
            self.asked = asked | self.asked
        value = self.index.ledger.reuse(entry)
        return self.allocate(value) if type(value) in (Record, Choice) else value

    def _first_value(self, variable: Variable) -> Value:
        outer, events, memory, steps = self.frame, len(self.events), self.memory, self.steps
        self.frame, self.memory = Frame(variable.setup, None, ()), {}
        self._constant_depth += 1
        value = self.create(variable.type, variable.initial, None, variable.at)
        value = value.through(variable.at) if type(value) is Const else value
        value = self.frozen(value) if self.memory else value
        self._constant_depth -= 1
        self.frame, self.memory, self.alive, self.steps = outer, memory, True, steps
        del self.events[events:]
        return value

    def kind(self, type: Type) -> Kind:
        cell = self.frame.slots.get(type.name)
        if cell and isinstance(bound := self.held(cell), Kind):
            return bound
        owner = self.frame.owner
        if owner and not type.library:
            nested = owner.find(type.name)
            if nested and isinstance(nested[0], Type):
                type = nested[0]._replace(form=type.form or nested[0].form)
        if not type.scope and (inside := owner.scope if owner else self.frame.function.scope):
            type = type._replace(scope=inside)
        type, definition = self.frame.unit.resolve(type)
        wanted = definition and definition.template
        return Kind(type, definition, [self.evaluate(argument) for argument in type.arguments] if wanted else ())

    def kind_at(self, this: Value) -> Kind | None:
        """The class of the object at a place."""
        for place in leaves(this)[:1]:
            if type(place) is not Ref:
                return None
            value = self.read(place)
            if type(value) is Record and value.kind and value.kind is not ARRAY and value.kind.type.name:
                return value.kind
            if type(value) is Load:
                place = Ref(value.cell, value.path)
            found = types.walk(place.cell, place.path)[1]
            if found and found.type.name not in ("", "auto", "void"):
                is_template = found.definition and found.definition.template
                outer, self.frame.unit = self.frame.unit, found.unit
                bound = [self.evaluate(node) for node in found.type.arguments] if is_template else []
                self.frame.unit = outer
                return Kind(found.type, found.definition, bound)
        return None

    def _type(self, node: Node) -> Value:
        """A template argument or a qualifier, which the grammar cannot tell from a constant."""
        kind = self.kind(node[1])
        if not kind.definition and len(node) > 2 and any(isinstance(i, Variable) for i in self.definitions(node[2])):
            return self.evaluate(node[2])
        return kind
