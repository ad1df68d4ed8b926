"""Everything that a kernel can reach through macros and calls, in every `#if` branch, as far as gen can see."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cached_property, lru_cache
from itertools import filterfalse

from clspec.ctext import lex
from clspec.ctext.macros import Macro
from clspec.kernels import keys
from clspec.kernels.definitions import Definition
from clspec.kernels.scope import Source
from clspec.kernels.uses import Uses, macro_words
from clspec.specialize import pasting
from clspec.specialize.builtins import (
    COOPERATING_STARTS,
    INERT,
    WORK_ITEM_FUNCTIONS,
    cooperates,
    is_built_in,
)
from clspec.specialize.hazards import Hazard

# Each proof lists all its words in the table, so this bounds the table and the time of gen.
MAX_PARTS = 400

_CALL = re.compile(r"\b([A-Za-z_]\w*+)\s*\(", re.A)
_NOT_CALLED = re.compile(r"\b([A-Za-z_]\w*+)(?!\s*\()", re.A)
_MAY_BE_CALLED = re.compile(r"\b([A-Za-z_]\w*+)(?=[\s)]*+\(|\s*+(?:[#\w]|\Z))", re.A)
_ENDS_ARGUMENT = re.compile(r"\b([A-Za-z_]\w*+)(?=\s*+[,)])", re.A)
_CONDITION = re.compile(r"#[ \t]*+(?!define)[^\n]*")
_NUMBERS = re.compile(r"(?:\d\w*+|[-+*/%&|^~!<>=?:(),. \t])*+", re.A)
UNREAD = re.compile(r"[\x80-\xff\\$]|%:|<%|%>|\?\?")


class Part:
    """One meaning of a word: the definitions of a macro, or those of a function or type."""

    def __init__(self, uses: Uses, allowed: Set[str], is_macro: bool = False) -> None:
        self._uses, self._allowed = uses, allowed
        self.is_macro = is_macro
        self.words: set[str] = set()
        self.called: set[str] = set()
        self.code: list[str] = []
        self.aliased: set[str] = set()  # the last words of macros without parameters, which a `(` may follow
        self.pastes = self.applies = False  # a macro has `##`, or calls a parameter
        self.parameters: set[str] = set()  # of its macros
        self.definitions: list[Definition] = []
        self.macro_keys: list[int] = []
        self.helper_keys: list[keys.Key] = []
        self.hash = hashlib.sha256()

    @cached_property
    def leads(self) -> list[tuple[str, bool]]:
        """The words to follow, each with whether it is called."""
        defined = (self.words & self._uses.macros.words.keys()) | (self.words & self._uses.declared.keys())
        return [(word, word in self.called) for word in sorted(defined.union(filterfalse(is_built_in, self.called)))]

    @cached_property
    def callable(self) -> set[str]:
        """The words that a `(` may follow, also by way of parentheses or of a macro after them."""
        return {word for code in self.code for word in _MAY_BE_CALLED.findall(code)}

    @cached_property
    def passed(self) -> set[str]:
        """The words that may end a macro's argument."""
        return {word for code in self.code for word in _ENDS_ARGUMENT.findall(code)}

    @cached_property
    def not_called(self) -> set[str]:
        """The words that stand somewhere with no `(` after them."""
        return {word for code in self.code for word in _NOT_CALLED.findall(code)}

    def add_words(self, words: Set[str], called: Iterable[str] = ()) -> None:
        if found := [word for word in filter(cooperates, words) if not (word in self._allowed or self._is_users(word))]:
            raise Hazard(f"it uses {min(found, key=lambda word: (not word.islower(), word))}")
        self.words |= words
        self.called |= words & set(called)

    def _is_users(self, word: str) -> bool:
        """Two vendors' prefixes also start everyday names, such as `img_width`. Only a call can be a vendor's."""
        return word.startswith(("img_", "arm_")) and (
            word in self._uses.declared or not any(re.search(rf"\b{word}[\s)]*\(", code) for code in self.code)
        )

    def add_code(self, code: str) -> None:
        if unread := UNREAD.search(code):
            raise Hazard(f"its code holds {unread[0]!a}, which is not followed")
        self.code.append(code)
        self.hash.update(lex.significant(code))

    def add_definition(self, definition: Definition) -> None:
        code, start = definition.code, definition.span[0]
        for each in definition.declarators:  # Its own name leads nowhere, and without one its type would seem called.
            first, last = each.first.start - start, each.last.end - start
            code = code[:first] + "0".ljust(last - first) + code[last:] if each.is_whole else code
        if any(directive.keyword == "include" for directive in definition.directives):
            raise Hazard("a file is included in its code")
        self.add_code(code)
        self.hash.update(ascii(sorted(function.name for function in definition.functions)).encode())
        self.definitions.append(definition)
        self.add_words(set(lex.words(code).split()), _CALL.findall(_CONDITION.sub("", code)))

    def add_macro(self, macro: Macro, is_called: bool) -> None:
        code, parameters = lex.blank(macro.body), macro.parameters or ()
        called = set(_CALL.findall(code))
        self.pastes |= "##" in code
        self.applies |= not called.isdisjoint(parameters)
        last = lex.tokenize(code)[-1:] if macro.parameters is None else []
        self.aliased.update(last)
        self.parameters.update(["__VA_ARGS__", *parameters] if parameters else ())
        if is_called:
            called.update(last)
        self.add_code(code + " (" * bool(last))
        self.add_words(macro_words(macro), called)
        if parameters or not _NUMBERS.fullmatch(macro.body):  # The dispatcher accepts any macro of mere numbers.
            self.macro_keys.append(keys.macro_key(macro))
        self.hash.update(macro.name.encode())


