"""Proves that a kernel, with everything that it calls, does not depend on its work-group.

The proof covers every `#if` branch. It also records what it rests on, so that the dispatcher can check
it against the source, headers and options that the application really builds with.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property, lru_cache
from itertools import filterfalse
from typing import NamedTuple

from clspec.ctext import lex
from clspec.ctext.macros import Macro
from clspec.kernels import keys
from clspec.kernels.definitions import Definition
from clspec.kernels.scope import Source
from clspec.kernels.uses import Uses, macro_words
from clspec.specialize.builtins import is_free_call, is_of_group
from clspec.specialize.hazards import Hazard
from clspec.specialize.orders import Premises

_CALL = re.compile(r"\b([A-Za-z_]\w*+)\s*\(", re.A)
_CALL_IN_PARENTHESES = re.compile(r"\b([A-Za-z_]\w*+)\s*\)[\s)]*+(?:\(|\Z)", re.A)  # or a cast
_TOUCHES_GLOBAL_SIZE = re.compile(r"#[ \t]*+(?:define\s+|(?!define)[^\n]*\b)get_global_size\b")
_NOT_A_DEFINITION = re.compile(r"#[ \t]*+(?!define)[^\n]*")
_NUMBERS = re.compile(r"(?:\d\w*+|[-+*/%&|^~!<>=?:(),. \t])*+", re.A)


class Proof(NamedTuple):
    tag: str  # a digest of all that it rests on
    helpers: set[str]
    premises: Premises


class _Code:
    """What some definitions and macros use themselves. Adding one that uses its group raises Hazard."""

    def __init__(self, uses: Uses) -> None:
        self._uses = uses
        self.names: set[str] = set()  # of the functions
        self.words: set[str] = set()
        self.called: set[str] = set()
        self.in_parentheses: set[str] = set()
        self.macros: list[int] = []  # their keys
        self.helpers: list[keys.Key] = []
        self.hash = hashlib.sha256()

    @cached_property
    def leads(self) -> list[tuple[str, bool]]:
        """The words to follow once all is added, each with whether it is called."""
        defined = (self.words & self._uses.macros.words.keys()) | (self.words & self._uses.declared.keys())
        return [(word, word in self.called) for word in sorted(defined.union(filterfalse(is_free_call, self.called)))]

    def add_words(self, words: Set[str], called: Iterable[str] = ()) -> None:
        if tied := list(filter(is_of_group, words)):
            raise Hazard(f"it uses {min(tied, key=lambda word: (not word.islower(), word))}")
        self.words |= words
        self.called |= words & set(called)

    def add_definition(self, definition: Definition) -> None:
        code, macros = definition.code, self._uses.macros
        if any(directive.keyword == "include" for directive in definition.directives):
            raise Hazard("a file is included in its code")
        if _TOUCHES_GLOBAL_SIZE.search(code):
            raise Hazard("its directives change or test get_global_size")
        names = {name for d in definition.declarators for name in (d.name, d.first.text) if name not in macros}
        self.add_words(definition.words - names, _CALL.findall(_NOT_A_DEFINITION.sub("", code)))
        self.in_parentheses.update(_CALL_IN_PARENTHESES.findall(code))
        self.names |= names
        self.hash.update(lex.significant(code))

    def add_macro(self, macro: Macro, is_called: bool, is_head: bool) -> None:
        code, parameters = lex.blank(macro.body), macro.parameters or ()
        called = set(_CALL.findall(code))
        if not is_head and ("##" in code or "%:%:" in code or called.intersection(parameters)):
            raise Hazard(f"the macro {macro.name} makes names that cannot be followed")
        if is_called and macro.parameters is None:
            called.update(lex.tokenize(code)[-1:])
        self.add_words(macro_words(macro), called)
        self.in_parentheses.update(set(_CALL_IN_PARENTHESES.findall(code)).difference(parameters))
        if parameters or not _NUMBERS.fullmatch(macro.body):  # The dispatcher accepts any macro of mere numbers.
            self.macros.append(keys.macro_key(macro))
        self.hash.update(lex.significant(f"{macro.name} {macro.body}"))


@lru_cache(maxsize=256)
def _macro_keys(parts: frozenset[_Code]) -> bytes:
    return keys.packed(sorted({key for part in parts for key in part.macros}))


def _proof(parts: Sequence[_Code]) -> Proof:
    """The first part is the kernel's own."""
    helpers = {name for part in parts[1:] for name in part.names}
    # A copy redirects calls with function-like macros, which `(name)(...)` escapes.
    if escaped := {name for part in parts for name in part.in_parentheses} & {"get_global_size", *helpers}:
        raise Hazard(f"it calls {min(escaped)} in parentheses")
    words = set[str]().union(*[part.words for part in parts], parts[0].names, helpers)
    premises = Premises(
        keys.packed(sorted(set(map(keys.crc, words)))),
        _macro_keys(frozenset([part for part in parts if part.macros])),
        tuple(sorted({key for part in parts for key in part.helpers})),
    )
    tag = hashlib.sha256(b"".join(sorted({part.hash.digest() for part in parts}))).hexdigest()[:12]
    return Proof(tag, helpers, premises)


