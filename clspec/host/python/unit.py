"""One Python file: what its names mean, and where it uses them."""

import ast
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from clspec.ctext.lex import read_text
from clspec.host.index import Index
from clspec.host.memo import file_read
from clspec.host.nodes import Type
from clspec.host.python.aliases import changed, changed_under_other_names
from clspec.host.python.definitions import Module, PythonClass, PythonFunction, assignments, is_literal
from clspec.host.python.launches import Launches
from clspec.host.python.lowering import Lowering
from clspec.host.python.pieces import pieces
from clspec.host.python.syntax import (
    Definer,
    attribute_name,
    bound_names,
    is_own_class,
    last_name,
    option_name,
    own_nodes,
    set_by_keywords,
)
from clspec.host.symbols import (
    Class,
    Definition,
    Depth,
    Function,
    Piece,
    Site,
    Unit,
    Use,
    Variable,
    checksum,
)
from clspec.kernels.includes import nearest
from clspec.kernels.python import parse_python
from clspec.model import Diagnostic, Location, SourceFile

_IMPORT = re.compile(r"\n[ \t]*(?:from|import)\b(?:[^\n(]*\([^)]*|.*)|\A(?:from|import)\b.*")
_MAX_REEXPORTS = 8

Origin = tuple["PythonUnit | None", str]


