"""What a definition uses, through macros and through the functions that it calls."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache

from clspec.ctext import lex
from clspec.ctext.macros import Macro
from clspec.kernels.definitions import Definition, Reader, function_name, is_option_keyword
from clspec.kernels.outline import Statement
from clspec.kernels.scope import MacroTable, Source

Declared = tuple[Source, Statement]

_FEW_WORDS = 8


def leading_to(goals: Iterable[str], *tables: dict[str, str]) -> frozenset[str]:
    """The goals, and every name whose words hold one of them or such a name. Scope is ignored."""
    found = set(goals)
    frontier = found.copy()
    entries = [entry for table in tables for entry in table.items()]
    for _ in range(_FEW_WORDS):  # Searching is far quicker than an index while the chains are few and short.
        if not frontier or len(frontier) > _FEW_WORDS:
            break
        spaced = [f" {word} " for word in frontier]
        frontier = {name for word in spaced for name, words in entries if word in words} - found
        found |= frontier
    users = defaultdict(list)
    for name, words in entries if frontier else ():
        for word in words.split():
            users[word].append(name)
    while frontier:
        frontier = {name for word in frontier for name in users[word]} - found
        found |= frontier
    return frozenset(found)


@lru_cache(maxsize=4096)
def macro_words(macro: Macro) -> frozenset[str]:
    return frozenset(lex.words(lex.blank(macro.body)).split()).difference(macro.parameters or ())


class Uses:
    def __init__(self, sources: Sequence[Source], macros: MacroTable, signs: frozenset[str]) -> None:
        self.macros = macros
        self._sources, self._signs = sources, signs
        self._helpers: dict[int, Definition | None] = {}
        self._leading: dict[tuple[tuple[str, ...], bool], frozenset[str]] = {}
        self._matching: dict[Callable[[str], object], frozenset[str]] = {}
        self._meanings = lru_cache(maxsize=4096)(self._words_of)
        self._passing = lru_cache(maxsize=4096)(self._body_passing)

    def is_kernel(self, statement: Statement) -> bool:
        """Whether a statement's head has a word that can stand for the keyword."""
        for index, token in enumerate(statement.head):
            if token.text in self._signs or (index < 2 and is_option_keyword(token.text, self.macros)):
                return True
        return False

    @cached_property
    def declared(self) -> dict[str, dict[Source, list[Statement]]]:
        """The prototypes and definitions of functions that are no kernels, and type definitions, by name."""
        found: dict[str, dict[Source, list[Statement]]] = defaultdict(dict)
        for source in self._sources:
            for statement in source.outline.statements:
                if not self.is_kernel(statement):
                    is_type = statement.head[0].text == "typedef" and not statement.opens
                    name = statement.head[-1].text if is_type else function_name(statement)
                    if name and not name.startswith("get_local_"):  # CUDA ports define the built-ins.
                        found[name].setdefault(source, []).append(statement)
        return dict(found)

    @cached_property
    def kernel_prototypes(self) -> dict[str, list[Declared]]:
        found: dict[str, list[Declared]] = defaultdict(list)
        for source in self._sources:
            for statement in source.outline.statements:
                if not statement.opens and self.is_kernel(statement) and (name := function_name(statement)):
                    found[name].append((source, statement))
        return dict(found)

    @cached_property
    def _function_words(self) -> dict[str, str]:
        return {
            name: "".join([s.words for statements in holders.values() for s in statements if s.opens])
            for name, holders in self.declared.items()
        }

    def leading_to(self, goals: tuple[str, ...], through_calls: bool = False) -> frozenset[str]:
        if (goals, through_calls) not in self._leading:
            tables = (self.macros.words, self._function_words) if through_calls else (self.macros.words,)
            self._leading[goals, through_calls] = leading_to(goals, *tables)
        return self._leading[goals, through_calls]

    def holders(self, source: Source, name: str, anywhere: bool) -> tuple[Source, ...]:
        """The sources near `source` that declare a name, or with `anywhere` all if no definition is near."""
        holders = self.declared.get(name, {})
        near = source.among(holders)
        is_defined = any(statement.opens for holder in near for statement in holders[holder])
        return tuple(holders) if anywhere and not is_defined else near

    def visible(self, source: Source, name: str, anywhere: bool) -> list[Declared]:
        holders = self.holders(source, name, anywhere)
        return [(holder, statement) for holder in holders for statement in self.declared[name][holder]]

    def helper(self, declared: Declared) -> Definition | None:
        source, statement = declared
        if id(statement) not in self._helpers:
            self._helpers[id(statement)] = Reader(source, self.macros, self._signs).helper(statement)
        return self._helpers[id(statement)]

    def _words_of(self, source: Source, name: str, within: frozenset[str]) -> frozenset[str]:
        macros = self.macros.visible(source, name, anywhere=True)
        return frozenset().union(*[macro_words(macro) & within for macro in macros])

    def _body_passing(self, source: Source, name: str, test: Callable[[str], object]) -> str:
        return next((m.body for m in reversed(self.macros.visible(source, name, anywhere=True)) if test(m.body)), "")

    def through_macros(self, source: Source, words: Iterable[str], within: frozenset[str]) -> set[str]:
        """Those of the names `within` that `words` reach through macros."""
        reached = set(within.intersection(words))
        pending = list(reached)
        while pending:
            if (name := pending.pop()) in self.macros:
                new = self._meanings(source, name, within) - reached
                reached |= new
                pending += new
        return reached

    def mentions(self, source: Source, words: Iterable[str], goals: tuple[str, ...]) -> set[str]:
        """The goals that are among `words` or in their macros."""
        return self.through_macros(source, words, self.leading_to(goals)).intersection(goals)

    def macros_matching(self, source: Source, words: Iterable[str], test: Callable[[str], object]) -> dict[str, str]:
        """The macros that `words` reach which have a text that passes the test, each with the last such text."""
        if test not in self._matching:
            self._matching[test] = leading_to(self.macros.named_with(test), self.macros.words)
        names = self.through_macros(source, words, self._matching[test])
        return {name: body for name in names if (body := self._passing(source, name, test))}
