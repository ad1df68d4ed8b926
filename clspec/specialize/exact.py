"""Proofs about a kernel in one exact program, from its preprocessed text. Only `tune` has such a program.

They need no check by the dispatcher, which compiles a tuned copy into no other program. Unlike `Proof`, they see what
macros make, and are not held back by branches that the build does not take.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from clspec.ctext import lex
from clspec.kernels.definitions import Definition, function_name
from clspec.kernels.outline import Statement, outline
from clspec.kernels.scope import Source
from clspec.kernels.uses import Uses
from clspec.specialize.atomics import uses_atomic_result
from clspec.specialize.builtins import COARSENED_FUNCTIONS, GROUP_FUNCTIONS, LOOPS, WITHIN_GROUP, is_built_in
from clspec.specialize.expansion import ANSWERED, expansions
from clspec.specialize.hazards import Hazard
from clspec.specialize.reach import Part

_CALL = re.compile(r"\b([A-Za-z_]\w*+) \(", re.A)
_CALL_IN_PARENTHESES = re.compile(r"\( (?:[*&(] )*+([A-Za-z_]\w*+)(?: \))++ \(", re.A)
_ANSWERS = {ANSWERED + name for name in COARSENED_FUNCTIONS}


class Reached(NamedTuple):
    """In one preprocessed text of a program."""

    kernel: str
    rest: str  # the functions that it may call, and all that is no plain function
    helpers: tuple[tuple[str, str], ...]  # the name and the code of each of the former


def _plain_name(statement: Statement) -> str | None:
    """Of a function or prototype whose head ends with its name and its parameters."""
    name = function_name(statement)
    return name if name and statement.head[-2].text == name else None


def _reached(text: str, name: str) -> Reached | None:
    parts, named, start = outline(text), dict[str | None, list[str]](), 0
    if parts.fault:
        raise Hazard(f"its program cannot be read: {parts.fault[1]}")
    for statement in parts.statements:
        end = statement.end or len(text)
        named.setdefault(_plain_name(statement) if statement.opens else None, []).append(text[start:end])
        start = end
    if not (own := named.pop(name, [])):
        return None
    rest, helpers = [*own[1:], *named.pop(None, ()), text[start:]], dict[str, str]()
    while called := named.keys() & set(" ".join([own[0], *rest, *helpers.values()]).split()):
        helpers |= {each: " ".join(named.pop(each)) for each in sorted(map(str, called))}
    return Reached(own[0], " ".join([*rest, *helpers.values()]), tuple(helpers.items()))


@lru_cache(maxsize=4)
def reached(definition: Definition, main: Source, uses: Uses) -> Sequence[Reached]:
    """For each way in which a driver could preprocess the program whose source is `main`."""
    names = {function.name for function in definition.functions}
    texts = expansions(main, uses.macros).texts
    found = [each for text in texts for name in sorted(names) if (each := _reached(text, name))]
    if not found:
        raise Hazard("it is not found in its preprocessed program")
    return found


@lru_cache(maxsize=64)
def _unknown_calls(text: Reached) -> Sequence[str]:
    """A name in parentheses may be a cast's type, so it is known if it stands anywhere outside the functions."""
    code = f"{text.kernel} {text.rest}"
    statements = outline(code).statements
    defined = {_plain_name(statement) for statement in statements if statement.opens} | _ANSWERS
    types = {token.text for statement in statements for token in statement.head}
    called: set[str] = set()
    for body in (code[statement.opens[0] : statement.end] for statement in statements if statement.opens):
        called.update(_CALL.findall(body), set(_CALL_IN_PARENTHESES.findall(body)) - types - _declared(body))
    return [name for name in sorted(called - defined) if not is_built_in(name)]


def _declared(body: str) -> set[str]:
    """The words that stand somewhere with no parenthesis after them, as no function's name does."""
    return set(re.findall(r"\b([A-Za-z_]\w*+)(?! [()])", body, re.A))


class ExactProof:
    """Raises Hazard unless only the kernel's own body asks which work-item it is, and its items do not cooperate."""

    def __init__(self, definition: Definition, main: Source, uses: Uses, whole_groups: bool) -> None:
        texts = reached(definition, main, uses)
        self.code = [code for text in texts for code in (text.kernel, text.rest)]
        self._words = set(lex.words(" ".join(self.code)).split())
        part = Part(uses, WITHIN_GROUP if whole_groups else frozenset())
        part.code += self.code
        part.add_words(self._words)
        if escaped := self._words & COARSENED_FUNCTIONS:
            raise Hazard(f"it names {min(escaped)} without calling it")
        for text in texts:
            if not _ANSWERS.isdisjoint(text.rest.split()):
                raise Hazard("a helper asks which work-item it is")
            if unknown := _unknown_calls(text):
                raise Hazard(f"it calls {unknown[0]}, which is not known")

    @property
    def reads_group(self) -> bool:
        return any(ANSWERED + name in self._words for name in GROUP_FUNCTIONS)

    @property
    def has_loop(self) -> bool:
        return not LOOPS.isdisjoint(self._words)

    @property
    def uses_atomic_result(self) -> bool:
        return any(map(uses_atomic_result, self.code))
