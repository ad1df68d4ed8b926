"""What the code around a kernel says: its types, constants and helpers, and the macros that a build may change."""

import functools
import re
from collections.abc import Collection
from typing import NamedTuple

from pycparser import c_ast

from clspec.check.local import syntax
from clspec.check.local.syntax import Node
from clspec.check.local.values import IntType
from clspec.ctext import lex
from clspec.ctext.conditionals import CONTINUES, OPENS
from clspec.ctext.constant import fold
from clspec.ctext.macros import Macro
from clspec.kernels.definitions import Definition
from clspec.kernels.library import Library
from clspec.kernels.preprocess import Preprocessor
from clspec.kernels.scope import Source
from clspec.kernels.uses import macro_words

_NAME = re.compile(r"\b(?!defined\b)[A-Za-z_]\w*")
_TYPEDEF = re.compile(r"\btypedef\s[^;{}#()]*?(?:\{[^{}#]*\}[^;{}#]*?)?\b(\w+)\s*;")
_CONSTANTS = re.compile(r"\benum\b[\w\s]*\{[^{}#]*\}|\b(?:__)?const(?:ant)?\s[\w\s]*=[^;{}#]*")
_DEEPEST_TYPEDEF = 8
_LOCAL_BUILT_INS = ("get_local_id", "get_local_size", "get_local_linear_id", "get_global_id")


@functools.cache
def _conditions(source: Source) -> dict[int, list[str]]:
    """The names that each `#if` and its `#elif`s test, by its offset."""
    found: dict[int, list[str]] = {}
    for directive, branches in zip(source.outline.directives, source.nesting, strict=True):
        if branches and (directive.keyword in OPENS or directive.keyword in CONTINUES):
            found.setdefault(branches[-1][0], []).extend(_NAME.findall(directive.text))
    return found


@functools.cache
def _typedefs(source: Source) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for match in _TYPEDEF.finditer(lex.blank(source.text)) if "typedef" in source.text else ():
        found.setdefault(match[1], []).append(match[0])
    return found


@functools.cache
def _constants(source: Source) -> dict[str, list[int | None]]:
    """Each value that the enums and constants at program scope give a name. Under `#if` it is not known."""
    found: dict[str, list[int | None]] = {}
    for statement in source.outline.statements:
        if {"enum", "const", "constant", "__constant"}.isdisjoint(statement.words.split()) or not statement.end:
            continue
        text = lex.blank(source.text[statement.head[0].start : statement.end])
        match = _CONSTANTS.search(text.partition("(")[0] if statement.opens else text)
        for name, value in syntax.constants(match[0] + ";") if match else ():
            found.setdefault(name, []).append(None if statement.branches else value)
    return found


_parsed_typedef = functools.cache(syntax.parse)


class Function(NamedTuple):
    tree: Node
    file: str
    assumed: dict[int, str]  # as `Surroundings.assumed` gives it
    around: "Surroundings"


