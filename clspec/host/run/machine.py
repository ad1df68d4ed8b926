"""Finds out what a call means, and runs it."""

from collections.abc import Callable, Mapping, Sequence

from clspec.host.effects import MUTATORS
from clspec.host.form import CONVERSION, At, Field, Node, Type, Variable, functions_among
from clspec.host.run import types
from clspec.host.run.attributes import Attributes
from clspec.host.run.expressions import Argument
from clspec.host.run.objects import FUNCTORS, RANGES
from clspec.host.run.records import is_nowhere
from clspec.host.values import (
    UNSET,
    Choice,
    Closure,
    Const,
    External,
    Handle,
    Kind,
    Load,
    Op,
    Pick,
    Record,
    Ref,
    Spread,
    Value,
    leaves,
)

_LIBRARY_TYPES = {*RANGES, *FUNCTORS, "Kernel", "kernel", "EnqueueArgs", "Buffer", "string", "vector", "pair", "array"}
_MAX_CALLEES = 16


class Machine(Attributes):
    def called(self, node: Node) -> Value:
        callee = node[1]
        if callee[0] in ("field", "arrow"):
            return self._method_call(node)
        if callee[0] == "name" and not callee[2] and self._is_own_method(callee[1]):
            method = ("arrow", ("this",), Field(callee[1], self.frame.unit), node[4], callee[3])
            return self._method_call((node[0], method, *node[2:]))
        is_launcher = callee[0] == "name" and callee[1].startswith("clEnqueue")
        value = External(callee[1], node[4]) if is_launcher else self.evaluate(callee)
        arguments, keywords = self._operands(node)
        name = callee[1].partition("#")[0] if callee[0] in ("name", "local") else ""
        if callee[0] == "deref" and callee[1][0] in ("name", "local"):
            name, value = callee[1][1].partition("#")[0], self.evaluate(callee[1])
        place = self.place(callee) if callee[0] in ("name", "local") and type(value) in (Record, Load) else None
        return self._apply(value, place, name, arguments, keywords, node) if self.alive else UNSET

    def operator(self, name: str, place: Value, operand: Value | None, at: At | None) -> Value | None:
        if type(place) is not Ref or not self.index.files_with("setter" if self._is_python else "operator"):
            return None
        if not self._is_python and type(self.read(place) if place.path else self.memory.get(place.cell)) is not Record:
            return None
        kind = self.kind_at(place)
        found = kind.definition.find(name) if kind and kind.definition and kind.type.form != "[]" else ()
        functions = functions_among(found)
        arguments = [Argument(operand)] if operand else []
        return self.invoke(functions, place, arguments, at or self.frame.function.at) if functions else None

    def cast(self, argument: Argument, type: Type) -> Value:
        value, place = argument
        if not isinstance(value, Record | Load) or self._is_python or not self.index.files_with("operator"):
            return value
        place = place or self.allocate(value)
        kind = self.kind_at(place)
        found = kind.definition.find(CONVERSION) if kind and kind.definition and kind.type.form in ("", "&") else ()
        for function in functions_among(found):
            result = function.result
            if (result.name, result.form == "*") == (type.name, type.form == "*"):
                return self.plain(self.invoke([function], place, (), function.at))
        return value

    def _is_own_method(self, name: str) -> bool:
        owner = self.frame.owner
        if not owner or not self.frame.this or self._is_python or name == owner.name:
            return False
        return any(known.declares(name) for known in owner.lineage)

    def _operands(self, node: Node) -> tuple[list[Argument], dict[str, Value]]:
        return self.arguments(node[2]), {name: self.evaluate(value) for name, value in node[3]}

    def _each(self, value: Value, work: Callable[[Value], Value]) -> Value:
        """Runs `work` for each value that a choice may give."""
        if type(value) is Choice:
            return self.branch(value.test, lambda: self._each(value.yes, work), lambda: self._each(value.no, work))
        if type(value) is Pick:
            if not value.items:
                return self._each(value.other, work)
            (key, item), *rest = value.items.items()
            if not rest and value.other is UNSET:
                return self._each(item, work)
            others = Pick(value.index, dict(rest), value.other)
            return self._each(Choice(Op("==", (value.index, Const(key))), item, others), work)
        return work(value)

    def _apply(
        self,
        callee: Value,
        place: Value | None,
        name: str,
        arguments: Sequence[Argument],
        keywords: Mapping[str, Value],
        node: Node,
    ) -> Value:
        at, values = node[4], [argument.value for argument in arguments]
        options = leaves(callee)
        self.handed.pop(callee, None)
        if len(options) > 1 and any(type(option) in (Closure, Kind) for option in options):
            if len(options) <= _MAX_CALLEES:
                return self._each(callee, lambda one: self._apply(one, None, name, arguments, keywords, node))
            self.missed.update(f.name for option in options if type(option) is Closure for f in option.functions)
        if type(callee) is Closure:
            if not callee.frame and (made := self.kernel_by_name(name, UNSET, values, at)) and self._is_python:
                return made
            functions, this, bound = callee.functions, callee.this, callee.bound
            if self._is_python and this is None and functions[0].owner and not functions[0].is_static and arguments:
                this, arguments = self.target(values[0]), arguments[1:]
            return self.invoke(functions, this, arguments, at, keywords, bound, callee.frame, node[6])
        if type(callee) is Kind:
            return self.construct(callee, arguments, at, keywords)
        if type(callee) is External:
            return self._external_call(callee, arguments, keywords, node)
        this = self.target(callee) if self._is_python else place or self.allocate(callee)
        kind = self.kind_at(this)
        found = (
            kind.definition.find("__call__" if self._is_python else "operator()") if kind and kind.definition else ()
        )
        if functions := functions_among(found):
            return self.invoke(functions, this, arguments, at, keywords)
        if self._is_python:
            if values and type(values[-1]) is Spread:
                values += values[-1:] * 2
            if len(values) >= 3 and (node[7] or any(type(option) is Handle for option in options)):
                return self.kernel_call(callee, values, keywords, node)
        elif not arguments and (not kind or kind.type.name != "function"):
            return callee  # The C++ bindings give the C handle this way.
        elif result := self.functor(callee, arguments, node) or self.api(name, arguments, node):
            return result
        self.skip(frozenset({"*"}))
        return self.unmodelled(name, arguments, at, node[5])

    @property
    def _is_python(self) -> bool:
        return self.frame.unit.is_python

    def _external_call(
        self, callee: External, arguments: Sequence[Argument], keywords: Mapping[str, Value], node: Node
    ) -> Value:
        at, name, values = node[4], callee.name.rpartition(".")[2], [argument.value for argument in arguments]
        if self._is_python:
            for value in values if name in ("super", "isinstance", "issubclass") else ():
                self.handed.pop(value, None)
            if name == "super" and self.frame.owner:
                return Kind(Type("super"), self.frame.owner)
            if name in ("getattr", "setattr") and (result := self.by_name(name, values, node)):
                return result
            result = self.pyopencl(callee.name, values, keywords, node) or self.kernel_by_name(name, UNSET, values, at)
            result = result or self.builtin(name, values, keywords, at)
        elif name in _LIBRARY_TYPES:
            result = self.construct(Kind(Type(name)), arguments, at)
        else:
            result = self.functor(callee, arguments, node) or self.api(name, arguments, node)
        result = result or self.function(name, arguments, at, callee.bound)
        return result or self.unmodelled(name, [*arguments, *map(Argument, keywords.values())], at, node[5])

    def _method_call(self, node: Node) -> Value:
        form, base, name = node[1][:3]
        holder = self.pointer(base) if form == "arrow" else UNSET
        this = self.target(holder) if form == "arrow" else self.object(base)
        arguments, keywords = self._operands(node)
        if not self.alive:
            return UNSET
        if not self._is_python and name in self.index.launchers.names and (result := self.api(name, arguments, node)):
            return result
        objects = leaves(holder if self._is_python else this)
        if 1 < len(objects) <= _MAX_CALLEES and any((kind := self.kind_at(o)) and kind.definition for o in objects):
            chosen = holder if self._is_python else this
            return self._each(chosen, lambda one: self._method(one, arguments, keywords, node))
        return self._method(holder if self._is_python else this, arguments, keywords, node)

    def _method(self, this: Value, arguments: Sequence[Argument], keywords: Mapping[str, Value], node: Node) -> Value:
        if self._is_python:
            return self._python_method(this, arguments, keywords, node)
        if is_nowhere(this):
            return UNSET
        name, at = node[1][2], node[4]
        bound = [self.evaluate(argument) for argument in node[1][4]]
        kind = self.kind_at(this)
        if kind and not kind.definition and node[1][0] == "arrow":
            inner = types.element(types.Declared(kind.type, None, self.frame.unit))
            kind = inner and Kind(inner.type, inner.definition)
        found = kind.definition.find(name) if kind and kind.definition else ()
        if not found:
            result = self.binding(this, name, arguments, node) or self.method(this, name, arguments, at, keywords)
            if result and (kind or name not in MUTATORS or not self.frame.unit.members(name)):
                self.missed.update([] if kind else [name])  # The object may be one of the project's.
                return result
            is_library = kind and (kind.type.library or kind.definition)
            found = () if is_library else self.frame.unit.members(name)
        functions = functions_among(found)
        if functions:
            return self.invoke(self.overrides(functions, this), this, arguments, at, keywords, bound, None, node[6])
        if kind and kind.definition and name not in [item.name for item in found if isinstance(item, Variable)]:
            heirs = (item for heir in self.index.references.heirs(kind.definition) for item in heir.own(name))
            if functions := functions_among(heirs):
                return self.invoke(functions, this, arguments, at, keywords, bound, None, node[6])
        if any(isinstance(item, Variable) for item in found):
            place = self.step(this, name)
            return self._apply(self.value(place), place, name, arguments, keywords, node)
        self.missed.add(name)
        result = self.functor(self.value(self.step(this, name)), arguments, node) or self.api(name, arguments, node)
        return result or self.unmodelled(name, arguments, at, node[5], self.frozen(self.read(this)))

    def _python_method(
        self, holder: Value, arguments: Sequence[Argument], keywords: Mapping[str, Value], node: Node
    ) -> Value:
        name, at, values = node[1][2], node[4], [argument.value for argument in arguments]
        if made := self.kernel_by_name(name, holder, values, at):
            return made
        this = self.target(holder)
        kind = holder if type(holder) is Kind else self.kind_at(this)
        is_known = type(holder) is External or (kind and kind.definition)
        if not is_known and not node[7] and (result := self.method(holder, name, arguments, at, keywords)):
            self.missed.update(
                [] if type(holder) in (Ref, Const) else [name]
            )  # It may be one of the project's objects.
            return result
        if not is_known and name not in self.index.kernels:
            if functions := functions_among(self.frame.unit.members(name)):
                return self.invoke(functions, this, arguments, at, keywords, (), None, node[6] or len(functions) > 1)
            if not node[7] and not self.frame.unit.sets(name):
                return self.unmodelled(name, [*arguments, *map(Argument, keywords.values())], at, node[5], holder)
        callee = self.attribute_of(holder, name, node[1])
        return self._apply(callee, None, name, arguments, keywords, node)
