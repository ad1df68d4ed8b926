"""Stores values: plainly, with an operator, or as a whole struct."""

from abc import abstractmethod

from clspec.host.form import At, Node
from clspec.host.run import types
from clspec.host.run.expressions import Expressions
from clspec.host.values import (
    Character,
    Choice,
    Const,
    Load,
    Record,
    Ref,
    Unknown,
    Value,
    among,
    leaves,
    names,
)


class Assignments(Expressions):
    def _assign(self, node: Node) -> Value:
        value = self.evaluate(node[2])
        target = node[1]
        if target[0] == "arrow" and self.frame.unit.is_python:
            holder = self.target(self.evaluate(target[1]))
            if self.operator(target[2] + "=", holder, value, node[3]):
                return value
            place = self.step(holder, target[2])
        else:
            place = self.place(target)
        if type(place) is Ref and not self.frame.unit.is_python:
            if self.operator("operator=", place, value, node[3]):
                return value
            value = self.reshaped(value, place, node[3])
            if target[0] == "index" and type(value) is Const and type(value.value) is Character:
                self.spoil(self.place(target[1]), Unknown("a text whose characters are set"), node[3], False)
        self.write(place, value, node[3])
        if type(value) in (Record, Load, Choice) and not self.frame.unit.is_python:
            self._copy_members(place, value, node[3])
        return value

    def _copy_members(self, place: Value, value: Value, at: At) -> None:
        """A shared struct may have other names, and these find its members by theirs."""
        for leaf in leaves(place):
            if type(leaf) is not Ref or not leaf.cell.is_shared:
                continue
            found = types.walk(leaf.cell, leaf.path)[1]
            if found and found.definition and (found.type.form in ("", "&") or not names(leaf.path)):
                for member in found.definition.fields if not found.definition.constructors else ():
                    part = self.step(leaf, member.field)
                    new = self.part(value, member.field)
                    self.write(part, new if leaf is place else among([new, self.read(part)]), at)

    @abstractmethod
    def reshaped(self, value: Value, place: Ref, at: At | None) -> Value:
        """A braced list or a number as the type of the place that it is assigned to."""

    def _update(self, node: Node) -> Value:
        _, target, symbol, operand, at, yields_old = node
        value = self.evaluate(operand)
        place = self.place(target)
        old = self.value(place)
        if type(old) is Record and (result := self.operator(f"operator{symbol}=", place, value, at)):
            return self.plain(result)
        new = self.accumulate(place, symbol, value, at)
        if self.frame.unit.is_python and type(old) is Ref and symbol == "+":  # A list changes in place.
            self.write(self.container(old), self.read(self.container(new)), at)
            return old
        new = self.reshaped(new, place, at) if type(place) is Ref and not self.frame.unit.is_python else new
        self.write(place, new, at)
        return old if yields_old else new