def _remembering(read: Callable[..., Part]) -> Callable[..., Part]:
    """A cache that keeps hazards too."""

    @lru_cache(maxsize=4096)
    def outcome(*arguments: object) -> Part | str:
        try:
            return read(*arguments)
        except Hazard as hazard:
            return str(hazard)

    def remembered(*arguments: object) -> Part:
        if isinstance(part := outcome(*arguments), str):
            raise Hazard(part)
        return part

    return remembered


@_remembering
def _as_macro(uses: Uses, allowed: Set[str], name: str, holders: tuple[Source, ...], is_called: bool) -> Part:
    part = Part(uses, allowed, is_macro=True)
    for macro in uses.macros.defined_in(holders, name):
        part.add_macro(macro, is_called)
    return part


@_remembering
def _as_declared(uses: Uses, allowed: Set[str], name: str, holders: tuple[Source, ...]) -> Part:
    part = Part(uses, allowed)
    for holder in holders:
        for statement in uses.declared[name][holder]:
            if not statement.opens:
                if statement.head[0].text == "typedef" and not allowed.isdisjoint(statement.words.split()):
                    raise Hazard(f"it uses {name}, a type in local memory")  # The dispatcher accepts no such type.
                part.add_words(set(statement.words.split()) - {name})
                continue
            helper = uses.helper((holder, statement))
            if not helper or helper.is_renamed or uses.mentions(holder, helper.words, ("overloadable",)):
                raise Hazard(f"it calls {name}, whose definition cannot be followed")
            if {function.name for function in helper.functions} != {name}:
                raise Hazard(f"it calls {name}, whose definition has another name too")
            part.add_definition(helper)
            part.helper_keys.append(keys.measure(helper, ())[0])
    return part


class Reach:
    """Raises Hazard at the first thing that makes the kernel's work-items cooperate, or that cannot be read."""

    def __init__(self, definition: Definition, uses: Uses, allowed: frozenset[str] = frozenset()) -> None:
        """The `allowed` words do not count as cooperation."""
        if definition.expansions or not all(declarator.parameters for declarator in definition.declarators):
            raise Hazard("a macro holds its parameter list or its body")
        self._source, self._uses, self._allowed = definition.source, uses, allowed
        self.own = Part(uses, allowed)
        self.own.add_definition(definition)
        self.parts = [self.own]
        self.meanings: dict[str, list[Part]] = {}
        self.undefined: set[str] = set()  # called, and defined nowhere in sight
        self.pasted: set[str] = set()  # the defined names that `##` may make
        self._followed: set[tuple[str, bool]] = set()
        self._done = 0
        self._follow(())
        while self.pastes and (names := self._formable() - self.pasted):
            self.pasted |= names
            self._follow([(name, False) for name in sorted(names)])

    @property
    def pastes(self) -> bool:
        return any(part.pastes for part in self.parts)

    @property
    def words(self) -> set[str]:
        return set[str]().union(*[part.words for part in self.parts], self.meanings)

    @property
    def callable(self) -> set[str]:
        found = self.pasted.union(*[part.callable for part in self.parts])
        if self.pastes or any(not part.parameters.isdisjoint(part.callable) for part in self.parts):
            found.update(*[part.passed for part in self.parts])
        return found

    def _follow(self, leads: Iterable[tuple[str, bool]]) -> None:
        while True:
            for lead in leads:
                if lead not in self._followed:
                    self._followed.add(lead)
                    for part in self._meanings(*lead):
                        if part not in (known := self.meanings.setdefault(lead[0], [])):
                            known.append(part)
                            self.parts.append(part)
            if len(self.parts) > MAX_PARTS:
                raise Hazard(f"it reaches more than {MAX_PARTS} functions and macros")
            if self._done == len(self.parts):
                return
            leads = self.parts[self._done].leads
            self._done += 1

    def _meanings(self, word: str, is_called: bool) -> Iterator[Part]:
        uses, source = self._uses, self._source
        if word in WORK_ITEM_FUNCTIONS:  # CUDA ports define them. A build that does gets no remapped copy.
            return
        is_needed = is_called and not is_built_in(word)
        holders = uses.macros.holders(source, word, anywhere=is_needed)
        if uses.macros.defined_in(holders, word):
            is_needed = False
            yield _as_macro(uses, self._allowed, word, holders, is_called)
        if holders := uses.holders(source, word, anywhere=is_needed):
            part = _as_declared(uses, self._allowed, word, holders)
            is_needed = is_needed and not part.definitions
            yield part
        if is_needed:
            self.undefined.add(word)

    def _formable(self) -> set[str]:
        tokens = self.words | INERT
        for start in (*COOPERATING_STARTS, *[f"{name} " for name in sorted(WORK_ITEM_FUNCTIONS - tokens)]):
            if pasting.can_begin(start, tokens):
                raise Hazard(f"its macros may paste together {start.rstrip()}")
        defined = _defined_near(self._source) | self._uses.macros.options.keys()
        return pasting.made_of(defined - tokens, tokens)


@lru_cache(maxsize=16)
def _defined_near(source: Source) -> set[str]:
    return {macro.name for other in source.related for macro in other.outline.macros} | {
        token.text for other in source.related for s in other.outline.statements if s.opens for token in s.head
    }