class Surroundings:
    def __init__(self, source: Source, library: Library, given: Collection[str]) -> None:
        """`given` names the macros that a known `-D` sets whenever this source is built."""
        self._source, self._library, self._macros, self._given = source, library, library.macros, given
        self._preprocessor = Preprocessor(library.macros)
        self._neighbours = {source: self}
        self._helpers: dict[str, Function | None] = {}
        self._holders = {id(macro): each for each in source.included for macro in each.outline.macros}
        self._levers: dict[str, str | None] = {}
        self._integer_types: dict[str | None, IntType | None] = {None: None}
        self._values: dict[str, int | None] = {}

    def _lever(self, name: str) -> str | None:
        """The macro through which a build could change what `name` expands to, if there is one."""
        if name not in self._macros:
            return None
        if name not in self._levers:
            self._levers[name] = None  # A macro may name itself.
            macros = self._macros.visible(self._source, name)
            self._levers[name] = next(filter(None, map(self._lever_of, macros)), None)
        return self._levers[name]

    def _lever_of(self, macro: Macro) -> str | None:
        if holder := self._holders.get(id(macro)):
            tested = [name for group, _ in macro.branches for name in _conditions(holder).get(group, ())]
            if lever := self._lever_of_condition(tested):
                return lever
        elif macro.file or macro.name not in self._given:  # It is from another file, or another program.
            return macro.name
        return next(filter(None, map(self._lever, sorted(macro_words(macro)))), None)

    def _lever_of_condition(self, tested: list[str]) -> str | None:
        for name in tested:
            is_defined = any(not macro.branches for macro in self._macros.visible(self._source, name))
            if lever := self._lever(name) if is_defined else name:
                return lever
        return None

    def assumed(self, definition: Definition) -> dict[int, str]:
        """The lines of a kernel whose meaning depends on a macro that the build may set, with that macro."""
        source, (start, end), anchor = self._source, definition.span, definition.anchor
        line = source.piece.file_line(anchor.start, anchor.line) - source.text.count("\n", start, anchor.start)
        directives = source.outline.directives[source.directive_range(start, end)]
        forks = [(each.start, self._lever_of_condition(_conditions(source).get(each.start, []))) for each in directives]
        # Code that another branch would add can change all that follows.
        fork_at, fork = next((each for each in forks if each[1]), (end, None))
        found, offset = {}, 0
        for number, text in enumerate(source.text[start:end].split("\n"), line):
            names = _NAME.findall(definition.code, offset, offset + len(text))
            if lever := next(filter(None, map(self._lever, names)), fork if start + offset > fork_at else None):
                found[number] = lever
            offset += len(text) + 1
        return found

    def constant(self, name: str) -> int | None:
        if name not in self._values:
            values = [value for source in self._source.included for value in _constants(source).get(name, ())]
            self._values[name] = values[0] if len(values) == 1 else None
        return self._values[name]

    def helper(self, name: str, is_fed: bool) -> Function | None:
        """The one function of this name, if it can know the local id: by itself, or if `is_fed` from its arguments."""
        if not is_fed and name not in self._library.uses.leading_to(_LOCAL_BUILT_INS, through_calls=True):
            return None
        if name not in self._helpers:
            self._helpers[name] = self._read_helper(name)
        return self._helpers[name]

    def _read_helper(self, name: str) -> Function | None:
        uses = self._library.uses
        found = [
            (source, statement) for source, statement in uses.visible(self._source, name, False) if statement.opens
        ]
        definition = uses.helper(found[0]) if len(found) == 1 and not found[0][1].branches else None
        if definition is None:
            return None
        source = definition.source
        if source not in self._neighbours:
            self._neighbours[source] = Surroundings(source, self._library, self._given)
        around = self._neighbours[source]
        tree = syntax.parse(around._preprocessor.expanded(definition) or "")
        is_read = isinstance(tree, c_ast.FuncDef) and tree.decl.name == name
        return Function(tree, source.file.name, around.assumed(definition), around) if is_read else None

    def _meanings(self, name: str) -> list[Node | None]:
        """The type that each typedef of `name` gives; they differ between `#if` branches."""
        texts = (text for source in self._source.included for text in _typedefs(source).get(name, ()))
        return [node and node.type for node in map(_parsed_typedef, texts)]

    def integer_type(self, declared: Node | None) -> IntType | None:
        name = syntax.base_name(declared)
        if name and name not in self._integer_types:
            self._integer_types[name] = syntax.integer_type(name)  # A typedef may name itself.
            if not (self._integer_types[name] or syntax.numeric_bytes(name)):
                meanings = set(map(self.integer_type, self._meanings(name)))
                self._integer_types[name] = meanings.pop() if len(meanings) == 1 else None
        return self._integer_types[name]

    def least_bytes(self, declared: Node | None, depth: int = 0) -> int:
        """A lower bound on a type's size: padding, and whatever is not known, count for the least."""
        if declared is None or depth > _DEEPEST_TYPEDEF:
            return 1
        if isinstance(declared, c_ast.ArrayDecl):
            return (fold(declared.dim) or 1) * self.least_bytes(declared.type, depth)
        if name := syntax.base_name(declared):
            return syntax.numeric_bytes(name) or min(
                (self.least_bytes(meaning, depth + 1) for meaning in self._meanings(name)), default=1
            )
        record = getattr(declared, "type", None)
        if isinstance(record, c_ast.Struct | c_ast.Union) and record.decls:
            members = [self.least_bytes(member.type, depth + 1) for member in record.decls]
            return sum(members) if isinstance(record, c_ast.Struct) else max(members)
        return 1