class PythonUnit(Unit):
    language = "python"

    def __init__(self, file: SourceFile, index: Index) -> None:
        self.name, self.file, self.index = file.name, file, index
        self.text = read_text(file.path)
        self.module = Module(self)
        self._errors: list[Diagnostic] = []
        self._members: dict[str, Sequence[Function | Variable]] = {}
        self._mentioned: dict[Function, dict[tuple[str, bool], bool]] = {}
        self._origins: dict[tuple[str, int], list[Origin]] = {}
        self._variables: dict[str, Variable] = {}
        self.launches = Launches(self)

    def depth(self) -> Depth:
        return Depth.CODE if "tree" in vars(self) else Depth.DIRECTIVES

    def pieces(self, depth: Depth) -> Iterable[Piece]:
        yield Piece("frame", checksum(*sorted(self.imported_words)), 0, 0)
        if depth >= Depth.CODE:
            names = map(sorted, (*self.launches.handles, self._globals, self._before_star))
            facts = (*names, self._imports, [known.is_dynamic for known in self.classes])
            yield Piece("frame", checksum(*facts, bool(self._errors)), 0, 0)
            yield from pieces(self, self.tree.body, "")

    @cached_property
    def lines(self) -> list[str]:
        return re.split(r"\r\n?|\n", self.text)

    def line(self, number: int) -> str:
        return "".join(self.lines[number - 1 : number])

    def segment(self, node: ast.AST) -> str:
        """As much of its text as stands on its first line."""
        number, last = getattr(node, "lineno", 1), getattr(node, "end_lineno", 1)
        text = self.line(number)[getattr(node, "col_offset", 0) : node.end_col_offset if number == last else None]  # type: ignore[attr-defined]
        return text.encode("latin-1").decode(errors="replace") + "..." * (number != last)

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return parse_python(self.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            where = Location(self.name, getattr(error, "lineno", 0) or 0)
            message = f"its launches are not seen: {getattr(error, 'msg', error)}"
            self._errors.append(Diagnostic("python-unparsable", "warning", where, message))
            return ast.Module([], [])

    def problems(self) -> Iterable[Diagnostic]:
        units = self._visible if self.sites else [self]
        self.index.memo.read(*(file_read(unit.name) for unit in units[1:]))
        return [error for unit in units if not unit.tree.body for error in unit._errors]

    @cached_property
    def _top(self) -> list[ast.AST]:
        return list(own_nodes(self.tree.body))

    @cached_property
    def _defined(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = defaultdict(list)
        for node in self._top:
            if isinstance(node, Definer):
                found[node.name].append(PythonFunction(self, node, None))
            elif isinstance(node, ast.ClassDef):
                found[node.name].append(PythonClass(self, node))
        return dict(found)

    @cached_property
    def classes(self) -> list[PythonClass]:
        found = [known for listed in self._defined.values() for known in listed if isinstance(known, PythonClass)]
        for known in found:
            found += [PythonClass(self, node) for node in known.node.body if isinstance(node, ast.ClassDef)]
        return found

    @cached_property
    def _stores(self) -> Counter[str]:
        return Counter(node.id for node in self._top if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))

    @cached_property
    def _constants(self) -> dict[str, ast.expr]:
        values = {name: node.value for name, node in assignments(self.tree.body) if self._stores[name] == 1}
        return {name: value for name, value in values.items() if value and is_literal(value)}

    @cached_property
    def _imports(self) -> list[tuple[str, int, str]]:
        """Each imported name or `*`, with the level and the dotted name behind it."""
        found = []
        pending: list[ast.AST] = [self.tree]
        for node in pending:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    head = alias.name.partition(".")[0]
                    found.append((alias.asname or head, 0, alias.name if alias.asname else head))
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    dotted = f"{node.module or ''}.{alias.name}".strip(".*")
                    found.append((alias.asname or alias.name, node.level, dotted))
            else:
                pending += [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr)]
        return list(dict.fromkeys(found))

    @cached_property
    def dotted(self) -> dict[str, str]:
        return {alias: dotted for alias, _, dotted in self._imports}

    @cached_property
    def _before_star(self) -> set[str]:
        """The names that an `import *` may replace."""
        last = max((node.lineno for node in self._top if type(node) is ast.alias and node.name == "*"), default=0)
        return set(bound_names(node for node in self.tree.body if node.lineno < last))

    @cached_property
    def _globals(self) -> set[str]:
        return {name.strip() for names in re.findall(r"global ([\w, ]+)", self.text) for name in names.split(",")}

    def _module(self, level: int, dotted: str) -> "PythonUnit | None":
        path = dotted.replace(".", "/")
        if level:
            path = posixpath.normpath(posixpath.join(self.name, *[".."] * level, path))
        if dotted.partition(".")[0] == "pyopencl" and not level:
            return None
        tails = [posixpath.normpath(path + ending) for ending in (".py", "/__init__.py")]
        files = self.index.modules(posixpath.basename(path))
        names = [
            n
            for n in files
            if any(n == t or (not level and (f"/{n}".endswith(f"/{t}") or t.endswith(f"/{n}"))) for t in tails)
        ]
        unit = next((self.index.unit(files[name]) for name in nearest(self.name, names)), None)
        return unit if isinstance(unit, PythonUnit) else None

    def origins(self, name: str, depth: int = 0) -> list[Origin]:
        if (name, depth) not in self._origins:
            self._origins[name, depth] = self._find_origins(name, depth)
        return self._origins[name, depth]

    def _find_origins(self, name: str, depth: int) -> list[Origin]:
        """Each file that may define it, and its name there: empty for a module. No file: a library's dotted name."""
        if depth > _MAX_REEXPORTS:
            return [(self, name)]
        found: list[Origin] = [(self, name)] if name in self._defined else []
        for alias, level, dotted in reversed(self._imports):
            found += self._imported(level, dotted, depth) if alias == name else ()
        found = found or [(self, name)] * self.assigns(name)
        for alias, level, dotted in self._imports if not found or name in self._before_star else ():
            module = self._module(level, dotted) if alias == "*" else None
            if module and module.name in self.index.files_with(name):
                found += [one for one in module.origins(name, depth + 1) if one != (None, name)]
        if not found:
            package = self._module(1, name) if self.name.endswith("__init__.py") else None
            return [(package, "") if package else (None, name)]
        return list(dict.fromkeys(found)) if any(home for home, _ in found) else found[:1]

    def origin(self, name: str) -> Origin:
        return self.origins(name)[0]

    def _imported(self, level: int, dotted: str, depth: int) -> list[Origin]:
        if (module := self._module(level, dotted)) and module is not self:
            return [(module, "")]
        parent, _, last = dotted.rpartition(".")
        module = self._module(level, parent) if parent or level else None
        return module.origins(last, depth + 1) if module and module is not self else [(None, dotted)]

    def find(self, name: str, line: int = 0) -> Sequence[Definition]:
        home, name = self.origin(name) if name.isidentifier() else (None, "")
        if home is None or not name:
            return ()
        if name not in home._defined and name not in home._variables:
            value = home._constants.get(name)
            first = next((n for n in home._top if isinstance(n, ast.Name) and n.id == name), home.tree)
            home._variables[name] = variable = Variable(name, home, Lowering(home).at(first), Type())
            variable.initial = Lowering(home).optional(value)
        return home._defined.get(name) or [home._variables[name]]

    def _own_members(self, name: str) -> list[Function | Variable]:
        found = (item for known in self.classes for item in known.find(name)) if name.isidentifier() else ()
        return [item for item in found if isinstance(item, Function | Variable)]

    @cached_property
    def _visible(self) -> list["PythonUnit"]:
        homes: list[PythonUnit | None] = [self]
        for alias, level, dotted in self._imports:
            home = self._module(level, dotted) or self._module(level, dotted.rpartition(".")[0])
            homes.append(self.origin(alias)[0] if home and home.name.endswith("__init__.py") else home)
        return list(dict.fromkeys(filter(None, homes)))

    @cached_property
    def _member_names(self) -> set[str]:
        return {*re.findall(r"def (\w+)", self.text), *re.findall(r"self\.(\w+)\s*=[^=]", self.text)}

    def members(self, name: str) -> Sequence[Function | Variable]:
        if name not in self._members:
            holders = self.index.files_with(name)
            visible = [unit for unit in self._visible if unit.name in holders or unit is self]
            found = [member for unit in visible for member in unit._own_members(name)]
            if not found:
                beside = [other for other in holders if posixpath.dirname(other) == posixpath.dirname(self.name)]
                units = (unit for unit in self.index.units_of(beside, "python") if isinstance(unit, PythonUnit))
                found = [member for unit in units if name in unit._member_names for member in unit._own_members(name)]
            self._members[name] = list(dict.fromkeys(found))
        return self._members[name]

    def heirs(self, base: Class, name: str) -> Iterable[Class]:
        is_possible = re.search(rf"\bclass\b[^:]*\([^)]*\b{base.name}\b", self.text)
        return [known for known in self.classes if base in known.bases] if is_possible else ()

    @cached_property
    def _functions(self) -> list[PythonFunction]:
        found = [item for listed in self._defined.values() for item in listed if isinstance(item, PythonFunction)]
        return found + [method for known in self.classes for method in known.methods]

    def scopes(self, *words: str) -> Iterator[tuple[Function, Iterable[ast.AST]]]:
        """The module and the functions, or those of them whose text holds one of the words."""
        yield self.module, (n for node in self._top for n in (ast.walk(node) if type(node) is ast.Lambda else [node]))
        for function in self._functions:
            if not words or any(map(function.text.__contains__, words)):
                yield function, function.nodes

    def _mentions(self, function: Function, nodes: Iterable[ast.AST]) -> dict[tuple[str, bool], bool]:
        """Each name, with whether it is an attribute, and whether the code may write it."""
        found: dict[tuple[str, bool], bool] = defaultdict(bool)
        listed = list(nodes)
        written = set(self.changed(listed))
        for node in listed:
            if type(node) is ast.Attribute:
                found[node.attr, True] |= type(node.ctx) is ast.Store or node in written
            elif type(node) is ast.Name:
                is_first = function is self.module and node.id in self._constants
                found[node.id, False] |= (type(node.ctx) is ast.Store and not is_first) or node in written
            elif type(node) is ast.Call:
                if name := attribute_name(node):
                    found[name, True] |= last_name(node) == "setattr" or node in written
                elif function.owner and is_own_class(node.func):
                    found.setdefault((function.owner.name, False), False)
                elif option := option_name(node, self.text):
                    found[option, True] = True
                found |= {(str(keyword.arg), True): True for keyword in set_by_keywords(node)}
        return dict(found)

    def changed(self, nodes: Sequence[ast.AST]) -> list[ast.AST]:
        """What the code changes in place, itself or through the functions of this file."""
        called = {last_name(node.func) for node in nodes if type(node) is ast.Call}
        return changed(nodes, {f.name for f in self._functions if f.name in called and f.changed_names})

    def assigns(self, name: str) -> bool:
        return name in self._stores or name in self._globals

    def is_own_decorator(self, node: ast.AST) -> bool:
        """A library's decorator is taken to hand the arguments on as they are."""
        if last_name(node) in ("setter", "getter", "deleter"):
            return False
        while isinstance(node, ast.Call | ast.Attribute):
            node = node.func if isinstance(node, ast.Call) else node.value
        return isinstance(node, ast.Name) and self.origin(node.id)[0] is not None

    def _uses(self, name: str, is_attribute: bool) -> list[Use]:
        found = []
        for function, nodes in (
            self.scopes(name, "add_argument", "type(self)(", "__class__(", "cls(") if name in self.text else ()
        ):
            if function not in self._mentioned:
                self._mentioned[function] = self._mentions(function, nodes)
            if (writes := self._mentioned[function].get((name, is_attribute))) is not None:
                found.append(Use(function, writes))
        in_classes = (node for known in self.classes if name in self.text for node in own_nodes(known.node.body))
        return found + [Use(None, False) for node in in_classes if type(node) is ast.Call and last_name(node) == name]

    def uses(self, name: str, is_array: bool = False, variables: Sequence[Variable] = ()) -> Iterable[Use]:
        names = [name, *(alias for alias, _, dotted in self._imports if dotted.endswith(f".{name}"))]
        is_member = bool(variables) and variables[0].is_member
        plain = [] if is_member else [use for known in dict.fromkeys(names) for use in self._uses(known, False)]
        found = [*self._uses(name, True), *plain]
        is_renamed = any(len(self.index.files_with(alias)) > 1 for alias in names if alias != name)  # and handed on
        is_unseen = (
            bool(self._errors)
            or (is_renamed and not variables)
            or (bool(found) and not self._aliased.isdisjoint(names))
        )
        return found + [Use(None)] * is_unseen

    @cached_property
    def _aliased(self) -> set[str]:
        functions = ((each.name, each.node, each.nodes) for each in self._functions)
        return changed_under_other_names(self._top, functions, [known.node for known in self.classes], self.is_imported)

    def makers(self, name: str) -> Iterable[Use]:
        """A base's `cls(...)` makes objects of its heirs too."""
        bases = (base for known in self.classes if known.name == name for base in known.lineage[1:])
        methods = (one for base in bases if isinstance(base, PythonClass) and base.unit is self for one in base.methods)
        own = (one for one in methods if any(type(n) is ast.Call and is_own_class(n.func) for n in one.nodes))
        return [*self.uses(name), *(Use(method, False) for method in own)]

    def imports(self, other: Unit) -> bool:
        return posixpath.basename(other.name.removesuffix(".py").removesuffix("/__init__")) in self.imported_words

    def may_import(self, other: Unit) -> bool:
        """It lies beside the other, or imports it or a package that names it."""
        directory, name = posixpath.split(other.name.removesuffix(".py"))
        if posixpath.dirname(self.name) == directory or not directory:
            return True
        if self.imports(other):
            return True
        packages = (p for p in PurePosixPath(other.name).parents if not p.name or p.name in self.imported_words)
        heads = [head for package in packages if (head := str(package / "__init__.py")) in self.index.files_with(name)]
        return any(isinstance(u, PythonUnit) and name in u.imported_words for u in map(self.index.named, heads))

    @cached_property
    def imported_words(self) -> set[str]:
        return {word for line in _IMPORT.findall(self.text) for word in re.findall(r"\w+", line)}

    def sets(self, name: str) -> bool:
        is_member = any(isinstance(found, Variable) for found in self.members(name))
        return is_member or any(use.may_write for use in self._uses(name, True))

    def functions(self, name: str) -> Iterable[Function]:
        return [function for function in self._functions if function.name == name] or [self.module]

    def symbols(self, name: str) -> Sequence[Definition]:
        own = (found for known in self.classes for found in known.own(name) if isinstance(found, Variable))
        classes = (known for known in self.classes if known.name == name)
        return [*self.functions(name), *classes, *own, *(self.find(name) if self.assigns(name) else ())]

    def fills(self, name: str) -> bool:
        return bool(re.search(rf"(?<!class )\b(?:{name}|cls)\((?!\))", self.text))

    def is_imported(self, node: ast.AST) -> bool:
        """Whether a dotted name starts with one that is imported from a library."""
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self.dotted and not self.origin(node.id)[0]

    def find_sites(self) -> Iterable[Site]:
        return self.launches.sites()
