"""What an attribute of a Python object is, and which methods a name may mean."""

import re
from collections.abc import Sequence

from clspec.host.form import At, Class, Definition, Field, Function, Node, Variable, functions_among
from clspec.host.run.calls import Calls
from clspec.host.run.records import spread
from clspec.host.values import (
    UNSET,
    Closure,
    Const,
    External,
    Handle,
    Kind,
    Load,
    Record,
    Unknown,
    Value,
    among,
    leaves,
    names,
)

_PROGRAM = re.compile(r"(?i)pro?g")


class Attributes(Calls):
    def by_name(self, name: str, values: Sequence[Value], node: Node) -> Value | None:
        """`getattr` and `setattr` with a known name."""
        key = values[1] if len(values) > 1 else None
        if type(key) is not Const or not isinstance(key.value, str):
            return None
        field = Field(key.value, self.frame.unit)
        if name == "setattr" and len(values) == 3:
            self.write(self.step(self.target(values[0]), field), values[2], node[4])
            return UNSET
        found = self.attribute_of(values[0], field, node)
        return among([found, *values[2:]]) if isinstance(found, Load | Unknown) else found

    def _with(self, node: Node) -> Value:
        manager = self.evaluate(node[1])
        this = self.target(manager)
        kind = self.kind_at(this)
        found = kind.definition.find("__enter__") if kind and kind.definition else ()
        functions = functions_among(found)
        return self.invoke(functions, this, (), node[2]) if functions else manager

    def attribute(self, node: Node) -> Value:
        return self.attribute_of(self.evaluate(node[1]), node[2], node)

    def attribute_of(self, holder: Value, name: Field, node: Node) -> Value:
        """In Python: a field, a method, a property, or a program's kernel."""
        at = node[3] if node[0] == "arrow" else node[4]
        return spread(holder, lambda leaf: self._of(leaf, name, at))

    def _of(self, holder: Value, name: Field, at: At) -> Value:
        if type(holder) is External:
            return self.value(self.external(f"{holder.name}.{name}", at, ()))
        if type(holder) is Kind:
            self.handed.pop(holder, None)
            return self._of_class(holder, name, at)
        if type(holder) is Const and name == "value":  # A member of an enumeration stands as its value.
            return holder
        if name == "__dict__":
            self.change(holder, Unknown("an object whose `__dict__` is used", at, likely=UNSET))
        this = self.target(holder)
        kind = self.kind_at(this)
        definition = kind and kind.definition
        found = definition.find(name) if definition else ()
        value = self.value(self.step(this, name))
        if found and isinstance(first := found[0], Function) and type(value) is not Closure:
            if first.is_property:
                return self.invoke(self.overrides([first], this), this, (), at)
            return self.hand(Closure(self.overrides([first], this), this), first.name)
        if definition and any(isinstance(item, Variable) and item.initial for item in found):
            value = self._defaults(definition, name, value) if type(value) is Load else value
            value = self._default_of(found) if value is UNSET else value
        is_foreign = name in self.index.kernels and {type(leaf) for leaf in leaves(value)} <= {Load}
        is_program = type(holder) is Load and _PROGRAM.search("".join(names(holder.path)[-1:]) or holder.cell.name)
        if is_foreign and (is_program or not self.frame.unit.sets(name)):
            return Handle(Const(str(name), (at,)), holder, at)
        is_dynamic = definition and any(known.is_dynamic for known in definition.lineage)
        return among([value, Unknown(f"the attribute `{name}`", at)]) if value is UNSET or is_dynamic else value

    def _default_of(self, found: Sequence[Definition]) -> Value:
        return among(self.value(self.constant(item)) for item in found if isinstance(item, Variable) and item.initial)

    def _defaults(self, definition: Class, name: Field, load: Load) -> Value:
        """For an object of the class or of any derived from it: what the classes give, if no code sets it."""
        references = self.index.references
        found = [*definition.find(name), *(item for heir in references.heirs(definition) for item in heir.own(name))]
        if any(isinstance(item, Function) for item in found):
            return Unknown(f"`{name}`, which a derived class computes", definition.at, likely=load)
        is_fixed = all(isinstance(item, Variable) and item.initial and references.is_constant(item) for item in found)
        return self._default_of(found) if is_fixed else load

    def _of_class(self, kind: Kind, name: Field, at: At) -> Value:
        is_super = kind.type.name == "super"
        lineage = kind.definition.lineage[is_super:] if kind.definition else ()
        found = next(filter(None, (known.own(name) for known in lineage)), ())
        if found and isinstance(first := found[0], Function):
            this = self.frame.this if is_super else None
            if first.is_property and this:
                return self.invoke([first], this, (), at)
            return self.hand(Closure([first], this), first.name)
        value = self._default_of(found)
        return Unknown(f"the attribute `{name}`", at) if value is UNSET else value

    def overrides(self, functions: Sequence[Function], this: Value) -> Sequence[Function]:
        """With those of the derived classes, where the object's own class is not known."""
        owner = functions[0].owner
        if not owner or not functions[0].is_virtual or all(type(v) is Record for v in leaves(self.read(this))):
            return functions
        found = (item for heir in self.index.references.heirs(owner) for item in heir.own(functions[0].name))
        return [*functions, *functions_among(found)]