def _remembering(read: Callable[..., _Code]) -> Callable[..., _Code]:
    """A cache that keeps hazards too."""

    @lru_cache(maxsize=4096)
    def outcome(*arguments: object) -> _Code | str:
        try:
            return read(*arguments)
        except Hazard as hazard:
            return str(hazard)

    def remembered(*arguments: object) -> _Code:
        if isinstance(code := outcome(*arguments), str):
            raise Hazard(code)
        return code

    return remembered


@_remembering
def _as_macro(uses: Uses, name: str, holders: tuple[Source, ...], is_called: bool, is_head: bool) -> _Code:
    code = _Code(uses)
    for macro in uses.macros.defined_in(holders, name):
        code.add_macro(macro, is_called, is_head)
    return code


@_remembering
def _as_declared(uses: Uses, name: str, holders: tuple[Source, ...]) -> _Code:
    code = _Code(uses)
    for holder in holders:
        for statement in uses.declared[name][holder]:
            if not statement.opens:
                code.add_words(set(statement.words.split()))
                continue
            helper = uses.helper((holder, statement))
            if not helper or helper.is_renamed or uses.mentions(holder, helper.words, ("overloadable",)):
                raise Hazard(f"it calls {name}, whose definition cannot be followed")
            code.add_definition(helper)
            code.helpers.append(keys.measure(helper, ())[0])
    return code


def _meanings(uses: Uses, source: Source, word: str, is_called: bool, is_head: bool) -> list[_Code]:
    is_needed = is_called and not is_free_call(word)
    holders = uses.macros.holders(source, word, anywhere=is_needed)
    found = [_as_macro(uses, word, holders, is_called, is_head)] if holders or word in uses.macros.options else []
    is_needed = is_needed and not found
    if not word.startswith("get_global_") and (holders := uses.holders(source, word, anywhere=is_needed)):
        found.append(_as_declared(uses, word, holders))
    if is_needed and not (found and found[0].helpers):
        raise Hazard(f"it calls {word}, which is not known")
    return found


def prove(definition: Definition, uses: Uses) -> Proof:
    """Raises Hazard with the first thing that ties the kernel to its group, or that is not known."""
    if definition.expansions or not all(declarator.parameters for declarator in definition.declarators):
        raise Hazard("a macro holds its parameter list or its body")
    own = _Code(uses)
    own.add_definition(definition)
    # A macro that only makes the kernel's name may paste.
    if in_head := {declarator.first.text for declarator in definition.declarators} - own.names:
        in_head.difference_update(lex.words(definition.body).split())
    parts, followed = [own], set()
    for code in parts:
        for word, is_called in code.leads:
            if (word, is_called) not in followed:
                followed.add((word, is_called))
                parts += _meanings(uses, definition.source, word, is_called, word in in_head)
    return _proof(parts)
