"""The functions and classes of a Python file."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from clspec.host.budget import BYTES_A_STEP
from clspec.host.nodes import (
    Block,
    Declare,
    Expression,
    ModuleName,
    Name,
    Opaque,
    This,
    Type,
    any_of,
    library_call,
)
from clspec.host.python import statements
from clspec.host.python.lowering import Lowering, alternatives
from clspec.host.python.syntax import Definer, last_name, own_nodes, walked
from clspec.host.symbols import Class, Definition, Function, Parameter, Variable, functions_among, module_name

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

_LINE_SIZE = 40  # stands for the length of a line, so that sizes compare with those of C functions
_DYNAMIC = re.compile(r"self\.__dict__(?:\.update|\s*=)|vars\(self\)\.update|setattr\((?:self|cls),\s*\w")
_INERT_BASE = re.compile(
    r"object|ABC|Generic|Protocol|NamedTuple|namedtuple|TypedDict|\w*Enum|TestCase|Program|dict|list"
)
_PLAIN_CALLS = {"tuple", "list", "dict", "range", "int", "min", "max", "len"}


def is_literal(node: ast.AST) -> bool:
    """It makes no object that a method could change."""
    calls = (found for found in walked(node) if isinstance(found, ast.Call | ast.Lambda))
    return all(last_name(call) in _PLAIN_CALLS for call in calls)


def _is_self(node: ast.AST) -> bool:
    return type(node) is ast.Name and node.id == "self"


def assignments(body: Iterable[ast.AST]) -> Iterator[tuple[str, ast.Assign | ast.AnnAssign]]:
    """The statements among these that assign or annotate one name."""
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if len(targets) == 1 and isinstance(targets[0], ast.Name):
                yield targets[0].id, node


def looked_up(lineage: Sequence[Class], name: str) -> list[Definition]:
    """In the first class that has it, and in any other version of that class."""
    having = [known for known in lineage if known.own(name)]
    versions = (known for known in having if known.name == having[0].name and known not in having[0].lineage[1:])
    return [item for known in versions for item in known.own(name)]


class Module(Function):
    """The code that runs when a file is imported."""

    unit: "PythonUnit"

    def __init__(self, unit: "PythonUnit") -> None:
        self.unit, self.name, self.at, self.last_line = unit, module_name(unit.name), (unit.name, 1), 1 << 30
        self.is_setup = True

    @cached_property
    def body(self) -> Block:
        return Lowering(self.unit).block(self.unit.tree.body)


class PythonFunction(Function):
    unit: "PythonUnit"

    def __init__(self, unit: "PythonUnit", node: Definer, owner: Class | None) -> None:
        self.unit, self.node, self.owner = unit, node, owner
        self.at, self.last_line = (unit.name, node.lineno), node.end_lineno or node.lineno
        first = node.body[min(len(node.body) - 1, ast.get_docstring(node, False) is not None)]
        self.size = (self.last_line - first.lineno + 1) * _LINE_SIZE
        self._decorators = {last_name(decorator) for decorator in node.decorator_list}
        self.is_constructor = bool(owner) and node.name == "__init__"
        self.name = owner.name if owner and self.is_constructor else node.name
        self.is_static = bool(self._decorators & {"staticmethod", "classmethod"})
        self.is_property = bool(self._decorators & {"property", "cached_property"})
        self.key = node.name + "=" * ("setter" in self._decorators) + "-" * ("deleter" in self._decorators)
        self.is_virtual = bool(owner) and not self.is_constructor

    @cached_property
    def _listed(self) -> list[Parameter]:
        return statements.parameters(Lowering(self.unit), self.node.args, self.changed_names)

    @cached_property
    def changed_names(self) -> set[str]:
        """The parameters whose collections it changes."""
        vars(self)["changed_names"] = set()  # for a recursive call
        given = {node.arg for node in self.nodes if type(node) is ast.arg}
        return given.intersection(found.id for found in self.unit.changed(self.nodes) if type(found) is ast.Name)

    @cached_property
    def text(self) -> str:
        return "\n".join(map(self.unit.line, range(self.at[1], self.last_line + 1)))

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return walked(self.node)

    @cached_property
    def is_wrapped(self) -> bool:  # type: ignore[override]
        if isinstance(self.owner, PythonClass):
            is_rebound = any(last_name(a.value or a) == self.name for _, a in assignments(self.owner.node.body))
        else:
            is_rebound = self.unit.assigns(self.name)
        is_suspended = "contextmanager" in self._decorators
        return is_rebound or is_suspended or any(map(self.unit.is_own_decorator, self.node.decorator_list))

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        return self._listed[bool(self.owner) and "staticmethod" not in self._decorators :]

    @cached_property
    def body(self) -> Block:
        self.cost = self.size // BYTES_A_STEP
        block = statements.function_body(Lowering(self.unit), self.node.args, self.node.body)
        if len(self.parameters) < len(self._listed):
            first: Expression = library_call("type", [This()], self.at) if self.is_static else This()
            block.insert(0, Declare(self._listed[0].name, self.at, first))
        return block


class PythonClass(Class):
    unit: "PythonUnit"

    def __init__(self, unit: "PythonUnit", node: ast.ClassDef) -> None:
        self.unit, self.node, self.name, self.at = unit, node, node.name, (unit.name, node.lineno)
        self.methods = [PythonFunction(unit, item, self) for item in own_nodes(node.body) if isinstance(item, Definer)]

    @cached_property
    def bases(self) -> Sequence[Class]:
        nodes = (node for base in self.node.bases for node in alternatives(Lowering(self.unit).lower(base)))
        named = [
            (node.scope.unit, node.text) for node in nodes if type(node) is Name and type(node.scope) is ModuleName
        ]
        return [found for unit, name in named for found in unit.find(name) if isinstance(found, Class)]

    @cached_property
    def has_library_base(self) -> bool:  # type: ignore[override]
        own = {known.name for known in self.lineage}
        written = (base for known in self.lineage if isinstance(known, PythonClass) for base in known.node.bases)
        return any(last_name(base) not in own and not _INERT_BASE.fullmatch(last_name(base)) for base in written)

    @cached_property
    def is_dynamic(self) -> bool:  # type: ignore[override]
        """A library's base may fill the fields from outside, as those for settings do."""
        text = "\n".join(map(self.unit.line, range(self.node.lineno, (self.node.end_lineno or 0) + 1)))
        has_fields = any(type(node) is ast.AnnAssign for node in self.node.body) and "__init__" not in text
        is_set = _DYNAMIC.search(text) or self.unit.index.files_with(f".*{self.name}")
        return bool(is_set or (has_fields and self.has_library_base))

    @cached_property
    def lineage(self) -> list[Class]:
        """In Python's order of lookup: depth first, and a class after all that derive from it."""

        def visit(known: Class) -> None:
            seen.add(known)
            for base in reversed(known.bases):
                if base not in seen:
                    visit(base)
            found.insert(0, known)

        found, seen = list[Class](), set[Class]()
        visit(self)
        return found

    @cached_property
    def fields(self) -> Sequence[Variable]:
        lowerer, found, nodes = Lowering(self.unit), [], list(own_nodes(self.node.body))
        stores = Counter(node.id for node in nodes if type(node) is ast.Name and type(node.ctx) is ast.Store)
        assigned = list(assignments(nodes))
        for name, node in dict(assigned).items():
            at, initial = lowerer.at(node), lowerer.optional(node.value)
            if stores[name] > 1 or node not in self.node.body or (initial and self._is_reassigned(name)):
                values = (lowerer.lower(one.value) for other, one in assigned if other == name and one.value)
                initial = any_of([*values, Opaque(f"`{self.name}.{name}`, which other code sets", at)], at)
            found.append(Variable(name, self.unit, at, Type(), initial, self, True))
        return found

    def _is_reassigned(self, name: str) -> bool:
        """Whether code sets the attribute on the class itself."""
        index = self.unit.index
        holders = [other for other in index.files_with(self.name) if other in index.files_with(name)]
        pattern = re.compile(rf"\.{name}\s*[-+*/]*=(?!=)")
        texts = (index.read(other) for other in holders)
        owners = (self.name, "cls", "__class__", "type(self)")
        return any(text.endswith(owners, 0, match.start()) for text in texts for match in pattern.finditer(text))

    @cached_property
    def constructors(self) -> Sequence[Function]:
        return functions_among(self.find("__init__"))

    @cached_property
    def _own(self) -> dict[str, Sequence[Definition]]:
        made: dict[str, list[ast.AST]] = {}
        for method in self.methods:
            for node in method.nodes:
                for target in node.targets if isinstance(node, ast.Assign) else [node]:
                    if type(target) is ast.Attribute and type(target.ctx) is ast.Store and _is_self(target.value):
                        made.setdefault(target.attr, []).append(node)
        found: dict[str, Sequence[Definition]] = {}
        for name, nodes in made.items():
            calls = [node.value for node in nodes if isinstance(node, ast.Assign)]
            kinds = {last_name(call) for call in calls if isinstance(call, ast.Call)}
            declared = Type(kinds.pop(), form="*") if len(kinds) == 1 else Type()
            found[name] = [Variable(name, self.unit, Lowering(self.unit).at(nodes[0]), declared, None, self, True)]
        found |= {field.name: [field] for field in self.fields}
        for key in dict.fromkeys(method.key for method in self.methods):
            methods = [method for method in self.methods if method.key == key]
            is_replaced = key in made and not any(method.key == key + "=" for method in self.methods)
            found[key] = [*methods, *(found[key] if is_replaced else ())]
        return found

    def own(self, name: str) -> Sequence[Definition]:
        return self._own.get(name, ())

    def find(self, name: str) -> Sequence[Definition]:
        return looked_up(self.lineage, name)
