"""The functions and classes of C and C++ files, parsed when they are first needed."""

import re
from collections.abc import Sequence
from functools import cached_property
from posixpath import dirname
from typing import TYPE_CHECKING

from tree_sitter import Node as Syntax

from clspec.ctext.brackets import closing
from clspec.host.budget import roughly
from clspec.host.c import statements
from clspec.host.c.declarations import parameter_list
from clspec.host.c.lowering import Lowering
from clspec.host.c.marks import marks_in, without_marks
from clspec.host.c.prepare import Prepared, prepare
from clspec.host.c.skim import Item, template_end
from clspec.host.c.syntax import child, parse, written_type
from clspec.host.c.text import cleaned, occurrences
from clspec.host.index import Question
from clspec.host.memo import body_read
from clspec.host.nodes import (
    TRUE,
    Block,
    Expression,
    If,
    Opaque,
    Statement,
    Type,
    any_of,
)
from clspec.host.symbols import (
    CONVERSION,
    Class,
    Definition,
    Function,
    Meaning,
    Parameter,
    Variable,
    checksum,
    functions_among,
)

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

_FIXTURE = re.compile(r"TEST_[FP]\s*\(\s*(\w+)")  # GoogleTest makes the body a method.
_BASE = re.compile(r"(?:(\w+)\s*::\s*)?(\w++)\s*(?:<[^{]*?>\s*)?(?:,|$|(?=:?\s*\b\w))")
_ACCESS = ("public", "protected", "private", "virtual")
_WEAK = re.compile(r"(?i)weak_*\b|selectany")


def _template(unit: "CUnit", item: Item) -> list[Parameter]:
    end = template_end(unit.code, item.start, item.body)
    if end == item.start:
        return []
    head = cleaned(unit.directives.text[item.start : end])
    root = parse(head[head.rfind("template") :] + " void f();")
    found = statements.parameters(unit.lowering(item.start), child(root.children[0], "parameters"))
    chosen = Opaque("a default that the build chooses", at := (unit.name, unit.directives.number(item.start)))
    if "#" in unit.directives.masked[item.start : end]:
        return [one._replace(default=one.default and any_of([one.default, chosen], at)) for one in found]
    return found


