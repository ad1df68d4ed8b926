"""Proves that a kernel, with everything that it calls, does not depend on its work-group.

The proof covers every `#if` branch. It also records what it rests on, so that the dispatcher can check
it against the source, headers and options that the application really builds with.
"""

import re
from typing import NamedTuple

from clspec.kernels import lex
from clspec.kernels.builtins import GROUP, is_free_call
from clspec.kernels.definitions import Definition
from clspec.kernels.hazards import Hazard
from clspec.kernels.macros import Macro
from clspec.kernels.scope import Source
from clspec.kernels.uses import Uses, macro_words

_CALL = re.compile(r"\b([A-Za-z_]\w*+)\s*\(", re.A)
_CALL_IN_PARENTHESES = re.compile(r"\b([A-Za-z_]\w*+)\s*\)[\s)]*+(?:\(|\Z)", re.A)  # or a cast
_TOUCHES_GLOBAL_SIZE = re.compile(r"#[ \t]*+(?:define\s+|(?!define)[^\n]*\b)get_global_size\b")
_NOT_A_DEFINITION = re.compile(r"#[ \t]*+(?!define)[^\n]*")


class Proof(NamedTuple):
    words: set[str]  # a new definition of any of these could void it
    macros: set[Macro]
    helpers: list[Definition]


class _Search:
    def __init__(self, source: Source, uses: Uses) -> None:
        self.source, self.uses = source, uses
        self.proof = Proof(set(), set(), [])
        self.called: set[str] = set()
        self.in_parentheses: set[str] = set()
        self.pending: list[tuple[str, bool]] = []

    def add(self, words: set[str] | frozenset[str], called: set[str]) -> None:
        for word in sorted(words - self.proof.words, key=lambda word: (not word.islower(), word)):
            if GROUP.fullmatch(word):
                raise Hazard(f"it uses {word}")
        self.pending += [(word, word in called) for word in sorted(words - self.proof.words | called - self.called)]
        self.proof.words.update(words)
        self.called |= called

    def add_definition(self, definition: Definition) -> None:
        source = definition.source
        if any(d.keyword == "include" for d in source.outline.directives[source.directive_range(*definition.span)]):
            raise Hazard("a file is included in its code")
        if _TOUCHES_GLOBAL_SIZE.search(definition.code):
            raise Hazard("its directives change or test get_global_size")
        self.in_parentheses.update(_CALL_IN_PARENTHESES.findall(definition.code))
        own = {
            word
            for declarator in definition.declarators
            for word in (declarator.name, declarator.first.text)
            if word not in self.uses.macros
        }
        calls = set(_CALL.findall(_NOT_A_DEFINITION.sub("", definition.code))) & definition.words
        self.proof.words.update(own)
        self.add(definition.words, calls - own)

    def add_macro(self, macro: Macro, is_called: bool, is_head: bool) -> None:
        self.proof.macros.add(macro)
        code = lex.blank(macro.body)
        calls = set(_CALL.findall(code))
        self.in_parentheses.update(set(_CALL_IN_PARENTHESES.findall(code)).difference(macro.parameters or ()))
        if not is_head and ("##" in code or "%:%:" in code or calls.intersection(macro.parameters or ())):
            raise Hazard(f"the macro {macro.name} makes names that cannot be followed")
        words = macro_words(macro)
        tail = set(lex.tokenize(code)[-1:]) if is_called and macro.parameters is None else set()
        self.add(words, (calls | tail) & words)

    def follow(self, word: str, is_called: bool, head_macros: set[str]) -> None:
        far = is_called and not is_free_call(word)
        macros = self.uses.macros.visible(self.source, word, anywhere=far)
        for macro in macros:
            self.add_macro(macro, is_called, word in head_macros)
        declarations = (
            [] if word.startswith("get_global_") else self.uses.visible(self.source, word, far and not macros)
        )
        for source, statement in declarations:
            if not statement.opens:
                self.add(set(statement.words.split()), set())
                continue
            helper = self.uses.helper((source, statement))
            if not helper or helper.is_renamed or self.uses.mentions(source, helper.words, ("overloadable",)):
                raise Hazard(f"it calls {word}, whose definition cannot be followed")
            if helper not in self.proof.helpers:
                self.proof.helpers.append(helper)
                self.add_definition(helper)
        if far and not macros and not any(statement.opens for _, statement in declarations):
            raise Hazard(f"it calls {word}, which is not known")


def prove(definition: Definition, uses: Uses) -> Proof:
    """Raises Hazard with the first thing that ties the kernel to its group, or that is not known."""
    if definition.expansions or not all(declarator.parameters for declarator in definition.declarators):
        raise Hazard("a macro holds its parameter list or its body")
    search = _Search(definition.source, uses)
    search.add_definition(definition)
    # A macro that only makes the kernel's name may paste.
    body = set(lex.words(definition.code[definition.opens[0] - definition.span[0] :]).split())
    head_macros = {declarator.first.text for declarator in definition.declarators} - body
    while search.pending:
        search.follow(*search.pending.pop(), head_macros)
    # A copy redirects calls with function-like macros, which `(name)(...)` escapes.
    helpers = {function.name for helper in search.proof.helpers for function in helper.functions}
    for name in sorted(search.in_parentheses & {"get_global_size", *helpers}):
        raise Hazard(f"it calls {name} in parentheses")
    return search.proof
