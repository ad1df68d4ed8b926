"""Runs the statements that give a variable, a member or a result its first value."""

from abc import abstractmethod

from clspec.host.form import At, Node, Type
from clspec.host.run.assignments import Assignments
from clspec.host.run.expressions import PLACES
from clspec.host.run.records import pointee
from clspec.host.scalars import as_number
from clspec.host.values import (
    GLOBALS,
    UNSET,
    Alias,
    Cell,
    Const,
    Ref,
    Unknown,
    Value,
)


class Declarations(Assignments):
    @abstractmethod
    def converted(self, value: Value, type: Type, at: At | None) -> Value:
        """The value as it initializes a variable of the type."""

    def bind(self, slot: str, type: Type, value: Value, at: At | None) -> None:
        frame = self.frame
        cell = frame.own.get(slot)
        if cell is None:
            cell = frame.slots[slot] = frame.own[slot] = Cell(slot.partition("#")[0], at, type, frame.unit)
        if at and isinstance(value, Const):
            value = value.through(at)
        elif isinstance(value, Unknown) and type.name and type.name != "auto" and not pointee(value).type:
            pointee(value).type, pointee(value).unit = type, frame.unit
        self.memory[cell] = value

    def _declare(self, node: Node) -> None:
        _, slot, type, value, arguments, at = node
        if type.form == "&" and (source := value or (arguments and arguments[0])):
            self.bind(slot, type, self.reference(source, type, at), at)
        else:
            self.bind(slot, type, self.create(type, value, arguments, at), at)

    def reference(self, node: Node, type: Type, at: At | None) -> Value:
        """The place that a reference to the expression is bound to."""
        if node[0] in PLACES or node[0] == "cond":
            return self.object(node)
        value, place = self.located(node)
        return place or self.allocate(self.converted(value, type._replace(form=""), at))

    def _static(self, node: Node) -> None:
        _, slot, variable, value, arguments, at = node
        place = Ref(GLOBALS, (variable.field,))
        if value or arguments or self.kind(variable.type).definition:
            self._note(place, self.create(variable.type, value, arguments, at), at, False)
        self.bind(slot, Type(form="&"), place, None)

    def _initialize(self, node: Node) -> None:
        _, variable, arguments, at = node
        place = self.step(self.frame.this or UNSET, variable.field) if variable.is_member else None
        outer, self.frame.unit = self.frame.unit, self.frame.unit if arguments is not None else variable.unit
        if variable.type.form == "&" and (source := arguments[0] if arguments else variable.initial):
            bound = self.reference(source, variable.type, at)
            is_fixed = variable.type.const and isinstance(bound, Ref) and bound.cell.is_shared
            value = self.read(bound) if is_fixed else Alias(bound)
            self.aliased.add(variable.name)
        else:
            value = self.create(variable.type, None if arguments is not None else variable.initial, arguments, at)
        self.frame.unit = outer
        if value is not UNSET:
            self.write(place or Ref(GLOBALS, (variable.field,)), value, at)

    def _return(self, node: Node) -> None:
        if node[1]:
            result = self.frame.function.result
            if result.form == "&":
                value = self.reference(node[1], result, node[2])
            else:
                value = self.evaluate(node[1])
                value = self.converted(value, result, node[2]) if node[1][0] == "list" else as_number(value, result)
                value = value.through(node[2]) if type(value) is Const else value
            self.memory[self.frame.result] = value
        self.leave("return")
