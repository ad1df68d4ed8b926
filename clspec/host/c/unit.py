"""One C or C++ file: its text, and what its names mean."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

from clspec.ctext.macros import Macro
from clspec.host.c.declarations import read_declaration, read_prototype
from clspec.host.c.declared import by_name, is_prototype
from clspec.host.c.definitions import CClass, CFunction
from clspec.host.c.directives import Directives, Line
from clspec.host.c.expansion import Expanded
from clspec.host.c.expressions import snippet
from clspec.host.c.generated import Generated
from clspec.host.c.lowering import Lowering
from clspec.host.c.macros import END, Inclusion, Macros, definitions, is_value, read_macro
from clspec.host.c.marks import marked
from clspec.host.c.mentions import Mentions
from clspec.host.c.objects import ObjectUses
from clspec.host.c.options import Options
from clspec.host.c.pieces import pieces
from clspec.host.c.settings import Settings
from clspec.host.c.skim import UNNAMED, Item, Skim
from clspec.host.c.text import argument_count, blanked, names_in
from clspec.host.index import Index
from clspec.host.nodes import TRUE, At, Expression, Type
from clspec.host.symbols import Class, Definition, Depth, Function, Parameter, Piece, Site, Unit, Use, Variable
from clspec.host.words import MAX_INCLUDERS, MAX_SEARCHED, include_word
from clspec.kernels.includes import nearest
from clspec.model import SourceFile

_INCLUDED = re.compile(r'"([^"]+)"|<([^>]+)>')
_LIBRARY = re.compile(
    r"f?(?:min|max|abs|open|close|read|write|seek|tell|printf|scanf)|std(?:err|out)|[mc]alloc|mem(?:cpy|set)|free|exit"
    r"|rewind|SEEK_\w+|cl[A-Z_]\w+|CL_\w+|\w+_t|std|cl|auto|void|bool|char|int|long|float|double|unsigned.*|.*\W.*|"
)
_BUILT_IN = {"int", "long", "short", "char", "float", "double", "size_t", "cl_int", "cl_uint", "cl_float", "cl_kernel"}
_KEYWORDS = _BUILT_IN | {"void", "bool", "unsigned", "if", "else", "for", "while", "switch", "return", "sizeof"}
_REPORTS = re.compile(r'print|log|assert|abort|exit|throw|__|"|^\(?\s*\(?void')
_NO_PARAMETERS = re.compile(r"\s*\(\s*(?:void\s*)?\)")
_EXTERN = re.compile(r"extern\s[^;(){]*")


class CUnit(Unit):
    language = "c"
    parent: "CUnit | None" = None  # the file whose macros generate this text

    def __init__(self, file: SourceFile, index: Index, options: Sequence[Options] = (), text: str = "") -> None:
        """With a `text`, that stands for the file's."""
        self.name, self.file, self.index = file.name, file, index
        self.is_header = index.is_included(file)
        self.has_references = not file.name.endswith(".c")
        self.directives = Directives((lambda: text) if text else partial(index.load, self))
        self.options = options or index.build.of(file.path)
        self.macros, self.mentions = Macros(self, self.options), Mentions(self)
        self.objects = ObjectUses(self.mentions)
        for name in self.directives.macros:
            index.macro_homes.setdefault(name, []).append(self)
        self.expansions: dict[object, Expanded] = {}
        self.settings, self.generated = Settings(self), Generated(self)
        self._headers: dict[Sequence[str], list[Inclusion]] = {}
        self._macros: dict[int, Macro | None] = {}
        self._values: dict[int, Variable] = {}
        self._functions: dict[int, CFunction] = {}
        self._classes: dict[int, CClass] = {}
        self._declared: dict[int, list[tuple[str, Definition]]] = {}
        self._found: dict[str, Sequence[Definition]] = {}
        self._members: dict[str, Sequence[Function | Variable]] = {}
        self._expands: dict[str, bool] = {}
        self._skims = 0
        self._skimmed: dict[int, Skim] = {}

    def depth(self) -> Depth:
        return Depth.VERSIONS if self.settings.twins else Depth.CODE if self._skims else Depth.DIRECTIVES

    def pieces(self, depth: Depth) -> Iterable[Piece]:
        return pieces(self, depth)

    def shrink(self) -> None:
        """Most files are searched only once. One that is skimmed a second time keeps its items."""
        self.directives.shrink()
        self._skimmed.clear()
        vars(self.macros).pop("included", None)
        for name in ("macro_text", "users"):
            vars(self.directives).pop(name, None)
        for name in ("bare", "code", *("skim", "named") * (self._skims == 1)):
            vars(self).pop(name, None)
        self.generated.shrink()

    def headers(self, directories: Sequence[str]) -> list[Inclusion]:
        if directories not in self._headers:
            found = self._headers[directories] = []
            for line in self.directives.lines:
                if line.kind == "include" and (match := _INCLUDED.match(self.directives.rest(line))):
                    files = self.index.found(self.file, match[1] or match[2], directories)
                    found += [
                        Inclusion(self.settings.configured(self.index.c_unit(f.name), line), self, line) for f in files
                    ]
        return self._headers[directories]

    def may_find(self, include: Line) -> bool:
        """False for a header of the system's, which means nothing here."""
        match, finder = _INCLUDED.match(self.directives.rest(include)), self.index.finder
        if not match or match[1] or match[2].rpartition("/")[2].lower() in finder.by_base:
            return bool(match)
        return any(self.index.found(self.file, match[2], paths) for paths in {one.directories for one in self.options})

    def versions(self) -> Sequence["CUnit"]:
        return self.settings.versions()

    def variants(self) -> Iterable[Unit]:
        versions = self.versions()
        return [*versions, *filter(None, (unit.generated.unit for unit in versions))]

    def symbols(self, name: str) -> Sequence[Definition]:
        return self.defined(name, self.named.get(name, ()))

    def variables_at(self, line: int) -> Sequence[Variable]:
        """Those that a declaration outside any function makes there, also under a name that a macro pastes."""
        start, end = self.directives.offset(line), self.directives.offset(line + 1)
        items = (one for one in self.skim.items if one.kind == "declaration" and one.start < end and start < one.end)
        found = (one for item in items for _, one in self.declared(item))
        return [one for one in found if isinstance(one, Variable) and one.at[1] == line]

    def includers(self) -> list["CUnit"]:
        """Of code that is included in other code."""
        if self.name not in self.index.fragments:
            return []
        units = self.index.units_of(nearest(self.name, self.index.files_with(include_word(self.name)))[:1], "c")
        return [unit for unit in units if isinstance(unit, CUnit)]

    def macro(self, line: Line) -> Macro | None:
        if line.start not in self._macros:
            self._macros[line.start] = read_macro(self, line)
        return self._macros[line.start]

    def may_expand(self, name: str) -> bool:
        """False for a macro that is a plain value wherever it is defined."""
        if name not in self._expands:
            found = [unit.macro(line) for _, unit, line in self.macros.lines(name) if line.kind == "define"]
            found += [options.macros[name] for options in self.options if name in options.macros]
            self._expands[name] = not all(map(is_value, found))
        return self._expands[name]

    def matters(self, macro: Macro) -> bool:
        """Whether its alternatives are worth a version of the function each. Logging and checks are not."""
        return bool(macro.body) and not _REPORTS.search(macro.body.lower())

    def marked(self, text: str, line: int) -> str:
        return marked(text, (self.name, line), self.index.launchers.pattern)

    def lowering(self, offset: int) -> Lowering:
        """For text that starts at the offset."""
        return Lowering(self, self.macros.__contains__, self.name, range(self.directives.number(offset), END))

    def expression(self, text: str, line: int, file: str = "") -> Expression:
        at = (file or self.name, line)
        return snippet(Lowering(self, self.macros.__contains__, at[0], range(line, END)), text, at)

    def items_of(self, owner: Item) -> list[Item]:
        """Those that stand directly in a class."""
        first, last = (bisect_left(self.skim.items, at, key=lambda item: item.start) for at in (owner.body, owner.end))
        return [item for item in self.skim.items[first:last] if item.owner == owner]

    @cached_property
    def bare(self) -> str:
        """The code that may be compiled, with no directives."""
        lines = [(line.start, line.end) for line in self.directives.lines]
        return blanked(self.directives.masked, [*lines, *self.macros.dead()])

    @cached_property
    def code(self) -> str:
        """With one arm of each `#if` whose arms open or close a block."""
        spans = []
        for group in self.directives.groups:
            arms = [(branch.line.end, branch.closer.start) for branch in group]
            uneven = [
                arm
                for arm in arms
                if any(self.bare.count(a, *arm) != self.bare.count(b, *arm) for a, b in ("{}", "()"))
            ]
            spans += uneven[1:]
        return blanked(self.bare, spans)

    @cached_property
    def skim(self) -> Skim:
        self._skims += 1
        return self.skimmed(self.code)

    def skimmed(self, code: str) -> Skim:
        """The floor reads every arm of an `#if`, which in most files gives the same code."""
        if hash(code) not in self._skimmed:
            self._skimmed[hash(code)] = Skim(code)
        return self._skimmed[hash(code)]

    def class_of(self, item: Item) -> CClass:
        if item.body not in self._classes:
            first = next(one for one in self.named[item.name] if one == item or self.are_arms(one, item))
            self._classes[item.body] = CClass(self, item) if first == item else self.class_of(first)
        return self._classes[item.body]

    def are_arms(self, one: Item, other: Item) -> bool:
        """Whether two items define one class, each in an arm of an `#if`."""
        is_plain = not self.code.startswith("template", one.start) and not self.code.startswith("template", other.start)
        return (
            is_plain
            and one.kind == other.kind
            and (one.owner, one.scope) == (other.owner, other.scope)
            and "#" in self.directives.masked[min(one.end, other.end) : max(one.start, other.start)]
        )

    @cached_property
    def named(self) -> dict[str, Sequence[Item]]:
        return by_name(self.skim, self.code)

    def function(self, item: Item) -> CFunction:
        if item.start not in self._functions:
            self._functions[item.start] = CFunction(self, item)
        return self._functions[item.start]

    def declared(self, item: Item) -> list[tuple[str, Definition]]:
        if item.start not in self._declared:
            self._declared[item.start] = []
            self._declared[item.start] = read_declaration(self, item)
        return self._declared[item.start]

    def defined(self, name: str, items: Iterable[Item]) -> list[Definition]:
        found: list[Definition] = []
        for item in items:
            if item.kind == "function":
                found.append(self.function(item))
            elif item.kind == "class":
                found.append(self.class_of(item))
            elif not self.is_prototype(item):
                found += [definition for known, definition in self.declared(item) if known == name]
        return [one for at, one in enumerate(found) if not isinstance(one, Class) or one not in found[:at]]

    def is_prototype(self, item: Item) -> bool:
        return is_prototype(item, self.code)

    def may_lack(self, line: int, beside: At) -> bool:
        own, other = map(self.directives.offset, (line, beside[1]))
        groups = self.directives.groups if beside[0] == self.name else ()
        spans = ((group, range(group[0].line.start, group[-1].closer.start)) for group in groups)
        return any(
            own in span and other not in span and self.macros.test(self, one[0]) is not TRUE for one, span in spans
        )

    def takes_references(self, name: str) -> bool:
        """Whether a function with no definition in sight may change a variable that it is given."""
        if not self.has_references:
            return False
        holders = self.index.files_with(name)
        items = [
            (u, i) for u in self.macros.included if u.name in holders for i in u.named.get(name, ()) if not i.owner
        ]
        return not items or any("&" in unit.code[item.start : item.end] for unit, item in items)

    def prototypes(self, function: Function, owner: Class | None) -> Iterator[Sequence[Parameter]]:
        for item in self.named.get(function.name, ()):
            is_declared = item.kind == "declaration" or (item.kind == "function" and owner is not function.owner)
            is_own = (item.owner and self.class_of(item.owner)) is owner
            if is_declared and is_own and "=" in self.code[item.start : item.body or item.end]:
                yield read_prototype(self, item, function.name)

    def sees_function(self, name: str) -> bool:
        items = (item for unit in self._visible(name) for item in unit.named.get(name, ()) if not item.owner)
        return any(item.kind == "function" for item in items)

    def sharing(self, name: str) -> list[str]:
        """The files that may use a macro or a type alias of this one."""
        index, names = self.index, self.index.mentioning(name, "c")
        return [one for one in names if self.is_header or one == self.name or index.is_included(index.files[one])]

    def _top(self, name: str) -> list[Definition]:
        items = [item for item in self.named.get(name, ()) if not item.owner or item.kind == "class"]
        items = [item for item in items if item.kind != "function" or item.scope != name]
        found = [found for found in self.defined(name, items) if not (isinstance(found, Function) and found.owner)]
        return found + (made._top(name) if (made := self.generated.naming(name)) else [])

    def macro_value(self, name: str, line: int) -> Sequence[Definition]:
        position = (self.directives.offset(line) if line else END,)
        meaning = self.macros.meaning(name, position)
        found = definitions(meaning)
        if not found or any(macro.parameters is not None or not macro.body or macro.body == name for macro in found):
            return ()
        if found[0].body.isidentifier() and (found[0].body in _BUILT_IN or self._is_type(found[0].body)):
            return [Type(found[0].body)]
        if id(meaning) not in self._values:
            at = (found[0].file or self.name, max(1, found[0].offset))
            self._values[id(meaning)] = Variable(name, self, at, Type(const=True), self.macros.value(meaning))
        return [self._values[id(meaning)]]

    def _is_type(self, name: str) -> bool:
        return name not in self.macros and any(isinstance(found, Class | Type) for found in self.find(name))

    def find(self, name: str, line: int = 0) -> Sequence[Definition]:
        if self.parent:
            return self.parent.find(name, line)
        if name in self.macros and (found := self.macro_value(name, line)):
            return (
                [*found, *self.settings.overrides(name)] if self.is_header and isinstance(found[0], Variable) else found
            )
        if name not in self._found:
            self._found[name] = ()
            self._found[name] = self.index.memo.unrecorded(partial(self._find, name))
        return self._found[name]

    def _find(self, name: str) -> Sequence[Definition]:
        if name.startswith(UNNAMED):
            return self._top(name)
        holders, visible = self.index.files_with(name), self._visible(name)
        found = [definition for unit in visible for definition in unit._top(name)]
        is_declared = self.sees(name) or (not found and name in self.externs)
        is_overloaded = all(isinstance(one, Function) for one in found) and _lacks_definition(name, visible)
        if not is_declared and not found and self._includer and self._includer.sees(name):
            return self._includer.find(name)
        if is_declared and not found:  # The file that defines it may configure a header so.
            twins = (twin for unit in visible if name in unit.named for twin in unit.versions()[1:])
            found = [one for twin in twins for one in twin._top(name) if isinstance(one, Variable)]
        if found and not is_overloaded and not any(isinstance(one, CFunction) and one.is_weak for one in found):
            return sorted(found, key=lambda definition: not isinstance(definition, Class))
        if name in _KEYWORDS or (not is_declared and (_LIBRARY.fullmatch(name) or len(holders) > MAX_SEARCHED)):
            return found if is_declared else ()
        for group in self.index.definers(name, self.name):
            others = (unit for unit in group if unit not in self.macros.included)
            if more := [
                item for unit in others for item in self._offered(unit, name) if _is_public(item, self, is_declared)
            ]:
                return [*found, *more]
        return found

    def _offered(self, unit: "CUnit", name: str) -> Sequence[Definition]:
        """A file may include this header once for each value that it gives a macro."""
        lines = unit.directives.macros.get(name, ()) if self.is_header else ()
        ends = [unit.directives.number(line.start) for line in lines if line.kind == "undef"] + [0] * bool(lines)
        return list(dict.fromkeys(one for end in ends for one in unit.macro_value(name, end))) or unit._top(name)

    def _own_members(self, name: str) -> list[Function | Variable]:
        owners = dict.fromkeys(self.class_of(item.owner) for item in self.named.get(name, ()) if item.owner)
        return [found for owner in owners for found in owner.own(name) if isinstance(found, Function | Variable)]

    def members(self, name: str) -> Sequence[Function | Variable]:
        if self.parent:
            return self.parent.members(name)
        if name not in self._members:
            self._members[name] = ()
            self._members[name] = self.index.memo.unrecorded(partial(self._find_members, name))
        return self._members[name]

    def _find_members(self, name: str) -> Sequence[Function | Variable]:
        found = [member for unit in self._visible(name) for member in unit._own_members(name)]
        if not found and self._includer:
            found = [member for unit in self._includer._visible(name) for member in unit._own_members(name)]
        if found or not self.is_header or len(self.index.files_with(name)) > MAX_SEARCHED:
            return found
        groups = self.index.definers(name, self.name)
        return next(filter(None, ([one for unit in group for one in unit._own_members(name)] for group in groups)), [])

    @cached_property
    def _includer(self) -> "CUnit | None":
        """The nearest source that includes this header. A header may rely on all that such a file sees."""
        index, name = self.index, self.name
        for _ in range(MAX_INCLUDERS if self.is_header else 0):
            others = [other for other in index.mentioning(include_word(name), "c") if other != name]
            near = nearest(name, others)
            if sources := [other for other in near if not index.is_included(index.files[other])]:
                return index.c_unit(sources[0])
            name = (*near, name)[0]
        return None

    def sees(self, name: str) -> bool:
        return any(not item.owner for unit in self._visible(name) for item in unit.named.get(name, ()))

    def _visible(self, name: str) -> list["CUnit"]:
        """This file and its headers, as far as they may hold the name."""
        holders, files = self.index.files_with(name), self.index.files
        return [unit for unit in self.macros.included if unit.name in holders or unit.name not in files]

    def heirs(self, base: Class, name: str) -> Iterable[Class]:
        classes = (self.class_of(item) for item in self.skim.classes if name in item.text)
        return [known for known in classes if base in known.bases]

    def uses(self, name: str, is_array: bool = False, variables: Sequence[Variable] = ()) -> Iterable[Use]:
        yield from self.mentions.own_uses(name, is_array, variables)
        yield from self.mentions.macro_uses(name, is_array, {name: None})

    def makers(self, name: str) -> Iterable[Use]:
        return self.objects.makers(name)

    def fills(self, name: str) -> bool:
        return any(self.objects.fillers(name))

    @cached_property
    def _type_parameters(self) -> set[str]:
        return {"", "auto", "void", *re.findall(r"(?:typename|class)\s+(\w+)\s*[,>=]", self.code)}

    def is_foreign(self, type: Type) -> bool:
        return type.name not in self._type_parameters and type.name.isidentifier()

    def functions(self, name: str) -> Iterable[CFunction]:
        found = [self.function(item) for item in self.named.get(name, ()) if item.kind == "function"]
        return [*found, *(made.functions(name) if (made := self.generated.naming(name)) else ())]

    @cached_property
    def externs(self) -> set[str]:
        """The words of its `extern` declarations, also of those inside functions."""
        return {word for match in _EXTERN.findall(self.code) for word in names_in(match)}

    def find_sites(self) -> Iterable[Site]:
        return self.mentions.sites()


