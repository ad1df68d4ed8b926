"""What the code around a kernel says: its types, constants and helpers, and the macros that a build may change."""

import functools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pycparser import c_ast

from clspec.ctext import lex
from clspec.ctext.conditionals import CONTINUES, OPENS
from clspec.ctext.constant import fold
from clspec.ctext.macros import MAX_TOKENS, Macro
from clspec.kernels.definitions import Definition
from clspec.kernels.library import Library
from clspec.kernels.outline import Statement
from clspec.kernels.preprocess import Preprocessor
from clspec.kernels.scope import Source
from clspec.kernels.uses import macro_words
from clspec.model import Span
from clspec.overruns import syntax
from clspec.overruns.limit import OpenMacro
from clspec.overruns.syntax import Node
from clspec.overruns.values import IntType

_NAME = re.compile(r"\b(?!defined\b)[A-Za-z_]\w*")
_TYPEDEF = re.compile(r"\btypedef\s[^;{}#()]*?(?:\{[^{}#]*\}[^;{}#]*?)?\b(\w+)\s*;")
_CONSTANTS = re.compile(r"\benum\b[\w\s]*\{[^{}#]*\}|\b(?:__)?const(?:ant)?\s[\w\s]*=[^;{}#]*")
_ALWAYS_DEFINED = re.compile(r"\bdefined[\s(]+__OPENCL_VERSION__")
_CONSTANT_WORD = re.compile(" (?:enum|const|constant|__constant) ")
_DEEPEST_TYPEDEF = 8
_LOCAL_BUILT_INS = ("get_local_id", "get_local_size", "get_local_linear_id", "get_global_id")


@functools.cache
def conditions(source: Source) -> dict[int, list[str]]:
    """The names that each `#if` and its `#elif`s test, by its offset."""
    found: dict[int, list[str]] = {}
    for directive, branches in zip(source.outline.directives, source.nesting, strict=True):
        if branches and (directive.keyword in OPENS or directive.keyword in CONTINUES):
            text = f"defined {directive.text}" if directive.keyword.endswith("def") else directive.text
            found.setdefault(branches[-1][0], []).extend(_NAME.findall(_ALWAYS_DEFINED.sub("", text)))
    return found


@functools.cache
def _typedefs(text: str) -> dict[str, list[re.Match[str]]]:
    """By the text, which captured programs share."""
    found: dict[str, list[re.Match[str]]] = {}
    for match in _TYPEDEF.finditer(lex.blank(text)) if "typedef" in text else ():
        found.setdefault(match[1], []).append(match)
    return found


@functools.cache
def _constant_statements(source: Source) -> list[Statement]:
    def is_function(statement: Statement) -> bool:
        return statement.head[-1].text[0] == "(" and all(token.text != "=" for token in statement.head)

    statements = source.outline.statements
    return [each for each in statements if each.end and _CONSTANT_WORD.search(each.words) and not is_function(each)]


@functools.cache
def _declarable(source: Source) -> frozenset[str]:
    """Every name that a typedef or a constant of the source may declare."""
    return frozenset(_typedefs(source.text)).union(*(each.words.split() for each in _constant_statements(source)))


@functools.lru_cache(maxsize=1024)
def _constants_in(text: str) -> dict[str, int | None]:
    match = _CONSTANTS.search(text)
    return dict(syntax.constants(match[0] + ";")) if match else {}


def _constants(source: Source, name: str) -> Iterator[tuple[Statement, int | None]]:
    """Each value that an enum or a constant at program scope gives a name. Under `#if` it is not known."""
    for statement in _constant_statements(source):
        if f" {name} " in statement.words:
            text = lex.blank(source.text[statement.head[0].start : statement.end])
            values = _constants_in(text.partition("(")[0] if statement.opens else text)
            if name in values:
                yield statement, None if statement.branches else values[name]


class Function(NamedTuple):
    tree: Node
    definition: Definition
    words: frozenset[str]  # each that the preprocessor met in it
    assumed: dict[int, str]  # as `Surroundings.assumed` gives it
    around: "Surroundings"

    @property
    def file(self) -> str:
        return self.definition.source.file.name