class CFunction(Function):
    unit: "CUnit"

    def __init__(self, unit: "CUnit", item: Item) -> None:
        self.unit, self.item, self.name, self.scope = unit, item, item.name, item.scope
        self.at = (unit.name, unit.directives.number(item.named_at))
        self.last_line = unit.directives.number(item.end)
        self.size = item.end - item.body
        self.is_constructor = item.name == (item.owner.name if item.owner else item.scope)
        self._head = unit.code[template_end(unit.code, item.start, item.named_at) : item.named_at]
        self.is_static = "static" in self._head
        self.is_weak = bool(_WEAK.search(self._head))
        self._assigns: dict[tuple[str, bool], bool] = {}

    @cached_property
    def owner(self) -> Class | None:
        if self.item.owner:
            return self.unit.class_of(self.item.owner)
        if fixture := _FIXTURE.match(self.unit.code, self.item.named_at):
            return self.unit.resolve(Type(fixture[1]))[1]
        if not self._head.rstrip().endswith("::"):
            return None
        classes = [found for found in self.unit.find(self.scope) if isinstance(found, CClass)]
        written = "".join(self._head[self._head.rfind(self.scope) :].split()).removesuffix("::")
        return next((found for found in classes if found.head.endswith(written)), classes[0] if classes else None)

    @cached_property
    def is_const(self) -> bool:  # type: ignore[override]
        return "const" in self.unit.code[closing(self.unit.code, self.item.opening) : self.item.body][:16]

    @cached_property
    def is_virtual(self) -> bool:  # type: ignore[override]
        return bool(self.owner) and any(
            isinstance(known, CClass) and known.says_virtual(self.name)
            for known in self.owner.lineage  # type: ignore[union-attr]
        )

    @cached_property
    def converts(self) -> bool:  # type: ignore[override]
        if not isinstance(self.owner, CClass) or not self.is_constructor or not self.parameters:
            return False
        return self.parameters[0].type.name != self.name and not self.owner.is_explicit

    def takes_copy(self, name: str) -> bool:
        head = self.unit.code[self.item.opening : self.item.body]
        types = (one.type for one in self.parameters) if occurrences(head, name) else ()
        return any(one.name == name and (not one.form or (one.form == "&" and one.const)) for one in types)

    @property
    def is_internal(self) -> bool:
        if self.owner or self.name.lower().endswith("main") or not self.name.isidentifier():
            return self.is_static and not self.owner
        if self.is_static or len(self.unit.index.files_with(self.name)) > 1:
            return self.is_static
        beside = [name for name in self.unit.index.files_with("main") if dirname(name) == dirname(self.unit.name)]
        return any(unit.functions("main") for unit in self.unit.index.units_of(beside, "c"))

    @cached_property
    def result(self) -> Type:
        if self.name == CONVERSION:
            return written_type(self.unit.code[self.item.named_at + len("operator") : self.item.opening])
        return Type() if self.is_constructor else written_type(self._head)

    @cached_property
    def template(self) -> Sequence[Parameter]:  # type: ignore[override]
        inherited = {parameter.name for parameter in self.owner.template} if self.owner else set()
        return [parameter for parameter in _template(self.unit, self.item) if parameter.name not in inherited]

    def _lowerer(self) -> Lowering:
        lowerer = self.unit.lowering(self.item.opening)
        lowerer.function = self
        for parameter in (*(self.owner.template if self.owner else ()), *self.template):
            lowerer.declare(parameter.name, parameter.type)
        return lowerer

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        opening = self.item.opening
        text = prepare(self.unit, opening, closing(self.unit.code, opening)).versions[0].text
        return statements.parameters(self._lowerer(), parameter_list(parse(f"void f{text}{{}}")))

    def may_assign(self, name: str, is_array: bool = False) -> bool:
        unit, item = self.unit, self.item
        unit.index.memo.read(body_read(unit.name, self.name))
        if (name, is_array) not in self._assigns:
            code, mentions = unit.bare[item.opening : item.end], unit.mentions
            self._assigns[name, is_array] = found = any(
                mentions.writes(code, at, name, is_array) or mentions.is_lent(self, code, 0, at)
                for at in occurrences(code, name)[1:]
            )
            self._note(found, name, is_array)
        return self._assigns[name, is_array]

    @property
    def _position(self) -> int:
        return self.unit.index.positions(self.unit.name, self.unit.directives, [self.item.named_at])[0]

    def _note(self, digest: int, variable: str = "", is_array: bool = False) -> None:
        """An edit to the text of a twin, or of generated code, is never within a body."""
        if not self.unit.variant:
            bodies = self.unit.index.digests_of(self.unit.name).bodies
            bodies[Question(self.name, self._position, variable, is_array)] = digest

    def digest(self, question: Question) -> int | None:
        """None if the question was about another function."""
        if question.position != self._position or self.unit.variant:
            return None
        if question.variable:
            return self.may_assign(question.variable, question.is_array)
        return self._digest(prepare(self.unit, self.item.opening, self.item.end, self.item.body))

    def _digest(self, prepared: Prepared) -> int:
        """Of all that a run takes from its text."""
        origins = self.unit.index.memo.codec.origins
        parts, own = [prepared[1:], roughly(self.size)], origins(self.unit.name)
        for text, test, lines in prepared.versions:
            marks = [origins(file)[line] for file, line in marks_in(text)]
            parts += [without_marks(text), test, marks, [own[line] for line in lines]]
        return checksum(*parts)

    def default(self, index: int) -> Expression | None:
        own = self.parameters[index].default
        declared = (listed[index].default for listed in (self._declared if self.is_virtual or not own else ()))
        found = [default for default in (own, *declared) if default]
        return any_of(found, self.at) if found else None

    @cached_property
    def _declared(self) -> list[Sequence[Parameter]]:
        """The parameters of its declarations, and of those that it overrides. They may hold default arguments."""
        owners = self.owner.lineage[: None if self.is_virtual else 1] if self.owner else []
        homes: list[tuple[CUnit, Class | None]] = [(one.unit, one) for one in owners if isinstance(one, CClass)]
        found = (
            listed
            for home, owner in homes or [(unit, None) for unit in self.unit.macros.included]
            for listed in home.prototypes(self, owner)
        )
        own = [parameter.type.name for parameter in self.parameters]
        return [listed for listed in found if [parameter.type.name for parameter in listed] == own]

    @cached_property
    def body(self) -> Block:
        item = self.item
        prepared = prepare(self.unit, item.opening, item.end, item.body)
        self.is_damaged = prepared.is_partial
        self.cost = prepared.cost
        self._note(self._digest(prepared))
        block: list[Statement] = []
        parsed = [(one, parse(("f::f" if self.is_constructor else "auto f") + one.text)) for one in prepared.versions]
        for version, root in reversed(
            [pair for pair in parsed if not pair[1].has_error] or parsed
        ):  # The others cannot be built.
            lowered = self._version(root, version.lines, prepared.tests)
            block = [If(version.test, lowered, block)] if block and version.test is not TRUE else lowered
        return block

    def _version(self, root: Syntax, lines: Sequence[int], tests: Sequence[Expression]) -> list[Statement]:
        lowerer = self._lowerer()
        lowerer.lines, lowerer.tests = lines, tests
        definition = root.children[0]
        body = definition.child_by_field_name("body") if definition.type == "function_definition" else None
        if body is None:
            self.is_damaged = True
            return []
        vars(self).setdefault("parameters", statements.parameters(lowerer, parameter_list(root)))
        block = [statements.initializers(lowerer, definition, self.at)] if self.is_constructor else []
        block += lowerer.statement(body)
        self.is_damaged |= lowerer.is_damaged or any(item.type != "expression_statement" for item in root.children[1:])
        return block


