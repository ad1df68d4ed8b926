"""Proves that a kernel, with everything that it calls, does not depend on its work-group.

The proof covers every `#if` branch. It also records what it rests on, so that the dispatcher can check
it against the source, headers and options that the application really builds with.
"""

import hashlib
import re
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

from clspec.kernels import keys, lex
from clspec.kernels.builtins import is_free_call, is_of_group
from clspec.kernels.definitions import Definition
from clspec.kernels.hazards import Hazard
from clspec.kernels.macros import Macro
from clspec.kernels.orders import Premises
from clspec.kernels.scope import Source
from clspec.kernels.uses import Uses, macro_words

_CALL = re.compile(r"\b([A-Za-z_]\w*+)\s*\(", re.A)
_CALL_IN_PARENTHESES = re.compile(r"\b([A-Za-z_]\w*+)\s*\)[\s)]*+(?:\(|\Z)", re.A)  # or a cast
_TOUCHES_GLOBAL_SIZE = re.compile(r"#[ \t]*+(?:define\s+|(?!define)[^\n]*\b)get_global_size\b")
_NOT_A_DEFINITION = re.compile(r"#[ \t]*+(?!define)[^\n]*")


class Proof(NamedTuple):
    tag: str  # a digest of all that it rests on
    helpers: set[str]
    premises: Premises


class _Code:
    """What some definitions and macros use themselves. Adding one that uses its group raises Hazard."""

    def __init__(self) -> None:
        self.names: set[str] = set()  # of the functions
        self.words: set[str] = set()
        self.called: set[str] = set()
        self.in_parentheses: set[str] = set()
        self.macros: list[int] = []  # their keys
        self.helpers: list[keys.Key] = []
        self.hash = hashlib.sha256()

    def add_words(self, words: Set[str], called: Set[str] = frozenset()) -> None:
        if tied := list(filter(is_of_group, words)):
            raise Hazard(f"it uses {min(tied, key=lambda word: (not word.islower(), word))}")
        self.words |= words
        self.called |= called & words

    def add_definition(self, definition: Definition, uses: Uses) -> None:
        code = definition.code
        if any(directive.keyword == "include" for directive in definition.directives):
            raise Hazard("a file is included in its code")
        if _TOUCHES_GLOBAL_SIZE.search(code):
            raise Hazard("its directives change or test get_global_size")
        names = {name for d in definition.declarators for name in (d.name, d.first.text) if name not in uses.macros}
        self.add_words(definition.words - names)
        self.called |= definition.words.intersection(_CALL.findall(_NOT_A_DEFINITION.sub("", code))) - names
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
        self.macros.append(keys.macro_key(macro))
        self.hash.update(lex.significant(f"{macro.name} {macro.body}"))


@lru_cache(maxsize=256)
def _macro_keys(parts: frozenset[_Code]) -> bytes:
    return keys.packed(sorted({key for part in parts for key in part.macros}))


def _proof(own: _Code, reached: Iterable[_Code]) -> Proof:
    parts = [own, *reached]
    helpers = {name for part in parts[1:] for name in part.names}
    # A copy redirects calls with function-like macros, which `(name)(...)` escapes.
    if escaped := {name for part in parts for name in part.in_parentheses} & {"get_global_size", *helpers}:
        raise Hazard(f"it calls {min(escaped)} in parentheses")
    words = set[str]().union(*[part.words for part in parts], own.names, helpers)
    premises = Premises(
        keys.packed(sorted(set(map(keys.crc, words)))),
        _macro_keys(frozenset([part for part in parts if part.macros])),
        tuple(sorted({key for part in parts for key in part.helpers})),
    )
    tag = hashlib.sha256(b"".join(sorted({part.hash.digest() for part in parts}))).hexdigest()[:12]
    return Proof(tag, helpers, premises)


class Prover:
    """It reads what a word can mean in a source once, however many kernels use the word."""

    def __init__(self, uses: Uses) -> None:
        self._uses = uses
        self._meanings: dict[tuple[Source, str, bool, bool], _Code | str] = {}  # or what is wrong with one

    def prove(self, definition: Definition) -> Proof:
        """Raises Hazard with the first thing that ties the kernel to its group, or that is not known."""
        if definition.expansions or not all(declarator.parameters for declarator in definition.declarators):
            raise Hazard("a macro holds its parameter list or its body")
        uses, own = self._uses, _Code()
        own.add_definition(definition, uses)
        # A macro that only makes the kernel's name may paste.
        in_head = {declarator.first.text for declarator in definition.declarators} - own.names
        if in_head:
            in_head.difference_update(lex.words(definition.body).split())
        reached: dict[tuple[str, bool], _Code] = {}
        pending = [own]
        while pending:
            code = pending.pop()
            defined = (code.words & uses.macros.words.keys()) | (code.words & uses.declared.keys())
            for word in sorted(defined | code.called):
                is_called = word in code.called
                if (word, is_called) not in reached and (word in defined or not is_free_call(word)):
                    reached[word, is_called] = self._meaning(definition.source, word, is_called, word in in_head)
                    pending.append(reached[word, is_called])
        return _proof(own, reached.values())

    def _meaning(self, source: Source, word: str, is_called: bool, is_head: bool) -> _Code:
        key = (source, word, is_called, is_head)
        if key not in self._meanings:
            try:
                self._meanings[key] = self._read(*key)
            except Hazard as hazard:
                self._meanings[key] = str(hazard)
        if isinstance(meaning := self._meanings[key], str):
            raise Hazard(meaning)
        return meaning

    def _read(self, source: Source, word: str, is_called: bool, is_head: bool) -> _Code:
        uses, code = self._uses, _Code()
        is_needed = is_called and not is_free_call(word)
        macros = uses.macros.visible(source, word, anywhere=is_needed)
        for macro in macros:
            code.add_macro(macro, is_called, is_head)
        is_built_in = word.startswith("get_global_")  # CUDA ports define these.
        for holder, statement in [] if is_built_in else uses.visible(source, word, is_needed and not macros):
            if not statement.opens:
                code.add_words(set(statement.words.split()))
                continue
            helper = uses.helper((holder, statement))
            if not helper or helper.is_renamed or uses.mentions(holder, helper.words, ("overloadable",)):
                raise Hazard(f"it calls {word}, whose definition cannot be followed")
            code.add_definition(helper, uses)
            code.helpers.append(keys.helper_key(helper))
        if is_needed and not (macros or code.helpers):
            raise Hazard(f"it calls {word}, which is not known")
        return code