class Surroundings:
    GROWTH = MAX_TOKENS

    def __init__(self, source: Source, library: Library, given: Collection[str]) -> None:
        """`given` names the macros that a known `-D` sets whenever this source is built."""
        self._source, self._library, self._macros, self._given = source, library, library.macros, given
        self._preprocessor = Preprocessor(library.macros, self._is_kept, self.GROWTH)
        self._neighbours: dict[Source, Surroundings] = {source: self}
        self._helpers: dict[str, Function | None] = {}
        self._included = {each.file.name: each for each in source.included}
        self._levers: dict[str, str | None] = {}
        self._integer_types: dict[str | None, IntType | None] = {None: None}
        self._values: dict[str, int | None] = {}

    def _neighbour(self, source: Source) -> "Surroundings":
        return Surroundings(source, self._library, self._given)

    def _may_be_set(self, name: str) -> bool:
        """Whether a build may define this macro in a way that is not known."""
        return True

    def open_macro(self, name: str) -> OpenMacro | None:
        """The macro, if its value is left to each build."""
        return None

    def _is_kept(self, name: str) -> bool:
        return name in self._macros and bool(self.open_macro(name))

    def expanded(self, definition: Definition) -> tuple[str | None, frozenset[str]]:
        """Its preprocessed text, and the words that were met on the way to that."""
        return self._preprocessor.expanded(definition), frozenset(self._preprocessor.words)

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
        if holder := self._included.get(macro.file):
            tested = [name for group, _ in macro.branches for name in conditions(holder).get(group, ())]
            if lever := self._lever_of_condition(tested):
                return lever
        elif (macro.file or macro.name not in self._given) and self._may_be_set(macro.name):
            return macro.name  # It is from another file, or another program.
        return next(filter(None, map(self._lever, sorted(macro_words(macro)))), None)

    def _lever_of_condition(self, tested: list[str]) -> str | None:
        for name in tested:
            is_defined = any(not macro.branches for macro in self._macros.visible(self._source, name))
            if lever := name if not is_defined and self._may_be_set(name) else self._lever(name):
                return lever
        return None

    def assumed(self, definition: Definition) -> dict[int, str]:
        """The lines of a kernel whose meaning depends on a macro that the build may set, with that macro."""
        source, (start, end), anchor = self._source, definition.span, definition.anchor
        line = source.piece.file_line(anchor.start, anchor.line) - source.text.count("\n", start, anchor.start)
        directives = source.outline.directives[source.directive_range(start, end)]
        forks = [(each.start, self._lever_of_condition(conditions(source).get(each.start, []))) for each in directives]
        # Code that another branch would add can change all that follows.
        fork_at, fork = next((each for each in forks if each[1]), (end, None))
        found: dict[int, str] = {}
        if not (fork or any(map(self._lever, set(_NAME.findall(definition.code))))):
            return found
        offset = 0
        for number, text in enumerate(source.text[start:end].split("\n"), line):
            names = _NAME.findall(definition.code, offset, offset + len(text))
            if lever := next(filter(None, map(self._lever, names)), fork if start + offset > fork_at else None):
                found[number] = lever
            offset += len(text) + 1
        return found

    def constant(self, name: str) -> int | None:
        if name not in self._values:
            values = [value for source in self._source.included for _, value in _constants(source, name)]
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
            self._neighbours[source] = self._neighbour(source)
        around = self._neighbours[source]
        text, words = around.expanded(definition)
        tree = syntax.parse(text or "")
        is_read = isinstance(tree, c_ast.FuncDef) and tree.decl.name == name
        return Function(tree, definition, words, around.assumed(definition), around) if is_read else None

    def _meanings(self, name: str) -> list[Node | None]:
        """The type that each typedef of `name` gives; they differ between `#if` branches."""
        texts = (match[0] for source in self._source.included for match in _typedefs(source.text).get(name, ()))
        return [node and node.type for node in map(syntax.parse, texts)]

    def declarations(self, name: str, depth: int = 0) -> Iterator[tuple[Source, Span, int]]:
        """The typedefs and constants that give a name its meaning, each with the offset of one of its words."""
        for source in self._source.included if depth <= _DEEPEST_TYPEDEF else ():
            if name not in _declarable(source):
                continue
            for statement, _ in _constants(source, name):
                yield source, (statement.head[0].start, statement.end), statement.head[0].start
            for match in _typedefs(source.text).get(name, ()):
                yield source, match.span(), match.start(1)
                for word in sorted(set(_NAME.findall(match[0])) - {name}):
                    yield from self.declarations(word, depth + 1)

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