class CClass(Class):
    unit: "CUnit"

    def __init__(self, unit: "CUnit", item: Item) -> None:
        self.unit, self.item, self.name, self.scope = unit, item, item.name, item.scope
        self.at = (unit.name, unit.directives.number(item.body))
        self.enclosing = item.owner.name if item.owner else ""
        self.items = [one for one in unit.named[item.name] if one == item or unit.are_arms(one, item)]
        self._own: dict[str, Sequence[Definition]] = {}

    @cached_property
    def template(self) -> Sequence[Parameter]:  # type: ignore[override]
        return _template(self.unit, self.item)

    @cached_property
    def head(self) -> str:
        """Up to its bases, with no blanks. It ends in the arguments of a specialization."""
        return "".join(self.unit.code[self.item.start : self.item.body].removesuffix(self.item.text).split())

    @cached_property
    def _base_meanings(self) -> list[list[Meaning]]:
        written = dict.fromkeys(base for item in self.items for base in _BASE.findall(item.text.strip()))
        types = (Type(name, scope=scope or self.scope) for scope, name in written if name not in _ACCESS)
        return list(map(self.unit.meanings, types))

    @cached_property
    def bases(self) -> Sequence[Class]:
        return list({base: None for listed in self._base_meanings for _, base in listed if base and base is not self})

    @cached_property
    def has_rival_bases(self) -> bool:  # type: ignore[override]
        is_chosen = self.items[1:] or "#" in self.unit.directives.masked[self.item.start : self.item.body]
        return bool(is_chosen) or any(listed[1:] for listed in self._base_meanings)

    def _named(self, name: str) -> list[Item]:
        return [item for item in self.unit.named.get(name, ()) if item.owner in self.items]

    @cached_property
    def _chosen(self) -> list[range]:
        """The offsets of each `#if` inside it."""
        unit, body, end = self.unit, self.item.body, self.item.end
        inside = (group for group in unit.directives.groups if body < group[0].line.start < end)
        chosen = (group for group in inside if unit.macros.test(unit, group[0]) is not TRUE)
        return [range(group[0].line.start, group[-1].closer.end) for group in chosen]

    def is_optional(self, name: str) -> bool:
        return len(self.items) > 1 or any(item.end in span for span in self._chosen for item in self._named(name))

    def _fields(self, marks: str) -> list[Variable]:
        """Of the declarations that hold one of the characters."""
        code, pattern = self.unit.code, re.compile(f"[{marks}]")
        inside = (item for arm in self.items for item in self.unit.items_of(arm))
        items = (item for item in inside if item.kind == "declaration" and not self.unit.is_prototype(item))
        found = (
            one for item in items if pattern.search(code, item.start, item.end) for _, one in self.unit.declared(item)
        )
        return [definition for definition in found if isinstance(definition, Variable) and definition.is_member]

    @cached_property
    def fields(self) -> Sequence[Variable]:
        return self._fields(";")

    @cached_property
    def initialized(self) -> Sequence[Variable]:
        return [field for field in self._fields("={") if field.initial]

    @cached_property
    def constructors(self) -> Sequence[Function]:
        return functions_among(self.own(self.name))

    def declares(self, name: str) -> bool:
        return bool(self._named(name))

    @cached_property
    def is_explicit(self) -> bool:
        """Whether all its constructors are."""
        return all("explicit" in self.unit.code[one.start : one.body or one.end] for one in self._named(self.name))

    def says_virtual(self, name: str) -> bool:
        items = self._named(name)
        return any(re.search(r"\b(?:virtual|override)\b", self.unit.code[i.start : i.body or i.end]) for i in items)

    def own(self, name: str) -> Sequence[Definition]:
        if name not in self._own:
            items = self._named(name)
            found = self.unit.defined(name, items)
            is_specialized = (
                self.template and items and any(not one.owner for one in self.unit.named[name] if one != self.item)
            )
            if (is_specialized or any(item.kind == "declaration" for item in items)) and not any(
                isinstance(f, Type) for f in found
            ):
                found = self._outside(name, found)
            self._own[name] = found
            versions = [item for item in self.unit.find(self.name) if isinstance(item, CClass)] if self.template else []
            if self in versions[:1]:  # Any specialization may be meant.
                found += [item for other in versions[1:] for item in other.own(name)]
        return self._own[name]

    def _outside(self, name: str, inside: list[Definition]) -> list[Definition]:
        """With the methods and static members that are defined outside the class."""
        variable = next((found for found in inside if isinstance(found, Variable)), None)
        if variable and (variable.is_member or variable.initial):
            return inside
        count = len(inside)
        for group in self.unit.index.definers(name, self.unit.name, self.name):
            self._add_outside(name, group, inside, variable)
            if len(inside) > count or (variable and variable.initial):
                break
        return inside

    def _add_outside(
        self, name: str, units: list["CUnit"], inside: list[Definition], variable: Variable | None
    ) -> None:
        for unit in units:
            if name not in unit.named or self not in unit.find(self.name):
                continue
            for found in unit.defined(name, [item for item in unit.named.get(name, ()) if not item.owner]):
                if isinstance(found, Function) and found.owner is self:
                    inside.append(found)
                elif variable and isinstance(found, Variable) and found.scope == self.name:
                    earlier = variable.initial if variable.unit is found.unit else None  # in another arm of an `#if`
                    values = [value for value in (earlier, found.initial) if value]
                    variable.initial = any_of(values, found.at) if values else None
                    variable.unit, variable.cost = found.unit, found.cost