def _lacks_definition(name: str, visible: Sequence[CUnit]) -> bool:
    """Whether a prototype fits none of the functions in sight, which may be overloads or another build's stubs."""
    defined, declared = list[int](), list[int]()
    for unit, item in ((home, one) for home in visible for one in home.named.get(name, ()) if not one.owner):
        at = unit.code.find(name, item.named_at or item.start, item.end)
        if "static" not in unit.code[item.start : at] and (item.kind == "function" or unit.is_prototype(item)):
            is_empty = _NO_PARAMETERS.match(unit.code, at + len(name))
            count = 0 if is_empty or not unit.has_references else argument_count(unit.code, at + len(name))
            (defined if item.kind == "function" else declared).append(count)
    is_apart = len(visible) > 1 and any(
        unit.has_references and name in unit.named and not unit._top(name) for unit in visible
    )
    return bool(declared) and (
        not defined or (visible[0].has_references and (is_apart or not {*declared} <= {*defined}))
    )


def _is_public(definition: Definition, asker: CUnit, is_declared: bool) -> bool:
    """A header may be included by the file that defines it."""
    if isinstance(definition, Function):
        return not definition.is_static or asker.is_header
    if isinstance(definition, Variable):
        return (is_declared and not definition.is_private) or asker.is_header
    return asker.is_header
